// Starting a preference study, from a catalogue or from ranges.

import { form, path, post, Problem } from "../api.js";
import { button, checkbox, drop, field, nameBox, onSubmit, outcome, select } from "../controls.js";
import { numberIn, submit, TABLES, text, tick } from "../controls.js";
import { h, section } from "../dom.js";

const UTILITIES = [
  ["quadratic", "One peak (quadratic)"],
  ["linear", "More is always better, or worse (linear)"],
  ["rbf", "Any smooth shape (RBF)"],
];
const KINDS = [
  ["catalogue", "Items of a catalogue"],
  ["ranges", "Settings within ranges"],
];

export function newStudy() {
  const parts = { catalogue: catalogue(), ranges: ranges() };
  const [name, utility, status] = [nameBox(""), select(UTILITIES), outcome()];
  const kind = select(KINDS, "catalogue", { onchange: show });

  function show() {
    for (const [which, { node }] of Object.entries(parts))
      node.hidden = node.disabled = which !== kind.value;
  }

  const create = () =>
    status.once("Starting…", async () => {
      const fields = { name: name.value, utility: utility.value, ...parts[kind.value].fields() };
      await post("preference-studies", form(fields));
      location.hash = path`/studies/${name.value}`;
    });

  show();
  return h(
    "form.card",
    onSubmit(create),
    section(
      "A new study",
      h(
        "div.fields",
        field("Name", name),
        field("Compare", kind),
        field("The shape of liking", utility),
      ),
      parts.catalogue.node,
      parts.ranges.node,
      submit("Start the study"),
      status,
    ),
  );
}

function catalogue() {
  const reading = outcome();
  let [file, boxes] = [null, []];
  const take = (chosen) =>
    reading.run("Reading the table…", async (signal) => {
      [file, boxes] = [chosen, []];
      const { columns } = await post("tables/preview", form({ file }), signal);
      const usable = columns.filter((one) => one.holds_numbers && !/^\s*item\s*$/i.test(one.name));
      boxes = usable.map((column) => checkbox({ value: column.name, checked: true }));
      return h(
        "fieldset",
        h("legend", "Features"),
        boxes.map((box) => tick(box.value, box)),
      );
    });
  const note = `${TABLES}, with a column called item, and one of numbers for each feature`;
  return {
    node: h("fieldset", drop("Drop the catalogue", note, take), reading),
    fields() {
      if (!file) throw new Problem("missing", "Add the catalogue first.");
      return { file, features: boxes.filter((box) => box.checked).map((box) => box.value) };
    },
  };
}

function ranges() {
  const list = h("div");

  function add() {
    const ends = ["Lowest", "Highest", "Step"].map((label) =>
      field(label, text({ required: label !== "Step" })),
    );
    const remove = button("Remove", () => row.remove(), "quiet");
    const row = h("div.row", field("Feature", text({ required: true })), ends, remove);
    list.append(row);
    return row;
  }

  add();
  return {
    node: h(
      "fieldset",
      list,
      button("Add a feature", () => add().querySelector("input").focus()),
    ),
    fields() {
      const rows = [...list.children].map((row) => [...row.querySelectorAll("input")]);
      const entries = rows.map(([name, ...ends]) => [
        name.value.trim(),
        ends.map((end) => numberIn(end, name.value)).filter((end) => end !== null),
      ]);
      return { features: entries.map(([name]) => name), ranges: Object.fromEntries(entries) };
    },
  };
}
