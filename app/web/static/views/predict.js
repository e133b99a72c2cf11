// Predicting one row from a form, or a file's rows.

import { form, post, referenceOf, send } from "../api.js";
import { button, field, numberIn, onSubmit, outcome, select, submit, text } from "../controls.js";
import { count, digitsFor, download, h, hint, number, section, table } from "../dom.js";
import { rowsFor } from "./rows.js";

const MOST_FIELDS = 60;
const ROWS_SHOWN = 20;
const LEVEL = 0.9;
// A larger file is only scored for downloading.
const SHOWN_BYTES = 2_000_000;

export const predict = (model) =>
  h("div.pair", model.feature_count <= MOST_FIELDS && oneRow(model), wholeFile(model));

const warningsIn = (reply) => reply.warnings?.map((warning) => h("p.warning", warning));

/** With intervals, if the model has enough rows for them. */
async function ask(model, bodyOf, signal) {
  const plain = { model: referenceOf(model) };
  try {
    const interval = model.kind === "transferred" ? LEVEL : undefined;
    return await post("predict", bodyOf({ ...plain, interval }), signal);
  } catch (error) {
    if (error.code !== "too_few_rows") throw error;
    return post("predict", bodyOf(plain), signal);
  }
}

function oneRow(model) {
  const result = outcome();
  const boxes = model.columns.map((column) => {
    const required = !column.takes_missing;
    if (column.type === "number") return text({ required });
    return select([["", "Choose…"], ...column.categories], "", { required });
  });

  const valueOf = (column, at) =>
    column.type === "number" ? numberIn(boxes[at], column.name) : boxes[at].value || null;

  async function answer(signal) {
    const rows = [model.columns.map(valueOf)];
    const data = model.features ? { columns: model.features, rows } : rows;
    const reply = await ask(model, (fields) => ({ ...fields, data }), signal);
    const all = [reply.predictions[0], ...(reply.lower ?? []), ...(reply.upper ?? [])];
    const [value, ...range] = all.map((one) => number(one, digitsFor(all)));
    return [
      h("p.figure", h("small", model.target ?? "Prediction"), value),
      range.length > 0 && hint(`90% interval: ${range.join(" to ")}`),
      warningsIn(reply),
    ];
  }

  const fields = model.columns.map((column, at) => field(column.name, boxes[at]));
  const handler = { ...onSubmit(() => result.run("Predicting…", answer)), oninput: result.clear };
  return h(
    "form.card",
    handler,
    section("One row", h("div.fields", fields), submit("Predict"), result),
  );
}

function wholeFile(model) {
  const rows = rowsFor(model, "Drop a table of new rows", "Predicting…", async (fields, signal) => {
    const scored = async (format) => {
      const body = form({ ...fields, model: referenceOf(model), format });
      return (await send("POST", "predict/table", body, signal)).blob();
    };
    const isSmall = fields.file.size <= SHOWN_BYTES;
    const reply = isSmall && (await ask(model, (more) => form({ ...fields, ...more }), signal));
    const ready = { csv: isSmall ? null : await scored("csv") };
    const saving = outcome();
    const save = (format) => () =>
      saving.once("Writing…", async () => {
        const name = `${model.name}-${model.version}-predictions.${format}`;
        download(ready[format] ?? (await scored(format)), name);
      });
    return [
      reply ? firstRows(reply) : h("p.done", "The predictions are ready."),
      h(
        "div.row",
        button("Download CSV", save("csv"), "primary"),
        button("Download Excel", save("xlsx")),
      ),
      saving,
    ];
  });
  return h("div.card", section("A table", rows.node));
}

function firstRows(reply) {
  const { predictions, lower, upper, outside, imputed } = reply;
  const rows = predictions.slice(0, ROWS_SHOWN).map((value, at) => {
    const flags = [outside?.[at] && "unlike your rows", imputed?.[at] && "has a gap"];
    const ends = lower ? [lower[at], upper[at]] : [];
    return [reply.row_numbers?.[at] ?? at + 1, value, ...ends, flags.filter(Boolean).join(", ")];
  });
  return [
    table(
      ["Row", "Prediction", ...(lower ? ["90% from", "to"] : []), "Note"],
      rows,
      digitsFor(rows.flatMap((row) => row.slice(1, -1))),
    ),
    predictions.length > ROWS_SHOWN &&
      hint(`The download has all ${count(predictions.length, "row")}.`),
    warningsIn(reply),
  ];
}
