// What becomes of a table's columns and rows.

import { coded, count, h, hint, listed, table } from "../dom.js";

const MOST_SHOWN = 25;

export function usage(used) {
  const read = used.columns.map(({ name, header, type, missing, note }) => [
    header,
    name === header ? `Input (${type})` : `Input (${type}), as ${name}`,
    [missing > 0 && `${count(missing, "gap")}.`, note].filter(Boolean).join(" "),
  ]);
  const left = used.columns_left_out.map(({ name, reason }) => [name, "Left out", coded(reason)]);
  const cut = (rows, use) =>
    rows.length > MOST_SHOWN ? [...rows.slice(0, 5), [`${rows.length - 5} more`, use, ""]] : rows;
  const target = used.target ? [[h("strong", used.target), h("strong", "To predict"), ""]] : [];
  return [
    h("p", h("strong", count(used.rows, "row")), ` and ${count(read.length, "input")}.`),
    used.rows_left_out.map(({ reason, count: total, rows }) =>
      hint(`${count(total, "row")} left out (${listed(rows)}). ${reason}`),
    ),
    table(["Column", "Use", "Note"], [...target, ...cut(read, "Inputs"), ...cut(left, "Left out")]),
  ];
}
