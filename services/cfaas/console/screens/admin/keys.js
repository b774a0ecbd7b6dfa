// Who may come in: a workspace's keys, and the people who use single sign-on.

import { api } from "../../lib/api.js";
import { clock } from "../../lib/format.js";
import { submitting, useAction } from "../../lib/hooks.js";
import { html, useState } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { Card, ConfirmButton, Secret } from "../../parts/controls.js";
import { Field, naming, Select } from "../../parts/inputs.js";
import { Failure, Loaded } from "../../parts/states.js";
import { Table, TableCard } from "../../parts/table.js";

function Removal({ path, onDone, ...words }) {
  const removal = useAction();
  return html`<${ConfirmButton} ...${words} onConfirm=${() => removal.run(() => api.delete(path).then(onDone))} />
    ${removal.value && html`<span class="hint" role="status">${removal.value}</span>`}
    <${Failure} error=${removal.error} />`;
}

export function Keys({ keys }) {
  const [role, setRole] = useState("viewer");
  const making = useAction();
  const make = ({ name, last }) => making.run(() => api.post("keys", { name, role, expires_at: last && new Date(`${last}T23:59:59`) }).finally(keys.reload));
  const roles = { viewer: t("Viewer: asks"), editor: t("Editor: also changes data"), admin: t("Admin: also manages keys") };
  const revoke = (key) =>
    html`<${Removal} path=${`keys/${key.id}`} label=${t("Revoke")} title=${t("Revoke {name}?", key)} detail=${t("It stops working at once. If you signed in with it, you will need another key.")} onDone=${keys.reload} />`;
  const columns = [
    [t("Name"), ({ name }) => name],
    [t("Role"), (key) => roles[key.role]],
    [t("Created"), ({ created_at }) => clock(created_at), "whole"],
    [t("Expires"), ({ expires_at, expired }) => (expired ? html`<span class="badge red">${t("Expired")}</span>` : expires_at ? clock(expires_at) : t("Never")), "whole"],
    [t("Actions"), revoke, "actions"],
  ];
  return html`<${Card} title=${t("Keys")} hint=${t("Give each person or program a key of its own.")}>
    <form class="inline" key=${making.value?.id} onSubmit=${submitting(make)}>
      <${Field} label=${t("Who it is for")}><input name="name" ...${naming()} /><//>
      <${Field} label=${t("Role")}><${Select} options=${Object.entries(roles)} value=${role} onPick=${setRole} /><//>
      <${Field} label=${t("Last day, if any")}><input name="last" type="date" max="9999-12-31" /><//>
      <button class="primary" disabled=${making.busy}>${t("Create a key")}</button>
    </form>
    <${Failure} error=${making.error} />
    ${making.value && html`<${Secret} value=${making.value.api_key} />`}
    <${Loaded} state=${keys}>${(rows) => html`<${Table} label=${t("Keys")} columns=${columns} rows=${rows} />`}<//>
  <//>`;
}

export function People({ people }) {
  const signOut = (person) =>
    html`<${Removal} path=${`people/${person.id}/sessions`} label=${t("End their sessions")} title=${person.name} detail=${t("They are signed out at once. Your identity provider decides whether they may sign in again.")} onDone=${() => t("Signed out")} />`;
  const columns = [[t("Name"), ({ name }) => name], [t("First came"), ({ created_at }) => clock(created_at), "whole"], [t("Actions"), signOut, "actions"]];
  return html`<${Failure} error=${people.error} retry=${people.reload} /><${TableCard} table=${{ label: t("People"), columns, rows: people.value ?? [] }} />`;
}
