// Saying which of a table's headers a model's columns are, where the names differ.

import { button, field, select } from "../controls.js";
import { count, h, hint } from "../dom.js";

const MOST_SHOWN = 60;

export function choicesOf(columns, none) {
  const short = (text) => (text.length > 10 ? `${text.slice(0, 7)}…` : text);
  const label = ({ name, examples }) =>
    examples.length ? `${name} (${examples.map(short).join("; ")})` : name;
  return [["", none], ...columns.map((column) => [column.name, label(column)])];
}

export function spareIn(preview) {
  const matched = new Set(preview.matches.map((match) => match.header));
  return preview.columns.filter((column) => !matched.has(column.name));
}

/** Gives its `node`, the `headers` that are chosen, and the request's `fields`. */
export function matchByName(preview, earlier = {}) {
  const lacking = preview.matches.filter((match) => match.header === null);
  const choices = choicesOf(spareIn(preview), "Choose…");
  const headerOf = Object.fromEntries(Object.entries(earlier).map((pair) => pair.reverse()));
  const shown = lacking.length > MOST_SHOWN ? [] : lacking;
  const lists = shown.map(({ name }) => select(choices, headerOf[name], { required: true }));
  const guesses = shown.map((match) => match.guess);
  const found = preview.matches.length - lacking.length;
  const summary = lacking.length
    ? `${found} of the model's ${count(preview.matches.length, "column")} are found by name.`
    : "The table has all of the model's columns.";
  const note = (guess) => guess && `Perhaps ${guess}`;
  return {
    node: [
      hint(summary, shown.length > 0 && " Say which the others are."),
      h(
        "div.fields",
        shown.map((match, at) => field(match.name, lists[at], note(match.guess))),
      ),
      guesses.some(Boolean) && setter("Take the suggestions", lists, (at) => guesses[at]),
    ],
    headers: () => lists.map((list) => list.value),
    fields: () => ({ rename: Object.fromEntries(lists.map((l, at) => [l.value, shown[at].name])) }),
  };
}

/** The same, for a model whose columns have no names. */
export function matchByPosition(preview, width, earlier) {
  const names = preview.columns.map((column) => column.name);
  if (width > MOST_SHOWN) {
    const first = select(choicesOf(preview.columns, "Choose…"), earlier?.[0], { required: true });
    const headers = () =>
      first.value ? names.slice(first.selectedIndex - 1).slice(0, width) : [""];
    const note = `The model's ${width} columns have no names. They are taken in the table's order.`;
    const node = field("The first of them", first, note);
    return { node, headers, fields: () => ({ features: headers() }) };
  }
  const choices = choicesOf(preview.columns, "Choose…");
  const lists = Array.from({ length: width }, (_, at) =>
    select(choices, earlier?.[at], { required: true }),
  );
  const headers = () => lists.map((list) => list.value);
  return {
    node: [
      hint("The model's columns have no names. Choose them in the order that it was fitted with."),
      h(
        "div.fields",
        lists.map((list, at) => field(`Column ${at + 1}`, list)),
      ),
      setter("Take the table's order", lists, (at) => names[at]),
    ],
    headers,
    fields: () => ({ features: headers() }),
  };
}

function setter(label, lists, valueAt) {
  return button(label, () => {
    lists.forEach((list, at) => (list.value = valueAt(at) ?? list.value));
    lists[0].dispatchEvent(new Event("change", { bubbles: true }));
  });
}

/** Why the headers that were chosen cannot be used yet, if they cannot. */
export function faultIn(headers) {
  if (headers.includes("")) return "Match each of the model's columns first.";
  const twice = headers.find((header, at) => headers.indexOf(header) < at);
  return twice && `${twice} is chosen twice.`;
}
