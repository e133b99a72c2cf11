// What to measure next, and adding what was measured.

import { form, path, post, referenceOf } from "../api.js";
import { button, field, outcome, select, text } from "../controls.js";
import { digitsFor, h, hint, section, table } from "../dom.js";
import { usage } from "../report/usage.js";
import { rowsFor } from "./rows.js";

const COLUMNS_SHOWN = 12;
const GOALS = [
  ["learn", "Improve the model"],
  ["highest", "Find the highest value"],
  ["lowest", "Find the lowest value"],
];

export const measure = (model) => [suggesting(model), adding(model)];

function suggesting(model) {
  const onchange = () => rows.run();
  const size = text({ type: "number", value: 3, min: 1, max: 1000, onchange });
  const goal = select(GOALS, "learn", { onchange });
  const url = path`models/${referenceOf(model)}/suggestions`;
  const rows = rowsFor(model, "Drop a table of candidates", "Choosing…", async (fields, signal) => {
    const reply = await post(url, form({ ...fields, count: size.value, goal: goal.value }), signal);
    const names = Object.keys(reply.values[0]).slice(0, COLUMNS_SHOWN);
    const chosen = reply.values.map((values, at) => [
      reply.row_numbers[at],
      ...names.map((name) => values[name]),
      Number(reply.predictions[at].toPrecision(digitsFor(reply.predictions))),
    ]);
    return [
      table(["Row", ...names, "Prediction"], chosen, 10),
      hint("The best comes first. Rows are counted from 1, below the header."),
    ];
  });
  const options = h("div.fields", field("How many", size), field("Goal", goal));
  return h("div.card", section("What to measure next", options, rows.node));
}

function adding(model) {
  const url = path`models/${referenceOf(model)}/refit`;
  const rows = rowsFor(
    model,
    "Drop the new measurements",
    "Checking…",
    async (fields, signal) => {
      const [tried, status] = [
        await post(url, form({ ...fields, dry_run: true }), signal),
        outcome(),
      ];
      const start = () =>
        status.once("Sending…", async () => {
          location.hash = path`/jobs/${(await post(url, form(fields))).id}`;
        });
      return [usage(tried.table), button("Fit the next version", start, "primary"), status];
    },
    model.target,
  );
  const note = hint("Send the whole sheet if you like: rows that were sent before count once.");
  return h("div.card", section("Add measurements", note, rows.node));
}
