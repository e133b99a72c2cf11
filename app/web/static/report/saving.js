// The report as one file, which has no script and fetches nothing.

import { referenceOf } from "../api.js";
import { download, h, hint, listed, when } from "../dom.js";
import { pictureOf } from "./chart.js";

const POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";
const WIDTH = 480;

export async function save(article, model) {
  const copy = article.cloneNode(true);
  copy.querySelector(".actions").remove();
  const places = copy.querySelectorAll(".chart");
  for (const [at, place] of article.querySelectorAll(".chart").entries())
    places[at].replaceWith(await pictureOf(place, place.closest(".three") ? 330 : WIDTH));
  const title = `Report of ${referenceOf(model)}`;
  const about = `Predicts ${model.target ?? "a value"}, from ${listed(model.sources)}.`;
  const head = [
    h("meta", { charset: "utf-8" }),
    h("meta", { "http-equiv": "Content-Security-Policy", content: POLICY }),
    h("meta", { name: "viewport", content: "width=device-width, initial-scale=1" }),
    h("title", title),
  ];
  const body = h(
    "main",
    h("h1", title),
    h("p.lead", about),
    copy,
    hint("Fitted by taurho on ", when(model.created_at), "."),
  );
  const rules = await (await fetch("static/style.css")).text();
  const parts = [
    '<!doctype html><html lang="en">',
    ...head.map((element) => element.outerHTML),
    `<style>${rules}</style>`,
    body.outerHTML,
  ];
  download(new Blob(parts, { type: "text/html" }), `${model.name}-${model.version}-report.html`);
}
