// What the operator's key can do here: make a workspace, or get a new key to one that exists.

import { api } from "../lib/api.js";
import { clock } from "../lib/format.js";
import { submitting, useAction, useLoaded } from "../lib/hooks.js";
import { html } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { Secret } from "../parts/controls.js";
import { Field, naming } from "../parts/inputs.js";
import { Failure, Loaded } from "../parts/states.js";

export function Operator({ operatorKey: key, onKey }) {
  const tenants = useLoaded(() => api.all("tenants", {}, { key }), []);
  const [opening, making] = [useAction(), useAction()];
  const open = ({ id }) => opening.run(() => api.post(`tenants/${id}/keys`, { name: t("The operator"), role: "admin" }, { key }));
  const make = ({ name }) => making.run(() => api.post("tenants", { name }, { key }));
  const given = opening.value ?? making.value;
  if (given)
    return html`<div class="stack">
      <${Secret} value=${given.api_key} />
      <button class="primary" onClick=${() => onKey(given.api_key)}>${t("Continue")}</button>
    </div>`;
  const entry = (tenant) =>
    html`<li key=${tenant.id} class="row spread">
      <div><strong>${tenant.name}</strong><p class="hint">${clock(tenant.created_at)}</p></div>
      <button aria-label=${t("Open {name}", tenant)} disabled=${opening.busy} onClick=${() => open(tenant)}>${t("Open")}</button>
    </li>`;
  const listed = (all) =>
    all.length > 0 &&
    html`<div>
      <h3>${t("Workspaces")}</h3>
      <p class="hint">${t("Opening one makes a new admin key, which its audit trail records.")}</p>
      <ul class="list short">${all.toReversed().map(entry)}</ul>
    </div>`;
  return html`<div class="stack">
    <p>${t("That is the operator's key. A workspace holds a team's data, and has keys of its own.")}</p>
    <${Loaded} state=${tenants}>${listed}<//>
    <${Failure} error=${opening.error} />
    <form class="stack" onSubmit=${submitting(make)}>
      <${Field} label=${t("Name of a new workspace")}><input name="name" ...${naming()} /><//>
      <${Failure} error=${making.error} />
      <button class="primary" disabled=${making.busy}>${t("Create the workspace")}</button>
    </form>
  </div>`;
}
