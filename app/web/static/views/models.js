// The list of models, and one model with its tabs.

import { every, get, path, Problem, referenceOf } from "../api.js";
import { field, problemOf, text } from "../controls.js";
import { badge, count, fill, h, hint, joined, link, listed, table, when } from "../dom.js";
import { report } from "../report/report.js";
import { measure } from "./measure.js";
import { predict } from "./predict.js";
import { aliasesOf, KINDS, linkTo, versions } from "./versions.js";

const MOST_SHOWN = 200;

export async function models() {
  const byName = Map.groupBy(await every("models", "models"), (one) => one.name);
  const list = h("div");
  const search = text({ type: "search", oninput: show });
  const row = ([newest, ...older]) => [
    linkTo(referenceOf(newest)),
    KINDS[newest.kind],
    newest.target,
    joined(newest.sources.map(linkTo)),
    link(path`models/${referenceOf(newest)}/versions`, count(older.length + 1, "version")),
    [newest, ...older].map(aliasesOf),
    when(newest.created_at),
  ];

  function show() {
    const wanted = search.value.trim().toLowerCase();
    const found = [...byName.values()].filter(([one]) => one.name.toLowerCase().includes(wanted));
    const headers = ["Model", "Kind", "Predicts", "Sources", "History", "Aliases", "Made"];
    fill(
      list,
      found.length ? table(headers, found.slice(0, MOST_SHOWN).map(row)) : hint("There are none."),
      found.length > MOST_SHOWN && hint(`These are ${MOST_SHOWN} of ${found.length}.`),
    );
  }

  show();
  return [h("h1", "Models"), h("div.card", h("div.fields", field("Find by name", search)), list)];
}

export async function model(signal, reference, tab) {
  const found = await get(path`models/${reference}`, signal);
  const own = referenceOf(found);
  const tabs = Object.entries({
    report: found.report && ["Report", report],
    predict: ["Predict", predict],
    measure: found.kind === "transferred" && ["Measure next", measure],
    versions: ["Versions", versions],
  }).filter(([, offered]) => offered);
  const [shown, [, view]] = tabs.find(([name]) => name === tab) ?? tabs[0];
  const anchors = tabs.map(([name, [label]]) => {
    const href = `#/${path`models/${own}/${name}`}`;
    return h("a", { href, "aria-current": name === shown && "page" }, label);
  });
  const reads = found.features ? listed(found.features, 8) : count(found.feature_count, "column");
  return [
    h("div.title", h("h1", own), badge(KINDS[found.kind], "plain"), aliasesOf(found)),
    h("p.lead", `Predicts ${found.target ?? "a value"} from ${reads}.`),
    found.notes.map((note) => hint(note)),
    found.stopped && problemOf(new Problem("source_changed", found.stopped)),
    h("nav.tabs", { "aria-label": "Model" }, anchors),
    await view(found),
  ];
}
