// A model's report. It leads with the verdict.

import { get, path, referenceOf } from "../api.js";
import { button, outcome } from "../controls.js";
import {
  bar,
  count,
  h,
  hint,
  coded,
  listed,
  number,
  percent,
  section,
  table,
  words,
} from "../dom.js";
import { againstMeasured, domains, heatMaps, learnerName, recipeOf } from "./figures.js";
import { save } from "./saving.js";
import { usage } from "./usage.js";

const VERDICTS = {
  helped: "The source helps",
  unclear: "It is unclear whether the source helps",
  no_help: "The source does not help",
  unknown: "Adapted, with an unknown error",
};

export async function report(model) {
  const [found, reference, saving] = [model.report, referenceOf(model), outcome()];
  const isFitted = Boolean(found.rmse);
  const heldOut = isFitted && (await get(path`models/${reference}/held-out`));
  const card = (title, ...children) => h("div.card", section(title, children));
  const keep = () => saving.once("Saving…", () => save(article, model));
  const next = h(
    "a.button.primary",
    { href: path`#/models/${reference}/predict` },
    "Predict with it",
  );
  const article = h(
    "article",
    h(
      `section.card.verdict.${found.verdict.outcome}`,
      h("h2", VERDICTS[found.verdict.outcome]),
      h("p", found.verdict.text),
      found.warnings.map((warning) => h("p.warning", coded(warning.detail))),
      h("div.row.actions", next, button("Save as one HTML file", keep), saving),
    ),
    isFitted && [
      h(
        "div.pair",
        card("Error on held-out rows", errors(found, model.target), served(found)),
        card(
          "Predicted against measured",
          againstMeasured(heldOut, model.target),
          caption(heldOut),
        ),
      ),
      card("The search over τ and ρ", heatMaps(found)),
      h("div.pair", card("Sources", sources(found)), card("Members of the model", members(found))),
    ],
    found.adaptation && card("The domains, before and after", adaptation(found.adaptation)),
    found.table && card("The table", usage(found.table)),
  );
  return article;
}

function errors({ rmse }, target) {
  const names = {
    transferred: "Transferred",
    source_only: "Source only",
    target_only: "Your rows only",
  };
  const largest = Math.max(...Object.keys(names).map((which) => rmse[which]));
  const rows = Object.entries(names).map(([which, name], at) => [
    at ? name : h("strong", name),
    rmse[which],
    bar(rmse[which] / largest, 0, at ? "dim" : "plain"),
  ]);
  return [
    table(["Model", "RMSE", "Shorter is better"], rows, 3),
    hint(
      `In the units of ${target ?? "the target"}. As it came, with no rescaling, the source `,
      `errs by ${number(rmse.source_unscaled, 3)}.`,
    ),
  ];
}

function served(found) {
  const { by, groups } = found.grouping;
  const facts = {
    "Best cell": `${learnerName(found)}, τ = ${found.tau}, ρ = ${found.rho}`,
    Regime: words(found.regime),
    Served: found.method === "auto" ? `An average of ${found.members.length}` : "The best cell",
    Rows: `${found.rows.used}, in ${count(found.folds, "fold")}`,
    Replicates: by.length > 0 && `${count(groups, "group")}, by ${listed(by, 3)}`,
  };
  const known = Object.entries(facts).filter(([, value]) => value);
  return h(
    "dl",
    known.map(([name, value]) => [h("dt", name), h("dd", value)]),
  );
}

const caption = ({ rows, measured, interval }) =>
  hint(
    "Each row as it was predicted while held out",
    interval ? `, with its ${percent(interval)} interval.` : ".",
    measured.length < rows && ` These are ${measured.length} of ${rows}.`,
  );

function sources(found) {
  const rows = found.ranking.map(({ model, gain, slope }) => [
    model,
    slope,
    percent(gain),
    bar(gain),
  ]);
  return [
    table(["Source", "Weight", "Gain", ""], rows, 3),
    hint("The gain is the share of the error that a source takes away by itself."),
    found.skipped.map(({ model, reason }) => hint(`${model} was skipped. ${reason}`)),
  ];
}

function members(found) {
  const rows = found.members
    .toSorted((a, b) => b.weight - a.weight)
    .map((member) => {
      const name = [learnerName(member), h("small", recipeOf(member))];
      return [name, member.rmse, percent(member.weight), bar(member.weight)];
    });
  return table(["Member", "RMSE", "Weight", ""], rows, 3);
}

function adaptation({ chosen, candidates, targets, plots }) {
  const rows = candidates.map((one) => [
    [one.name === chosen ? h("strong", `${words(one.name)} (chosen)`) : words(one.name)],
    one.rmse,
    ...[one.mmd.before, one.mmd.after].map((distance) => Number(distance.toFixed(3))),
  ]);
  const moves = targets.map((one) => [one.domain, one.rows, one.labelled, one.before, one.after]);
  return [
    hint("Each ellipse spans two standard deviations. A source has no rows to show."),
    domains(plots),
    table(["Candidate", "RMSE", "Distance before", "Distance after"], rows, 3),
    moves.length > 0 &&
      table(["Target", "Rows", "Labelled", "Mean prediction before", "After"], moves),
  ];
}
