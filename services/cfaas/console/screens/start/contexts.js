// The contexts that a workspace already has.

import { api, inContext } from "../../lib/api.js";
import { amount, clock } from "../../lib/format.js";
import { link, useAction } from "../../lib/hooks.js";
import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { Card, ConfirmButton, FileButton, Table } from "../../parts/controls.js";
import { Failure } from "../../parts/states.js";

function Status({ job, status }) {
  if (job) return html`<span class="badge">${t("Fitting")}</span>`;
  if (status.current) return html`<span class="badge green">${t("Ready")}</span>`;
  return html`<span class="badge amber">${t("Needs attention")}</span><p class="hint">${status.notice}</p>`;
}

export function Contexts({ contexts, mayEdit, onRows }) {
  const removal = useAction();
  const remove = (name) => removal.run(() => api.delete(inContext(name)).then(contexts.reload));
  const actions = ({ name }) =>
    html`<div class="row end tight">
      <${FileButton} kind="quiet" onFile=${(file) => onRows(name, file)}>${t("Add rows")}<//>
      <${ConfirmButton} label=${t("Delete")} title=${t("Delete {name}?", { name })} detail=${t("Its table, model, memory and stored answers are erased for good.")} onConfirm=${() => remove(name)} />
    </div>`;
  const columns = [
    [t("Name"), ({ name }) => html`<a href=${link("ask", name)}>${name}</a>`],
    [t("Status"), (context) => html`<${Status} ...${context} />`],
    [t("Rows"), ({ status }) => amount(status.rows), "number"],
    [t("Updated"), ({ status }) => clock(status.updated_at), "whole"],
    ...(mayEdit ? [[t("Actions"), actions, "number"]] : []),
  ];
  return (
    contexts.value.length > 0 &&
    html`<${Card} title=${t("Your contexts")} hint=${t("A context is one table and what was learned from it.")}>
      <${Failure} error=${removal.error} />
      <${Table} label=${t("Your contexts")} columns=${columns} rows=${contexts.value.map((context) => ({ ...context, id: context.name }))} />
    <//>`
  );
}
