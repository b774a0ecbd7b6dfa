// A workspace's keys.

import { api } from "../../lib/api.js";
import { clock } from "../../lib/format.js";
import { submitting, useAction } from "../../lib/hooks.js";
import { html, useState } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { Card, ConfirmButton, Field, Secret, Select, Table } from "../../parts/controls.js";
import { Failure, Loaded } from "../../parts/states.js";

export function Keys({ keys }) {
  const [role, setRole] = useState("viewer");
  const change = useAction();
  const run = (send) => change.run(() => send().finally(keys.reload));
  const roles = { viewer: t("Viewer: asks"), editor: t("Editor: also changes data"), admin: t("Admin: also manages keys") };
  const revoke = (key) =>
    html`<${ConfirmButton} label=${t("Revoke")} title=${t("Revoke {name}?", key)} detail=${t("It stops working at once. If you signed in with it, you will need another key.")} onConfirm=${() => run(() => api.delete(`keys/${key.id}`))} />`;
  const columns = [
    [t("Name"), ({ name }) => name],
    [t("Role"), (key) => roles[key.role], "whole"],
    [t("Created"), ({ created_at }) => clock(created_at), "whole"],
    [t("Actions"), revoke, "number"],
  ];
  return html`<${Card} title=${t("Keys")} hint=${t("Give each person or program a key of its own.")}>
    <form class="inline tabs" key=${change.value?.id} onSubmit=${submitting(({ name }) => run(() => api.post("keys", { name, role })))}>
      <${Field} label=${t("Who it is for")}><input name="name" required maxlength="200" /><//>
      <${Field} label=${t("Role")}><${Select} options=${Object.entries(roles)} value=${role} onPick=${setRole} /><//>
      <button class="primary" disabled=${change.busy}>${t("Create a key")}</button>
    </form>
    <${Failure} error=${change.error} />
    ${change.value && html`<${Secret} value=${change.value.api_key} />`}
    <${Loaded} state=${keys}>${(rows) => html`<${Table} label=${t("Keys")} columns=${columns} rows=${rows} />`}<//>
  <//>`;
}
