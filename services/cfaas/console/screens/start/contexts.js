// The contexts that a workspace already has.

import { link } from "../../lib/address.js";
import { api, inContext } from "../../lib/api.js";
import { useCurrent } from "../../lib/current.js";
import { amount, clock } from "../../lib/format.js";
import { useAction } from "../../lib/hooks.js";
import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { ConfirmButton } from "../../parts/controls.js";
import { Failure, Message } from "../../parts/states.js";
import { TableCard } from "../../parts/table.js";

export function Status({ job, status }) {
  if (job) return html`<span class="badge">${t("Fitting")}</span>`;
  if (status.current) return html`<span class="badge green">${t("Ready")}</span>`;
  return html`<span class="badge amber">${t("Needs attention")}</span><p class="hint"><${Message} text=${status.notice} /></p>`;
}

function Actions({ name }) {
  const { contexts } = useCurrent();
  const removal = useAction();
  const remove = () => removal.run(() => api.delete(inContext(name)).then(contexts.reload));
  return html`<div class="row end tight">
      <a class="button quiet" href=${link("model", { context: name })}>${t("Edit or add rows")}</a>
      <${ConfirmButton} label=${t("Delete")} title=${t("Delete {name}?", { name })} detail=${t("Its table, model, memory and stored answers are erased for good.")} onConfirm=${remove} />
    </div>
    <${Failure} error=${removal.error} />`;
}

export function Contexts() {
  const { contexts, mayEdit } = useCurrent();
  const columns = [
    [t("Name"), ({ name }) => html`<a href=${link("ask", { context: name })}>${name}</a>`],
    [t("Status"), (context) => html`<${Status} ...${context} />`],
    [t("Rows"), ({ status }) => amount(status.rows), "number"],
    [t("Updated"), ({ status }) => clock(status.updated_at), "whole"],
    ...(mayEdit ? [[t("Actions"), ({ name }) => html`<${Actions} name=${name} />`, "actions"]] : []),
  ];
  const rows = contexts.value.map((context) => ({ ...context, id: context.name }));
  return html`<${TableCard} table=${{ label: t("Your contexts"), columns, rows }} hint=${t("A context is one table and what was learned from it.")} />`;
}
