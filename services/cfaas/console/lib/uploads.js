// Sending a table.

import { api, inContext, Refusal } from "./api.js";
import { t } from "./i18n.js";
import { listOf } from "./values.js";

/** A browser will not send a file that has changed on disk since it was chosen, and calls that a network fault. */
async function sending(file, send) {
  try {
    return await send();
  } catch (error) {
    const readable = error.code !== "unreachable" || (await file.slice(0, 1).arrayBuffer().then(() => true, () => false));
    throw readable ? error : new Refusal({ code: "file_changed", detail: t("Choose it again. The roles that you set are kept.") });
  }
}

/** A guessed spec, and the `grounds` for it. `read` has the settings with which to read the file. */
export async function draftOf(file, read = {}) {
  const query = Object.entries(read).flatMap(([setting, value]) => listOf(value).map((one) => [setting, one]));
  const { draft: grounds, ...spec } = await sending(file, () => api.post("specs", file, { query }));
  return { spec, grounds };
}

/** Stores both the spec and the table, or neither. With no `etag`, the name must still be free. */
export function putTable({ name, spec, file, etag, acceptDrift }) {
  const form = new FormData();
  form.append("spec", new Blob([JSON.stringify(spec)], { type: "application/json" }));
  form.append("table", file);
  const headers = etag ? { "If-Match": etag } : { "If-None-Match": "*" };
  return sending(file, () => api.put(inContext(name, "data"), form, { headers, query: { accept_drift: acceptDrift } }));
}

export const addRows = ({ name, file, acceptDrift }) => sending(file, () => api.post(inContext(name, "data"), file, { query: { accept_drift: acceptDrift } }));
