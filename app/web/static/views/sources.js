// The first step of a transfer: uploading or choosing its sources.

import { every, form, nameFrom, post, referenceOf } from "../api.js";
import { button, drop, field, onSubmit, outcome, problemOf, select, text } from "../controls.js";
import { count, fill, h, hint, listed } from "../dom.js";

export function sourcePicker(onChange) {
  const [stored, shown, status] = [h("div"), h("ul.chosen"), outcome()];
  const picker = { chosen: [], known: [] };

  function choose(models) {
    picker.chosen = models;
    fill(shown, models.map(describe));
    onChange();
  }

  function describe(model) {
    const others = picker.chosen.filter((one) => one !== model);
    const reads = model.features ? listed(model.features) : "known only by position";
    return h(
      "li",
      h(
        "div",
        h("strong", referenceOf(model)),
        ` ${model.origin ?? model.kind}`,
        hint(`${count(model.feature_count, "column")}: ${reads}`),
        model.notes.map((note) => hint(note)),
      ),
      button("Remove", () => choose(others), "quiet"),
    );
  }

  function upload(file, more = {}) {
    // A new version of a stored name would change what that name serves.
    const taken = new Set(picker.known.map((model) => model.name));
    let name = nameFrom(file);
    for (let n = 2; taken.has(name); n++) name = `${nameFrom(file)}-${n}`;
    const register = async () => {
      const model = await post("source-models", form({ name, file, ...more }));
      await picker.refresh();
      choose([...picker.chosen, model]);
    };
    const again = (added) => upload(file, { ...more, ...added });
    status.run("Checking the model…", register, (error) => [problemOf(error), cure(error, again)]);
  }

  picker.refresh = async () => {
    picker.known = await every("models", "models");
    const references = picker.known.map(referenceOf);
    const add = ({ target }) => {
      const model = picker.known[references.indexOf(target.value)];
      if (model && !picker.chosen.map(referenceOf).includes(target.value))
        choose([...picker.chosen, model]);
      target.value = "";
    };
    const list = select([["", "Choose…"], ...references], "", { onchange: add });
    fill(stored, references.length > 0 && field("Or a stored model", list));
  };

  const note = "scikit-learn, XGBoost, LightGBM, ONNX, or a summary of spectra";
  picker.node = [drop("Drop a model, or choose one", note, upload), status, stored, shown];
  return picker;
}

/** What the user can add, so that a refused model is taken. */
function cure(error, again) {
  if (error.code === "holds_training_data")
    return button("Store it with its training rows", () => again({ allow_training_data: true }));
  const [name, label, placeholder] =
    {
      output_needed: ["output", "The output to use", "Its name, or its position from 0"],
      categories_needed: ["categories", "Each column's categories", '{"solvent": ["a", "b"]}'],
    }[error.code] ?? [];
  if (!name) return null;
  const box = text({ placeholder, required: true });
  const retry = onSubmit(() => again({ [name]: box.value }));
  return h("form.row", retry, field(label, box), h("button", "Try again"));
}
