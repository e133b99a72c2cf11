// The list of preference studies, and one study.

import { every, form, get, path, post } from "../api.js";
import { button, drop, field, onSubmit, outcome, submit, TABLES, text } from "../controls.js";
import { count, h, hint, link, listed, number, section, table, when } from "../dom.js";
import { chart, COLOURS } from "../report/chart.js";
import { newStudy } from "./new-study.js";

const PEOPLE_SHOWN = 100;
const RIVALS = {
  population: "With the learnt prior",
  flat: "With a flat prior",
  pooled: "One model for all",
  guess: "Guessing",
};

const offered = (one) =>
  one.ranges
    ? "settings in ranges"
    : one.item_count
      ? count(one.item_count, "item")
      : "set questions";

export async function studies() {
  const rows = (await every("preference-studies", "studies")).map((one) => [
    link(path`studies/${one.name}`, one.name),
    listed(one.features, 5),
    offered(one),
    one.participants,
    one.answers,
    when(one.fitted_at) ?? "Not yet",
  ]);
  const headers = ["Study", "Features", "Compares", "People", "Answers", "Fitted"];
  return [
    h("h1", "Preference studies"),
    h("p.lead", "Find what a person likes from a few choices, with what earlier people taught."),
    rows.length > 0 && h("div.card", table(headers, rows)),
    newStudy(),
  ];
}

export async function study(signal, name) {
  const url = path`preference-studies/${name}`;
  const [found, people] = await Promise.all([
    get(url, signal),
    get(`${url}/participants?limit=${PEOPLE_SHOWN}`, signal),
  ]);
  const about = `${offered(found)}, by ${listed(found.features)}, with a ${found.utility} utility`;
  const asks = Boolean(found.ranges || found.item_count);
  return [
    h("h1", name),
    h("p.lead", `Compares ${about}.`),
    h("div.pair", asks && asker(name, people.participants), answers(url, found)),
    found.report && fitReport(found),
  ];
}

function asker(name, people) {
  const who = text({ required: true, maxlength: 200, pattern: ".*\\S.*", list: "people" });
  const go = () => (location.hash = path`/studies/${name}/ask/${who.value.trim()}`);
  return h(
    "form.card",
    onSubmit(go),
    section(
      "Ask someone",
      field("Participant", who, "A new id, or an earlier one to go on with."),
      h(
        "datalist",
        { id: "people" },
        people.map((one) => h("option", { value: one.participant })),
      ),
      submit("Begin"),
    ),
  );
}

function answers(url, found) {
  const [sending, fitting] = [outcome(), outcome()];
  const tally = (now) =>
    `${count(now.answers, "answer")} from ${count(now.participants, "participant")}.`;
  const held = h("p", tally(found));
  const add = (file) =>
    sending.run("Storing…", async () => {
      const { stored, repeated } = await post(`${url}/answers`, form({ file }));
      held.textContent = tally(await get(url));
      return h("p.done", `${stored} are new, and ${repeated} were there already.`);
    });
  const fit = () =>
    fitting.once("Sending…", async () => {
      location.hash = path`/jobs/${(await post(`${url}/fit`)).id}`;
    });
  const note = `${TABLES}, with participant, question, chosen, and item or the features`;
  const parts = [held, drop("Drop a table of answers", note, add), sending];
  return h(
    "div.card",
    section("Answers", parts, button("Learn the prior from them", fit), fitting),
  );
}

function fitReport({ report, fitted_at }) {
  const turns = report.by_turn;
  const lines = Object.entries(RIVALS).map(([rival, name], at) => ({
    name: `${name}: ${number(report.log_loss[rival], 3)}`,
    x: turns.map((_, turn) => turn),
    y: turns.map((losses) => losses[rival]),
    mode: turns.length > 1 ? "lines" : "markers",
    line: { color: rival === "guess" ? "#8a949a" : COLOURS[at], width: at ? 1.5 : 3 },
  }));
  const tastes = report.tastes?.map(({ feature, mean, spread }) => [feature, mean, spread]);
  return h(
    "div.card",
    section(
      "How well new people are predicted",
      hint(
        `From ${count(report.participants, "participant")}, on `,
        when(fitted_at),
        ". Each held-out ",
        "person's answers are predicted from their earlier ones. Lower is better.",
      ),
      chart("Log loss by the count of earlier answers", lines, "Earlier answers", "Log loss"),
    ),
    tastes && section("Tastes", table(["Feature", "Utility of one unit", "Spread"], tastes, 3)),
  );
}
