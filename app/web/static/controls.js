// Fields, file drops, and the place where an action says how it went.

import { Problem } from "./api.js";
import { coded, fill, h } from "./dom.js";

export const TABLES = "CSV, Excel or Parquet";
const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

export const field = (label, control, note) =>
  h("label.field", h("span", label), control, note && h("small", note));

export const tick = (label, box) => h("label.tick", box, h("span", label));
export const checkbox = (attributes = {}) => h("input", { type: "checkbox", ...attributes });
export const text = (attributes = {}) => h("input", { autocomplete: "off", ...attributes });
export const button = (label, onclick, tone = "plain") =>
  h(`button.${tone}`, { type: "button", onclick }, label);
export const submit = (label) => h("button.primary", label);

export const nameBox = (value) =>
  text({
    value,
    required: true,
    pattern: "[A-Za-z0-9][A-Za-z0-9._\\-]{0,63}",
    title: "Letters, digits, '.', '_' and '-'",
  });

/** Each choice is a value, or a value and its label. */
export function select(choices, value, attributes = {}) {
  const options = choices.map((choice) => {
    const [own, label] = Array.isArray(choice) ? choice : [choice, choice];
    return h("option", { value: own, selected: own === value }, label);
  });
  return h("select", attributes, options);
}

/** Null if it is empty. A browser's own box for numbers may read 1,5 as 15. */
export function numberIn(box, name) {
  const typed = box.value.trim().replace("−", "-");
  if (!typed) return null;
  if (NUMBER.test(typed) && Number.isFinite(Number(typed))) return Number(typed);
  box.focus();
  throw new Problem("not_a_number", `${name}: write a number, as in 1200.5.`);
}

export const valuesIn = (box) =>
  box.value
    .split(";")
    .map((value) => value.trim())
    .filter(Boolean);

export function onSubmit(handler) {
  const onsubmit = (event) => {
    event.preventDefault();
    handler();
  };
  return { onsubmit };
}

/** The real input lies over the whole area, so clicks, keys and drops all reach it. */
export function drop(label, note, onFile) {
  const chosen = h("small", note);
  const input = h("input", { type: "file", multiple: true, "aria-label": label });
  const area = h("div.drop", input, h("strong", label), chosen);
  input.addEventListener("change", () => {
    const [file, another] = input.files; // Without `multiple`, several would be ignored.
    input.value = ""; // So that the same file can be chosen again, once mended.
    area.parentNode.querySelector(".drop + .problem")?.remove();
    if (another) area.after(problemOf(new Problem("several", "Take one file at a time.")));
    if (!file || another) return;
    chosen.textContent = file.name;
    area.classList.add("filled");
    onFile(file);
  });
  for (const name of ["dragenter", "dragleave", "drop"])
    input.addEventListener(name, () => area.classList.toggle("over", name === "dragenter"));
  return area;
}

export function problemOf(error) {
  if (!(error instanceof Problem)) console.error(error);
  return h("p.problem", { role: "alert" }, coded(error.message));
}

/** A place for an action's result or its error. Of several runs, only the last is shown. */
export function outcome() {
  const place = h("div.outcome", { "aria-live": "polite" });
  let running = null;
  place.clear = () => {
    running?.abort();
    running = null;
    fill(place);
  };
  /** If `doing` is null, the last result stays meanwhile, so that nothing moves under a click. */
  place.run = async (doing, action, explain = problemOf) => {
    running?.abort();
    const { signal } = (running = new AbortController());
    if (doing !== null) fill(place, h("p.busy", doing));
    let shown;
    try {
      shown = await action(signal);
    } catch (error) {
      if (!signal.aborted) shown = explain(error);
    }
    if (signal.aborted) return;
    running = null;
    fill(place, shown);
  };
  /** For a change, which a second click must not make twice. */
  place.once = (...given) => running || place.run(...given);
  return place;
}
