// A file of rows for a model, with its columns matched by the user if their names differ.

import { form, post, referenceOf } from "../api.js";
import { drop, field, onSubmit, outcome, problemOf, submit, TABLES, text } from "../controls.js";
import { fill, h, hint } from "../dom.js";
import { faultIn, matchByName, matchByPosition } from "./matching.js";

/** `act` takes the request's fields and a signal, and gives what to show. */
export function rowsFor(model, label, doing, act) {
  const [mending, result] = [h("div"), outcome()];
  let fields = null;

  async function attempt(signal) {
    try {
      return await act(fields, signal);
    } catch (error) {
      if (error.code === "ambiguous_sheet") askSheet();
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

  async function askColumns(signal) {
    const asked = form({ file: fields.file, sheet: fields.sheet, models: [referenceOf(model)] });
    const preview = await post("tables/preview", asked, signal);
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
