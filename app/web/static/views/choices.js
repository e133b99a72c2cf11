// The third step of a transfer: what the table's columns are for.

import { nameFrom } from "../api.js";
import {
  checkbox,
  drop,
  field,
  nameBox,
  select,
  TABLES,
  text,
  tick,
  valuesIn,
} from "../controls.js";
import { h } from "../dom.js";
import { choicesOf, faultIn, matchByName, matchByPosition, spareIn } from "./matching.js";

const MOST_EXTRAS = 40;
const FIELDS = {
  too_few_groups: "group",
  invalid_target: "target",
  suspected_sentinel: "missing_values",
  same_population_needed: "same_population",
};
const METHODS = [
  ["auto", "An average of several models"],
  ["paper", "The paper's best single cell"],
];

/** `earlier` are the fields from before the table was read again. */
export function choicesFor({ preview, sources, file, known, earlier = {} }) {
  const unnamed = sources.find((source) => !source.features);
  const matchings = [
    sources.some((source) => source.features) && matchByName(preview, earlier.rename),
    unnamed && matchByPosition(preview, unnamed.feature_count, earlier.features),
  ].filter(Boolean);
  const spare = spareIn(preview);
  const adapts = sources.every((source) => source.kind === "summary");
  const targets = choicesOf(spare, adapts ? "None" : "Choose…");
  const target = select(targets, earlier.target, { required: !adapts });
  const group = select(choicesOf(spare, "Find them by sample id"), earlier.group);
  const name = nameBox(earlier.name ?? freeName(nameFrom(file), known));
  const method = select(METHODS, earlier.method);
  const missing = text({ placeholder: "-999; n.d.", value: earlier.missing_values?.join("; ") });
  const real = text({ value: earlier.real_values?.join("; ") });
  const extras = unnamed || adapts ? [] : spare.slice(0, MOST_EXTRAS).map(({ name }) => name);
  const boxes = extras.map((extra) => checkbox({ checked: earlier.features?.includes(extra) }));
  const spectra = adapts ? spectraChoices(spare, earlier) : { fields: () => ({}) };
  const taken = () => [...matchings[0].headers(), target.value, group.value];

  const places = {
    target: field("The column to predict", target),
    group: field("Replicates", group, "Rows of one sample are held out together."),
    name: field("The new model's name", name, "A name that exists gets its next version."),
    missing_values: field("Values that mean missing", missing, "Separate them with semicolons."),
    same_population: spectra.place,
    real_values: field("Odd values that were really measured", real),
  };
  const ticks = extras.map((extra, at) => tick(extra, boxes[at]));
  const more = h(
    "details",
    h("summary", "More options"),
    h("div.fields", field("Method", method), places.missing_values, places.real_values),
    ticks.length > 0 && h("fieldset", h("legend", "Further columns to learn from"), ticks),
  );

  function features() {
    const added = extras.filter((extra, at) => boxes[at].checked && !taken().includes(extra));
    return added.length ? [...preview.matches.map((match) => match.name), ...added] : null;
  }

  return {
    node: [
      matchings.map((matching) => matching.node),
      h("div.fields", places.target, places.group, places.name),
      spectra.node,
      more,
    ],
    /** The field that an error is about, if it is about one. */
    placeOf(error) {
      const byName = error.code === "invalid_request" && error.message.match(/^`(\w+)/)?.[1];
      const which = FIELDS[error.code] ?? byName;
      if (more.contains(places[which] ?? null)) more.open = true;
      return places[which];
    },
    fault() {
      ticks.forEach((one, at) => (one.hidden = taken().includes(extras[at])));
      const lacksTarget = !adapts && !target.value && "Choose the column to predict.";
      const faultOf = (one) => faultIn([...one.headers(), ...[target.value].filter(Boolean)]);
      return matchings.map(faultOf).find(Boolean) || lacksTarget;
    },
    fields: () => ({
      name: name.value,
      target: target.value,
      group: group.value,
      method: method.value,
      missing_values: valuesIn(missing),
      real_values: valuesIn(real),
      features: features(),
      ...Object.assign({}, ...matchings.map((matching) => matching.fields())),
      ...spectra.fields(),
    }),
  };
}

function freeName(wanted, known) {
  const isSource = known.some((model) => model.name === wanted && !model.sources.length);
  return isSource ? `${wanted}-transferred` : wanted;
}

function spectraChoices(spare, earlier) {
  const domain = select(choicesOf(spare, "There is only one"), earlier.domain);
  const isAlike = checkbox({ checked: earlier.same_population });
  const place = h("div", tick("Same population: the samples are like the source's", isAlike));
  let { unlabelled } = earlier;
  const note = unlabelled?.name ?? TABLES;
  return {
    place,
    node: [
      h("div.fields", field("The instrument's column", domain)),
      drop("More spectra, without reference values", note, (file) => (unlabelled = file)),
      place,
    ],
    fields: () => ({ domain: domain.value, same_population: isAlike.checked, unlabelled }),
  };
}
