// The list of jobs, and one job's progress.

import { get, path, post, Problem } from "../api.js";
import { button, outcome, problemOf } from "../controls.js";
import { badge, fill, h, hint, link, table, when } from "../dom.js";

const PAGE = 50;
const RETRY_MS = 2000;
const isUnfinished = (one) => ["queued", "running"].includes(one.status);
const resultOf = (one) =>
  one.kind === "preferences" ? path`studies/${one.name}` : path`models/${one.model}`;

export async function jobs() {
  const [list, status, found] = [h("div"), outcome(), []];
  const more = button("Show older jobs", () => status.once("Loading…", load));
  const row = (one) => [
    link(path`jobs/${one.id}`, one.name),
    badge(one.status),
    one.status === "succeeded" ? link(resultOf(one), one.model ?? "The study") : one.error?.detail,
    when(one.created_at),
  ];

  async function load() {
    const page = (await get(`transfer-jobs?limit=${PAGE}&offset=${found.length}`)).jobs;
    found.push(...page);
    more.hidden = page.length < PAGE;
    const shown = table(["Job", "Status", "Result", "Submitted"], found.map(row));
    fill(list, found.length ? shown : hint("There are none yet."));
  }

  await load();
  return [h("h1", "Jobs"), h("div.card", list, more, status)];
}

export async function job(signal, id) {
  const url = path`transfer-jobs/${id}`;
  const [stage, trouble, stopping] = [h("p", { role: "status" }), h("div"), outcome()];
  const progress = h("progress", { "aria-label": "Progress" });
  const stop = () => stopping.once("Stopping…", async () => void (await post(`${url}/cancel`)));
  const card = h("div.card", stage, progress, trouble, button("Cancel", stop), stopping);
  let now = await get(url, signal);

  async function follow() {
    while (isUnfinished(now) && !signal.aborted) {
      stage.textContent = now.status === "queued" ? "Waiting for a worker…" : "Fitting…";
      progress.value = now.progress;
      try {
        now = await get(`${url}?wait=0.3`, signal);
        fill(trouble);
      } catch (error) {
        if (signal.aborted) return;
        fill(trouble, problemOf(error)); // The job outlives a restart of the service.
        await new Promise((resume) => setTimeout(resume, RETRY_MS));
      }
    }
    if (signal.aborted) return;
    if (now.status === "succeeded") return location.replace(`#/${resultOf(now)}`);
    const back = now.kind === "preferences" ? link(resultOf(now), "Back to the study") : null;
    fill(
      card,
      h("p", badge(now.status), " ", when(now.finished_at)),
      now.error && problemOf(new Problem(now.error.code, now.error.detail)),
      back ?? link("", "Back to the transfer"),
    );
  }

  follow();
  return [h("h1", `The job for ${now.name}`), card];
}
