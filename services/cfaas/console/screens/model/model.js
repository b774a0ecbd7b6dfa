// Model: a stored context's table, health and spec. Edits stay in the address until they are sent.

import { amend, useAddress } from "../../lib/address.js";
import { api, inContext } from "../../lib/api.js";
import { useCurrent } from "../../lib/current.js";
import { submitting, useAction } from "../../lib/hooks.js";
import { html, useState } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { putTable } from "../../lib/uploads.js";
import { picked, same } from "../../lib/values.js";
import { FileButton } from "../../parts/controls.js";
import { Failure, JobProgress, Notice } from "../../parts/states.js";
import { SpecEditor } from "../spec/editor.js";
import { Restored } from "../spec/options.js";
import { Reading } from "../spec/reading.js";
import { recordedOf } from "../spec/roles.js";
import { Report, useJob } from "../start/fit.js";
import { Health } from "./health.js";
import { Rows } from "./rows.js";

/** Why the stored table cannot serve `spec`, if it cannot. It holds only what the earlier spec read. */
function needOfFile(spec, base, { rows }) {
  const lacking = recordedOf(spec).filter((name) => !recordedOf(base).includes(name));
  const reading = (of) => picked(of, ["read", "time", "transactions"]);
  const cells = (of, name) => picked(of.variables[name], ["blank"]);
  if (!rows) return t("This context has no table yet.");
  if (lacking.length) return t("The stored table lacks {names}.", { names: lacking.join(", ") });
  const reread = !same(reading(spec), reading(base)) || recordedOf(spec).some((name) => base.variables[name]?.blank !== undefined && !same(cells(spec, name), cells(base, name)));
  return reread && t("This changes how the file is read.");
}

export function Model() {
  const { context, contexts, stored, refresh, mayEdit } = useCurrent();
  const { name, job, status, ...base } = stored;
  // `etag` is of the version that the edits began from, so a colleague's change is never overwritten.
  const { spec = base, etag = status.etag } = useAddress();
  const [file, setFile] = useState(null);
  const [accepted, setAccepted] = useState(null);
  const sending = useAction();
  const reload = () => [refresh(), contexts.reload()];
  const fit = useJob(job, reload);
  const need = needOfFile(spec, base, status);
  const changed = !same(spec, base);

  function changedRows(reply) {
    setAccepted(reply.report ? reply : null);
    reload();
  }
  function discard() {
    sending.clear();
    setFile(null);
    amend({ spec: null, etag: null });
    refresh();
  }
  const send = (acceptDrift) =>
    sending.run(async () => {
      const reply = await (file ? putTable({ name: context, spec, file, etag, acceptDrift }) : api.put(inContext(context), spec, { headers: { "If-Match": etag } }));
      setFile(null);
      amend({ spec: null, etag: null }, { replace: true });
      changedRows(reply);
    });

  const onSpec = (next) => amend({ spec: next, etag });
  const below = html`<${Restored} ...${{ spec, onSpec }} /><${Reading} ...${{ spec, onSpec }} withSheet open=${sending.error?.setting?.startsWith("read.")} />`;
  const progress = job && html`<${JobProgress} job=${fit.state} />`;
  return html`<div class="halves even">
      <${Rows} onChange=${changedRows}>${progress}<//>
      ${status.model_version > 0 && html`<${Health} />`}
    </div>
    ${accepted && html`<${Report} accepted=${accepted} />`}
    <${SpecEditor} ...${{ spec, base, below, onSpec }} asked=${sending.error?.setting} disabled=${!mayEdit}>
      <form class="stack" onSubmit=${submitting(() => send())}>
        ${need && !file && html`<${Notice} role="status" title=${t("This change needs the file")}><p>${need}</p><//>`}
        <p class="hint">${file ? t("The table will be replaced by {name}.", file) : t("The last model answers until the new one is ready.")}</p>
        ${progress}
        <${Failure} error=${sending.error}>
          ${sending.error?.code === "drift" && html`<button type="button" onClick=${() => send(true)}>${t("Store them anyway")}</button>`}
        <//>
        <div class="row end">
          <${FileButton} kind=${need && !file ? "" : "quiet"} onFile=${(next) => [setFile(next), sending.clear()]}>${t("Choose a file")}<//>
          <button type="button" disabled=${!changed && !file} onClick=${discard}>${t("Discard the changes")}</button>
          <button class="primary" disabled=${sending.busy || (!file && (Boolean(need) || (!changed && (status.current || Boolean(job)))))}>${t("Save and refit")}</button>
        </div>
      </form>
    <//>`;
}
