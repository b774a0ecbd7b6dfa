// The public HTTP API, which is all that the console uses.

import { language } from "./i18n.js";
import { session } from "./session.js";
import { edited } from "./values.js";

const [POLL_MS, RETRY_MS] = [300, 1000];

/** An RFC 9457 problem, or a failure worded like one. */
export class Refusal extends Error {
  constructor(problem) {
    super(problem.detail);
    Object.assign(this, problem);
  }
}

/** Whether the same request may pass later. */
export const isPassing = ({ code, status }) => code === "unreachable" || status === 429 || status >= 500;

export const pause = (ms) => new Promise((resume) => setTimeout(resume, ms));

/** Signing in is the one thing that lies outside /v1. */
export const urlOf = (path) => new URL(/^auth\b/.test(path) ? path : `v1/${path}`, document.baseURI).href;

/** A path inside a context. Names may hold any character. */
export const inContext = (...parts) => ["contexts", ...parts].map(encodeURIComponent).join("/");

/** A successful response. A refusal of the session's own key ends the session. */
async function send(method, path, { body, query, headers: extra, key = session.key, signal } = {}) {
  const headers = { ...(key && { Authorization: `Bearer ${key}` }), "Accept-Language": language, ...extra };
  if (body !== undefined && !(body instanceof Blob || body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const search = new URLSearchParams(Array.isArray(query) ? query : edited(query));
  const reply = await fetch(urlOf(search.size ? `${path}?${search}` : path), { method, headers, body, signal }).catch(unreachable);
  if (reply.ok) return reply;
  const { status, statusText } = reply;
  if (status === 401 && key && key === session.key) session.end({ refused: true });
  throw new Refusal(await reply.json().catch(() => ({ status, code: "unreachable", detail: `${status} ${statusText}` })));
}

function unreachable() {
  throw new Refusal({ code: "unreachable", detail: "" });
}

async function call(method, path, options) {
  const reply = await send(method, path, options);
  return reply.status === 204 ? null : reply.json().catch(unreachable);
}

const writer = (method) => (path, body, options) => call(method, path, { body, ...options });

export const api = {
  get: (path, query, options) => call("GET", path, { query, ...options }),
  post: writer("POST"),
  put: writer("PUT"),
  patch: writer("PATCH"),
  delete: (path) => call("DELETE", path),
  file: async (method, path, options) => (await send(method, path, options)).blob(),

  /** Every item of a list. */
  async all(path, query, options) {
    const items = [];
    let cursor;
    do {
      const page = await api.get(path, { limit: 1000, ...query, cursor }, options);
      items.push(...page.items);
      cursor = page.next_cursor;
    } while (cursor);
    return items;
  },

  /** Waits for a job, if there is one, and passes each of its states to `report`. It outlasts failed polls. */
  async finish(id, report = () => {}) {
    let job = {};
    while (id) {
      try {
        job = await api.get(`jobs/${encodeURIComponent(id)}`);
      } catch (error) {
        if (!isPassing(error)) throw error;
        job = { ...job, unreachable: true };
      }
      report(job);
      if (job.state === "done") return;
      if (job.state === "failed") throw new Refusal({ code: "job_failed", detail: job.error });
      await pause(job.unreachable ? RETRY_MS : POLL_MS);
    }
  },
};
