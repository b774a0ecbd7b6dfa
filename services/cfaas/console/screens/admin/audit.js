// The audit trail, newest first, a page at a time. The address has the search, the pages and the open entry.

import { amend, useAddress } from "../../lib/address.js";
import { api } from "../../lib/api.js";
import { useCurrent } from "../../lib/current.js";
import { download } from "../../lib/exports.js";
import { amount, clock } from "../../lib/format.js";
import { useAction, useLoaded } from "../../lib/hooks.js";
import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { edited } from "../../lib/values.js";
import { Card } from "../../parts/controls.js";
import { Field, Input, Select } from "../../parts/inputs.js";
import { Failure, Loaded, Updating } from "../../parts/states.js";
import { Table } from "../../parts/table.js";
import { AuditEntry, kindText, kindTexts, whoOf } from "./audit-entry.js";

const PAGE = 15;

/** The days of a search are the reader's own. */
const queryOf = ({ since, until, ...rest }) =>
  edited(rest, { since: since && new Date(`${since}T00:00`).toISOString(), until: until && new Date(`${until}T23:59:59.999`).toISOString() });

function Search({ find, people }) {
  const { contexts } = useCurrent();
  const set = (field) => (value) => amend({ find: edited(find, { [field]: value }), pages: null });
  const choice = (field, label, options) => html`<${Field} label=${label}><${Select} options=${[[null, t("All")], ...options]} value=${find[field]} onPick=${set(field)} /><//>`;
  const day = (field, label) => html`<${Field} label=${label}><${Input} type="date" max="9999-12-31" value=${find[field]} onText=${(text) => text.startsWith("0") || set(field)(text)} /><//>`;
  return html`<div class="inline" role="search">
    <${Field} label=${t("Who")}>
      <${Input} type="search" list="people" placeholder=${t("A whole name")} value=${find.person} onText=${(text) => set("person")(text.trim())} />
      <datalist id="people">${people.map((name) => html`<option value=${name} />`)}</datalist>
    <//>
    ${choice("kind", t("What"), Object.entries(kindTexts()))}
    ${choice("context", t("Context"), contexts.value.map(({ name }) => name))}
    ${day("since", t("From"))}${day("until", t("To"))}
  </div>`;
}

export function Audit({ keys = [], people = [] }) {
  const { find = {}, pages = [], entry } = useAddress();
  const query = queryOf(find);
  const page = useLoaded(() => api.get("audit", { ...query, cursor: pages.at(-1), limit: PAGE }), [query, pages, keys.length]);
  const exporting = useAction();
  const save = () => exporting.run(async () => download([t("Audit trail")], "csv", await api.file("GET", "audit", { query, headers: { Accept: "text/csv" } })));
  const columns = [
    [t("When"), ({ at }) => clock(at), "whole"],
    [t("Who"), whoOf],
    [t("What"), ({ id, kind }) => html`<button class="quiet" onClick=${() => amend({ entry: id })}>${kindText(kind)}</button>`],
    [t("Question"), ({ question }) => question, "long"],
    [t("Context"), ({ context }) => context],
    [t("Cost"), ({ charged }) => amount(charged || null), "number"],
  ];
  const opened = page.value?.items.find(({ id }) => id === entry);
  const tools = html`<button disabled=${exporting.busy} onClick=${save}>${t("Download CSV")}</button>`;
  return html`<${Card} title=${t("Audit trail")} tools=${tools} aria-label=${t("Audit trail")} aria-busy=${page.busy}>
    <${Failure} error=${exporting.error} />
    <${Search} find=${find} people=${[...new Set([...keys, ...people].map(({ name }) => name))]} />
    ${page.busy && page.value && html`<${Updating} />`}
    <${Loaded} state=${page}>
      ${({ items, next_cursor }) =>
        html`${items.length ? html`<${Table} label=${t("Audit trail")} columns=${columns} rows=${items} />` : html`<p class="hint">${t("Nothing matches.")}</p>`}
          <div class="row end">
            <button disabled=${page.busy || !pages.length} onClick=${() => amend({ pages: pages.slice(0, -1) })}>${t("Newer")}</button>
            <button disabled=${page.busy || !next_cursor} onClick=${() => amend({ pages: [...pages, next_cursor] })}>${t("Older")}</button>
          </div>`}
    <//>
    ${opened && html`<${AuditEntry} entry=${opened} onClose=${() => amend({ entry: null })} />`}
  <//>`;
}
