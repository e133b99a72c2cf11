// Calls to the service. The key lasts as long as the tab.

const STORED = "taurho-key";

export const key = {
  get: () => sessionStorage.getItem(STORED),
  set: (value) => sessionStorage.setItem(STORED, value),
  forget: () => sessionStorage.removeItem(STORED),
};

export class Problem extends Error {
  constructor(code, detail, status = 0) {
    super(detail);
    Object.assign(this, { code, status });
  }
}

/** A tag for paths, in which each value stays within its part: path`models/${name}`. */
export const path = (texts, ...values) =>
  String.raw({ raw: texts }, ...values.map((v) => encodeURIComponent(v).replaceAll("%3A", ":")));

/** Empty fields are left out. Lists and objects go as JSON. */
export function form(fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    if (value == null || value === "" || value.length === 0) continue;
    const isPlain = value instanceof Blob || typeof value !== "object";
    body.append(name, isPlain ? value : JSON.stringify(value));
  }
  return body;
}

export async function send(method, url, body, signal) {
  const isJson = body !== undefined && !(body instanceof FormData);
  const headers = { Authorization: `Bearer ${key.get()}` };
  if (isJson) headers["Content-Type"] = "application/json";
  let reply;
  try {
    reply = await fetch(url, {
      method,
      headers,
      signal,
      cache: "no-store",
      body: isJson ? JSON.stringify(body) : body,
    });
  } catch (error) {
    if (signal?.aborted) throw error;
    const changed = " If you have saved the file since choosing it, choose it again.";
    const advice = body instanceof FormData ? changed : "";
    throw new Problem("unreachable", `The service does not answer.${advice}`);
  }
  if (reply.ok) return reply;
  if (reply.status === 401) dispatchEvent(new Event("key-refused"));
  const found = await reply.json().catch(() => ({}));
  const detail = found.detail ?? `The service answered ${reply.status}.`;
  throw new Problem(found.code, detail, reply.status);
}

const json = (method) => async (url, body, signal) =>
  (await send(method, url, body, signal)).json();

export const get = (url, signal) => json("GET")(url, undefined, signal);
export const post = json("POST");
export const put = json("PUT");

/** All pages of the list at `url`, which the reply holds under `name`. */
export async function every(url, name, filter = {}) {
  const found = [];
  for (const limit = 1000; ;) {
    const query = new URLSearchParams({ ...filter, limit, offset: found.length });
    const page = (await get(`${url}?${query}`))[name];
    found.push(...page);
    if (page.length < limit) return found;
  }
}

export const referenceOf = (model) => `${model.name}:${model.version}`;

export const nameFrom = (file) =>
  file.name
    .replace(/\.[^.]*$/, "")
    .replace(/[^A-Za-z0-9._-]+/g, "-")
    .replace(/^[._-]+|[._-]+$/g, "")
    .slice(0, 50) || "model";
