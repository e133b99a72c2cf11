// A file of rows for a model, with its columns matched by the user if their names differ.

import { form, post, referenceOf } from "../api.js";
import {
  drop,
  field,
  onSubmit,
  outcome,
  problemOf,
  submit,
  TABLES,
  text,
  valuesIn,
} from "../controls.js";
import { fill, h, hint } from "../dom.js";
import { faultIn, matchByName, matchByPosition } from "./matching.js";

/** `act` takes the request's fields and a signal, and gives what to show. `target` is wanted too. */
export function rowsFor(model, label, doing, act, target = null) {
  const [mending, result] = [h("div"), outcome()];
  let fields = null;

  async function attempt(signal) {
    try {
      return await act(fields, signal);
    } catch (error) {
      if (error.code === "ambiguous_sheet") askSheet();
      else if (["suspected_sentinel", "not_a_number"].includes(error.code)) askValues();
      else if (["missing_column", "features_needed"].includes(error.code)) await askColumns(signal);
      else throw error;
      return error.code !== "features_needed" && problemOf(error);
    }
  }

  const run = () => fields && result.run(doing, attempt);

  function ask(node, added, fault = () => null) {
    const go = () => {
      if (fault()) return fill(result, hint(fault()));
      Object.assign(fields, added());
      run();
    };
    fill(mending, h("form", onSubmit(go), node, h("div.row", submit("Go on"))));
  }

  function askSheet() {
    const sheet = text({ required: true });
    ask(h("div.fields", field("Worksheet", sheet)), () => ({ sheet: sheet.value }));
  }

  function askValues() {
    const [missing, real] = [text({ placeholder: "-999; n.d." }), text()];
    const boxes = [
      field("Values that mean missing", missing),
      target && field("Odd values that were really measured", real),
    ];
    ask(h("div.fields", boxes), () => ({
      missing_values: valuesIn(missing),
      real_values: valuesIn(real),
    }));
  }

  async function askColumns(signal) {
    const asked = form({ file: fields.file, sheet: fields.sheet, models: [referenceOf(model)] });
    const preview = await post("tables/preview", asked, signal);
    const hasTarget = preview.columns.some((column) => column.name === target);
    if (target) preview.matches.push({ name: target, header: hasTarget ? target : null });
    const matching = model.features
      ? matchByName(preview, fields.rename)
      : matchByPosition(preview, model.feature_count);
    if (matching.headers().length)
      ask(matching.node, matching.fields, () => faultIn(matching.headers()));
  }

  const area = drop(label, TABLES, (file) => {
    fields = { file };
    fill(mending);
    run();
  });
  return { node: [area, mending, result], run };
}
