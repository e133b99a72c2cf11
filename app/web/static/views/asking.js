// One participant's questions, and their ranking as it settles.

import { get, path, post } from "../api.js";
import { outcome } from "../controls.js";
import { bar, count, fill, h, hint, link, number, percent, section, table } from "../dom.js";

const LETTERS = ["A", "B"];
const RANKED = 8;
const SURE = 0.9;

const described = (setting) =>
  Object.entries(setting)
    .map(([name, value]) => `${name} ${number(value, 10)}`)
    .join(", ");

export async function asking(signal, name, participant) {
  const study = path`preference-studies/${name}`;
  const home = study + path`/participants/${participant}`;
  const [title, standing, status] = [h("span"), h("div"), outcome()];
  const options = LETTERS.map((_, at) => h("button.option", { onclick: () => answer(at) }));
  let [asked, mayRank] = [null, true];

  async function ranking() {
    try {
      return mayRank ? (await get(`${home}/ranking?limit=${RANKED}`, signal)).items : null;
    } catch (error) {
      if (error.status !== 403) throw error;
      mayRank = false; // A study's own key only asks and answers.
      return null;
    }
  }

  async function load() {
    const [next, ranked] = await Promise.all([get(`${home}/next`, signal), ranking()]);
    asked = next;
    title.textContent = `Question ${next.answers + 1}: which is better?`;
    options.forEach((option, at) => {
      const rows = Object.entries(next.settings[at]).map(([feature, value]) =>
        h("span.line", h("span", feature), h("b", number(value, 10))),
      );
      fill(option, h("span.name", h("kbd", LETTERS[at]), next.items?.[at]), rows);
    });
    fill(standing, best(next), ranked && next.items && order(ranked));
  }

  const answer = (chosen) =>
    status.once("", async () => {
      const data = asked.settings.map((setting, at) => ({
        participant,
        question: asked.question,
        chosen: Number(at === chosen),
        ...(asked.items ? { item: asked.items[at] } : setting),
      }));
      try {
        await post(`${study}/answers`, { data });
      } catch (error) {
        if (error.status === 409) await load(); // It was answered in another tab.
        throw error;
      }
      await load();
    });

  function onKey(event) {
    const at = LETTERS.indexOf(event.key.toUpperCase());
    if (at >= 0 && !(event.ctrlKey || event.metaKey || event.altKey || event.repeat)) answer(at);
  }

  await load();
  addEventListener("keydown", onKey, { signal });
  return [
    h("h1", participant),
    h("p.lead", "In the study ", mayRank ? link(path`studies/${name}`, name) : name, "."),
    h(
      "div.pair",
      h(
        "div.card",
        h("div", { "aria-live": "polite" }, section(title, h("div.options", options))),
        hint("Click one, or press A or B."),
        status,
      ),
      h("div.card", standing),
    ),
  ];
}

function best({ best: { item, setting, near }, answers }) {
  return section(
    `Best after ${count(answers, "answer")}`,
    h("p", item && h("strong", `${item}: `), described(setting)),
    bar(near, 0, near >= SURE ? "good" : "plain"),
    hint(
      `${percent(near)} sure that nothing is noticeably better.`,
      near >= SURE && h("strong", " You can stop here."),
    ),
  );
}

function order(ranked) {
  const low = Math.min(...ranked.map((one) => one.utility - one.spread));
  const width = Math.max(...ranked.map((one) => one.utility + one.spread)) - low;
  const rows = ranked.map(({ item, utility, spread }, at) => [
    at + 1,
    item,
    Number(utility.toFixed(2)),
    bar((utility + spread - low) / width, (utility - spread - low) / width),
  ]);
  return section("Ranking", table(["Rank", "Item", "Utility", "Likely range"], rows));
}
