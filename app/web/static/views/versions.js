// A name's versions, its aliases, and where a version comes from.

import { every, get, path, post, put, referenceOf } from "../api.js";
import { button, field, nameBox, onSubmit, outcome, select, submit } from "../controls.js";
import { badge, fill, h, hint, joined, link, section, table, when } from "../dom.js";

export const KINDS = {
  graph: "source",
  summary: "summary",
  callable: "callable source",
  remote: "remote source",
  adapted: "adapted",
  transferred: "transferred",
};

export const linkTo = (reference) => link(path`models/${reference}`, reference);
export const aliasesOf = (model) => model.aliases.map((alias) => badge(`@${alias}`, "alias"));

export async function versions(model) {
  const all = await every("models", "models");
  const own = referenceOf(model);
  const ours = all.filter((one) => one.name === model.name);
  const sourcesOf = new Map(all.map((one) => [referenceOf(one), one.sources]));
  const users = all.filter((one) => one.sources.includes(own)).map(referenceOf);
  const rows = ours.map((one) => [
    linkTo(referenceOf(one)),
    KINDS[one.kind],
    joined(one.sources.map(linkTo)),
    when(one.created_at),
  ]);
  return h(
    "div.card",
    section("Versions", table(["Version", "Kind", "Sources", "Made"], rows)),
    await aliases(model, ours),
    section(
      "Lineage",
      h("ul.tree", tree(own, sourcesOf, new Set())),
      users.length > 0 && h("p", "It is a source of ", joined(users.map(linkTo)), "."),
    ),
  );
}

function tree(reference, sourcesOf, seen) {
  const below = seen.has(reference) ? [] : (sourcesOf.get(reference) ?? []);
  seen.add(reference);
  const branches = below.map((source) => tree(source, sourcesOf, seen));
  return h("li", linkTo(reference), below.length > 0 && h("ul", branches));
}

async function aliases(model, ours) {
  const url = path`models/${model.name}/aliases`;
  const [list, status, name] = [h("div"), outcome(), nameBox("production")];
  const version = select(
    ours.map((one) => one.version),
    model.version,
  );

  const change = (action) =>
    status.once("Moving…", async () => {
      const moved = await action();
      await show();
      return h("p.done", `${model.name}@${moved.alias} is now version ${moved.version}.`);
    });

  async function show() {
    const rows = (await get(url)).aliases.map(({ alias, version, earlier, moved_at }) => {
      const back = () => change(() => post(url + path`/${alias}/rollback`));
      return [
        `${model.name}@${alias}`,
        linkTo(`${model.name}:${version}`),
        when(moved_at),
        earlier.length > 0 && button(`Roll back to ${earlier[0]}`, back, "quiet"),
      ];
    });
    fill(list, rows.length > 0 && table(["Alias", "Points to", "Since", "Undo"], rows));
  }

  const move = () => change(() => put(url + path`/${name.value}`, { version: +version.value }));
  await show();
  return section(
    "Aliases",
    hint("Programs that ask for an alias get another version only when you move it."),
    list,
    h("form.row", onSubmit(move), field("Alias", name), field("Version", version), submit("Move")),
    status,
  );
}
