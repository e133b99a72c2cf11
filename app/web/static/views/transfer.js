// From a model and a table to a job.

import { form, path, post, referenceOf } from "../api.js";
import { button, drop, field, onSubmit, outcome, problemOf, submit } from "../controls.js";
import { TABLES, text } from "../controls.js";
import { fill, h, hint } from "../dom.js";
import { usage } from "../report/usage.js";
import { choicesFor } from "./choices.js";
import { sourcePicker } from "./sources.js";

// It is kept while other views are shown, so that a job can be sent again with a change.
let kept = null;

export async function transfer() {
  kept ??= build();
  await kept.picker.refresh();
  return kept.node;
}

const step = (title, ...children) => h("section.card.step", h("h2", title), children);

function build() {
  const picker = sourcePicker(read);
  const [reading, used, starting] = [outcome(), outcome(), outcome()];
  const [columns, start] = [h("div"), submit("Start")];
  const sheet = text({ placeholder: "The one with the columns", onchange: read });
  const sheetField = h("div.fields", { hidden: true }, field("Worksheet", sheet));
  let [file, choices, earlier] = [null, null, undefined];

  const request = (more) => {
    const sources = picker.chosen.map(referenceOf);
    return form({ file, sheet: sheet.value, sources, ...choices.fields(), ...more });
  };

  function read() {
    earlier = choices?.fields() ?? earlier;
    choices = null;
    fill(columns, hint("Add a model and a table first."));
    check();
    if (!file) return;
    reading.run("Reading the table…", async (signal) => {
      const { chosen: sources, known } = picker;
      const asked = form({ file, sheet: sheet.value, models: sources.map(referenceOf) });
      const preview = await post("tables/preview", asked, signal);
      if (sources.length) {
        choices = choicesFor({ preview, sources, file, known, earlier });
        fill(columns, choices.node);
        check();
      }
      const where = preview.sheet ? ` on the worksheet ${preview.sheet}` : "";
      return hint(`${preview.columns.length} columns${where}.`);
    });
  }

  function check() {
    starting.clear();
    for (const old of columns.querySelectorAll(".problem")) old.remove();
    const fault = choices ? choices.fault() : "Nothing yet.";
    start.disabled = Boolean(fault);
    const tryOut = async (signal) => {
      if (fault) return hint(fault);
      const found = await post("transfer-jobs", request({ dry_run: true }), signal);
      return usage(found.table);
    };
    used.run(
      fault || !used.querySelector("table") ? "Checking the table…" : null,
      tryOut,
      (error) => {
        const place = choices.placeOf(error);
        place?.append(problemOf(error));
        return place ? hint("Mend the field that is marked above.") : problemOf(error);
      },
    );
  }

  function take(chosen) {
    if (chosen.name !== file?.name) [choices, earlier, sheet.value] = [null, undefined, ""];
    file = chosen;
    sheetField.hidden = !/\.(xls\w?|ods)$/i.test(file.name);
    read();
  }

  const begin = () =>
    starting.once("Sending…", async () => {
      location.hash = path`/jobs/${(await post("transfer-jobs", request())).id}`;
    });

  const startOver = () => {
    kept = null;
    dispatchEvent(new Event("hashchange"));
  };

  columns.addEventListener("change", check);
  read();
  const node = [
    h("h1", "Adapt a model to your measurements"),
    h(
      "p.lead",
      "Bring someone else's model and a few rows of your own, and see whether it helps. ",
      h("code", "taurho example"),
      " writes files to try.",
    ),
    h(
      "div.pair",
      step("Their model", picker.node),
      step(
        "Your measurements",
        drop("Drop a table, or choose one", TABLES, take),
        reading,
        sheetField,
      ),
    ),
    h(
      "form",
      onSubmit(begin),
      step("Columns", columns),
      step(
        "What will be used",
        used,
        h("div.row", start, button("Start over", startOver, "quiet")),
        starting,
      ),
    ),
  ];
  return { node, picker };
}
