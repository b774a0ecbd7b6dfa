// The audit trail, newest first, a page at a time.

import { api } from "../../lib/api.js";
import { amount, clock } from "../../lib/format.js";
import { useLoaded } from "../../lib/hooks.js";
import { html, useState } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { edited } from "../../lib/questions.js";
import { Card, Dialog, Select, Table } from "../../parts/controls.js";
import { Loaded } from "../../parts/states.js";

const PAGE = 10;

function kindText(kind) {
  const texts = {
    counterfactual: t("Asked a question"),
    exploration: t("Explored the levers"),
    sweep: t("Drew a response curve"),
    optimization: t("Sought a goal"),
    refusal: t("Was refused"),
    "context.created": t("Created a context"),
    "context.changed": t("Changed a context"),
    "context.deleted": t("Deleted a context"),
    "table.stored": t("Uploaded a table"),
    "model.published": t("Fitted a model"),
    "rows.erased": t("Erased rows"),
    "anchor.declared": t("Declared an event"),
    "anchor.corrected": t("Changed an event"),
    "anchor.rolled_back": t("Rolled an event back"),
    "anchor.rated": t("Rated an event"),
    "anchors.learned": t("Updated memory"),
    "anchors.stale": t("Marked events as stale"),
    "model.unreadable": t("Began to refit an old or damaged model"),
    "anchor.deleted": t("Deleted an event"),
    "key.created": t("Created a key"),
    "key.revoked": t("Revoked a key"),
    "tenant.created": t("Created the workspace"),
    "tenant.changed": t("Changed the workspace"),
  };
  return texts[kind] ?? kind;
}

export function Audit({ keys = [], contexts }) {
  const [context, setContext] = useState(null);
  const [cursors, setCursors] = useState([]);
  const [opened, open] = useState(null);
  const query = edited({ context, cursor: cursors.at(-1), order: "newest", limit: PAGE });
  const page = useLoaded(() => api.get("audit", query), [query, keys.length]);
  const others = { system: t("The service"), operator: t("The operator") };
  const columns = [
    [t("When"), ({ at }) => clock(at), "whole"],
    [t("Who"), ({ key_id }) => keys.find(({ id }) => id === key_id)?.name ?? others[key_id] ?? key_id, "whole"],
    [t("What"), (entry) => html`<button class="quiet" onClick=${() => open(entry)}>${kindText(entry.kind)}</button>`],
    [t("Context"), (entry) => entry.context, "whole"],
    [t("Cost"), ({ charged }) => amount(charged || null), "number"],
  ];
  function filter(name) {
    setContext(name);
    setCursors([]);
  }
  const options = [[null, t("All contexts")], ...contexts.map(({ name }) => name)];
  return html`<${Card} title=${t("Audit trail")} tools=${html`<div><${Select} label=${t("Context")} options=${options} value=${context} onPick=${filter} /></div>`}>
    <${Loaded} state=${page}>
      ${({ items, next_cursor }) =>
        html`<${Table} label=${t("Audit trail")} columns=${columns} rows=${items} />
          <div class="row end">
            <button disabled=${!cursors.length} onClick=${() => setCursors(cursors.slice(0, -1))}>${t("Newer")}</button>
            <button disabled=${!next_cursor} onClick=${() => setCursors([...new Set([...cursors, next_cursor])])}>${t("Older")}</button>
          </div>`}
    <//>
    ${opened &&
    html`<${Dialog} title=${kindText(opened.kind)} onClose=${() => open(null)}>
      ${opened.erased && html`<p class="notice caution">${t("Its contents have been erased.")}</p>`}
      <textarea class="code" readonly rows="18" aria-label=${t("Audit trail")} value=${JSON.stringify(opened, null, 2)} />
    <//>`}
  <//>`;
}
