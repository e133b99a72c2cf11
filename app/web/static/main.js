// From the address's fragment to a view.

import { key } from "./api.js";
import { problemOf } from "./controls.js";
import { fill, h } from "./dom.js";
import { asking } from "./views/asking.js";
import { job, jobs } from "./views/jobs.js";
import { model, models } from "./views/models.js";
import { signIn } from "./views/sign-in.js";
import { studies, study } from "./views/studies.js";
import { transfer } from "./views/transfer.js";

const ROUTES = [
  [/^\/?$/, transfer],
  [/^\/models$/, models],
  [/^\/models\/([^/]+)(?:\/(\w+))?$/, model],
  [/^\/jobs$/, jobs],
  [/^\/jobs\/(\w+)$/, job],
  [/^\/studies$/, studies],
  [/^\/studies\/([^/]+)$/, study],
  [/^\/studies\/([^/]+)\/ask\/([^/]+)$/, asking],
];

const main = document.querySelector("main");
const signOut = document.getElementById("sign-out");
let leaving = null;

/** A link may end in key=…, as in #key=… or #/models&key=…. It leaves the address at once. */
function takeKey() {
  const [, route, given] = location.hash.match(/^#(.*?)&?key=([^&]*)$/) ?? [];
  if (given === undefined) return;
  history.replaceState(null, "", `#${route || "/"}`);
  key.set(decodeURIComponent(given));
}

/** A view takes a signal, which fires when it is left, and the parts of its route. */
function viewOf(route, signal, wasRefused) {
  if (!key.get()) return signIn(show, wasRefused);
  for (const [pattern, view] of ROUTES) {
    const parts = route.match(pattern)?.slice(1);
    if (parts) return view(signal, ...parts.map((part) => part && decodeURIComponent(part)));
  }
  return h("h1", "There is no such page");
}

async function show(wasRefused = false) {
  const isFirst = !leaving;
  leaving?.abort();
  const { signal } = (leaving = new AbortController());
  let content;
  try {
    takeKey();
    content = await viewOf(location.hash.slice(1), signal, wasRefused);
  } catch (error) {
    if (!signal.aborted) content = [h("h1", "This cannot be shown"), problemOf(error)];
  }
  if (signal.aborted) return;
  fill(main, content);
  signOut.hidden = !key.get();
  for (const anchor of document.querySelectorAll(".top nav a"))
    anchor.ariaCurrent = anchor.hash === `#/${location.hash.split("/")[1] ?? ""}` ? "page" : null;
  const heading = main.querySelector("h1");
  document.title = `${heading.textContent} · taurho`;
  heading.tabIndex = -1;
  (main.querySelector("[autofocus]") ?? (isFirst ? null : heading))?.focus();
}

signOut.addEventListener("click", () => {
  key.forget();
  location.reload();
});
addEventListener("key-refused", () => {
  key.forget();
  show(true);
});
// A file that misses its place would else replace the page.
for (const name of ["dragover", "drop"])
  addEventListener(name, (event) => event.target.type === "file" || event.preventDefault());
addEventListener("hashchange", () => show());
show();
