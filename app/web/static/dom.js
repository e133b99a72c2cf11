// Building elements. Text only ever becomes text nodes, so users' text is never markup.

const present = (children) =>
  children.flat(Infinity).filter((child) => child != null && child !== false && child !== "");

/** h("p.hint", { title }, "text"). The object of attributes and handlers is optional. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (children[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(children.shift())) {
      if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
      else if (name === "style") Object.assign(element.style, value);
      else if (value != null && value !== false)
        element.setAttribute(name, value === true ? "" : value);
    }
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of present(children)) element.append(child);
  return element;
}

export function number(value, digits = 4) {
  if (value == null) return "";
  const size = Math.abs(value);
  if (size && (size < 1e-4 || size >= 1e9)) return value.toExponential(digits - 1);
  return size >= 10 ** digits ? value.toFixed(0) : String(Number(value.toPrecision(digits)));
}

/** Enough to tell these apart, as 1000.01 from 1000.02. */
export function digitsFor(values) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  return high > low
    ? Math.min(Math.max(5, Math.ceil(Math.log10(Math.max(high, -low) / (high - low))) + 3), 12)
    : 7;
}

export const percent = (share) => `${Math.round(100 * share) || 0}%`;
export const count = (n, thing) => `${n.toLocaleString("en")} ${thing}${n === 1 ? "" : "s"}`;
export const words = (code) => code.replaceAll("_", " ");

export const when = (stamp) =>
  stamp &&
  h("time", new Date(stamp).toLocaleString([], { dateStyle: "medium", timeStyle: "short" }));

export function listed(names, most = 12) {
  const more = names.length > most ? ` and ${names.length - most} more` : "";
  return names.slice(0, most).join(", ") + more;
}

export const joined = (nodes, separator = ", ") =>
  nodes.flatMap((node, at) => (at ? [separator, node] : [node]));

/** The service writes a field's name between backticks. */
export const coded = (text) =>
  text.split(/`([a-z_]+)`/).map((part, at) => (at % 2 ? h("code", part) : part));

export const link = (route, ...children) => h("a", { href: `#/${route}` }, children);
export const badge = (text, tone = text) => h(`span.badge.${tone}`, text);
export const section = (title, ...children) => h("section", h("h2", title), children);
export const hint = (...children) => h("p.hint", children);

/** Numbers are rounded to `digits` and set to the right. Empty columns are left out. */
export function table(allHeaders, allRows, digits = 4) {
  const isFilled = allHeaders.map((_, at) => allRows.some((row) => present([row[at]]).length));
  const [headers, ...rows] = [allHeaders, ...allRows].map((row) =>
    row.filter((_, at) => isFilled[at]),
  );
  const side = headers.map((_, at) => (rows.some((r) => typeof r[at] === "number") ? ".num" : ""));
  const shown = (cell) => (typeof cell === "number" ? number(cell, digits) : cell);
  const head = headers.map((text, at) => h(`th${side[at]}`, { scope: "col" }, text));
  const body = rows.map((row) =>
    h(
      "tr",
      row.map((cell, at) => h(`td${side[at]}`, [shown(cell)])),
    ),
  );
  return h("div.scroll", h("table", h("thead", h("tr", head)), h("tbody", body)));
}

/** A bar over a part of the track, whose ends are 0 and 1. */
export function bar(end, start = 0, tone = "plain") {
  const [from, to] = [start, end].map((share) => 100 * Math.min(Math.max(share || 0, 0), 1));
  const style = { marginLeft: `${from}%`, width: `${to - from}%` };
  return h("div.track", { "aria-hidden": "true" }, h(`div.${tone}`, { style }));
}

export function download(blob, name) {
  const url = URL.createObjectURL(blob);
  h("a", { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
