// The public HTTP API, which is all that the console uses.

import { language } from "./i18n.js";

const KEY = "cfaas.key";
const POLL_MS = 300;

export const session = {
  key: sessionStorage.getItem(KEY) ?? localStorage.getItem(KEY),

  /** Use this key from now on; null signs out. It outlives the tab only if `remember`. */
  keep(key, remember = false) {
    for (const storage of [sessionStorage, localStorage]) storage.removeItem(KEY);
    if (key) (remember ? localStorage : sessionStorage).setItem(KEY, key);
    return (this.key = key);
  },
};

/** An RFC 9457 problem, or a failure worded like one. */
export class Refusal extends Error {
  constructor(problem) {
    super(problem.detail);
    Object.assign(this, problem);
  }
}

export const address = (path) => new URL(`v1/${path}`, document.baseURI).href;

/** A path inside a context. Names may hold any character. */
export const inContext = (...parts) => ["contexts", ...parts].map(encodeURIComponent).join("/");

async function call(method, path, body, key = session.key) {
  const headers = { Authorization: `Bearer ${key}`, "Accept-Language": language };
  if (body !== undefined && !(body instanceof Blob)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const reply = await fetch(address(path), { method, headers, body }).catch((error) => {
    throw new Refusal({ code: "unreachable", detail: error.message });
  });
  if (reply.ok) return reply.status === 204 ? null : reply.json();
  const { status, statusText } = reply;
  const fromProxy = { status, code: "unreachable", detail: `${status} ${statusText}` };
  throw new Refusal(await reply.json().catch(() => fromProxy));
}

export const api = {
  call,
  get: (path, query) => call("GET", query ? `${path}?${new URLSearchParams(query)}` : path),
  post: (path, body) => call("POST", path, body),
  put: (path, body) => call("PUT", path, body),
  patch: (path, body) => call("PATCH", path, body),
  delete: (path) => call("DELETE", path),

  /** Every item of a list. */
  async all(path) {
    const items = [];
    let cursor;
    do {
      const page = await api.get(path, { limit: 1000, ...(cursor && { cursor }) });
      items.push(...page.items);
      cursor = page.next_cursor;
    } while (cursor);
    return items;
  },

  /** Wait for a job, if there is one, and pass each of its states to `report`. */
  async finish(id, report = () => {}) {
    while (id) {
      const job = await api.get(`jobs/${id}`);
      report(job);
      if (job.state === "done") return;
      if (job.state === "failed") throw new Refusal({ code: "job_failed", detail: job.error });
      await new Promise((resume) => setTimeout(resume, POLL_MS));
    }
  },
};
