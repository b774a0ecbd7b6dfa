// One saved scenario: its pinned and latest results, and what differs between them.

import { amend, go, link, linkHere, useAddress } from "../../lib/address.js";
import { api, inContext } from "../../lib/api.js";
import { useCurrent } from "../../lib/current.js";
import { clock } from "../../lib/format.js";
import { submitting, useAction, useLoaded } from "../../lib/hooks.js";
import { html, useState } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { essence, kindName, linkToResult } from "../../lib/requests.js";
import { Card, ConfirmButton, CopyButton, Dialog } from "../../parts/controls.js";
import { Check, Segments } from "../../parts/inputs.js";
import { Failure, Loaded, Loading, Message, Notice } from "../../parts/states.js";
import { Result } from "../../results/result.js";
import { ScenarioFields } from "../../results/save.js";
import { Reports } from "./reports.js";

export const Badges = ({ scenario: { kind, outdated, changes, watch } }) =>
  html`<span class="badge">${kindName(kind)}</span>
    ${outdated && html`<span class="badge amber">${t("Out of date")}</span>`}
    ${changes.length > 0 && html`<span class="badge accent">${t("Changed since it was pinned")}</span>`}
    ${watch && html`<span class="badge green">${t("Watched")}</span>`}`;

function Rename({ scenario, path, onDone, onClose }) {
  const saving = useAction();
  const save = ({ name, note = null }) => saving.run(() => api.patch(path, { name, note }).then(onDone).then(onClose));
  return html`<${Dialog} title=${t("Rename")} onClose=${onClose}>
    <form class="stack" onSubmit=${submitting(save)}>
      <${ScenarioFields} ...${scenario} />
      <${Failure} error=${saving.error} />
      <div class="row end"><button class="primary" disabled=${saving.busy}>${t("Save")}</button></div>
    </form>
  <//>`;
}

function Opened({ scenario, path, reload }) {
  const { context, catalog, mayEdit } = useCurrent();
  const { result = "latest" } = useAddress();
  const [renaming, setRenaming] = useState(false);
  const action = useAction();
  const { name, note, kind, pinned, latest, outdated, changes, notice, watch } = scenario;
  const act = (send) => action.run(() => send().then(reload));
  const run = (pin) => act(() => api.post(`${path}/run`, undefined, { query: { pin } }));
  const remove = () => action.run(() => api.delete(path).then(() => go(link("saved", { context }), { replace: true })));
  const shown = result === "pinned" ? pinned : latest;
  const differ = pinned && latest && pinned.result.id !== latest.result.id;
  const missed = shown?.result.period && catalog.timeline && shown.result.period.start <= catalog.timeline.last;
  return html`<${Card} title=${name} hint=${note} tools=${html`<div class="row"><${Badges} scenario=${scenario} /></div>`}>
      ${notice && html`<${Notice}>${notice}<//>`}
      ${outdated && !notice && html`<${Notice} role="status">${t("The model or its memory has changed since this was run. Run it again to see what differs.")}<//>`}
      <${Reports} scenarios=${shown ? [scenario] : []} result=${result}>
        <button class=${outdated ? "primary" : ""} disabled=${action.busy} onClick=${() => run()}>${t("Run it again")}</button>
        ${shown && html`<a class="button" href=${linkToResult(context, kind, essence(shown.result.interpreted), { answer: shown.result.id })}>${t("Open with its controls")}</a>`}
        ${missed && html`<a class="button" href=${link("why", { context, q: { answer: shown.result.id } })}>${t("Why did it miss?")}</a>`}
        <${CopyButton} text=${new URL(linkHere(), location).href}>${t("Copy link")}<//>
      <//>
      ${mayEdit &&
      html`<div class="row">
        <${Check} checked=${watch} onCheck=${(on) => act(() => api.patch(path, { watch: on }))}>${t("Alert me when its verdict changes. Each check is charged.")}<//>
        ${(differ || outdated || !pinned) && html`<button class="quiet" disabled=${action.busy} onClick=${() => run(true)}>${t("Run and pin")}</button>`}
        <button class="quiet" onClick=${() => setRenaming(true)}>${t("Rename")}</button>
        <${ConfirmButton} label=${t("Delete")} title=${t("Delete {name}?", { name })} detail=${t("Its answers stay in the audit trail.")} onConfirm=${remove} />
      </div>`}
      ${action.busy && html`<${Loading} />`}
      <${Failure} error=${action.error} />
      ${renaming && html`<${Rename} ...${{ scenario, path }} onDone=${reload} onClose=${() => setRenaming(false)} />`}
    <//>
    ${differ &&
    html`<${Card} title=${t("What has changed since it was pinned")}>
      ${changes.length ? html`<ul class="list">${changes.map(({ detail }) => html`<li><${Message} text=${detail} /></li>`)}</ul>` : html`<p class="hint">${t("Nothing that matters.")}</p>`}
    <//>`}
    ${shown &&
    html`<div class="row spread">
        ${differ && html`<${Segments} label=${t("View")} options=${[["latest", t("Latest result")], ["pinned", t("Pinned result")]]} value=${result} onPick=${(next) => amend({ result: next })} />`}
        <p class="hint">${clock(shown.at)} · ${t("Model version")} ${shown.model_version}</p>
      </div>
      <${Result} key=${shown.result.id} kind=${kind} reply=${shown.result} />`}`;
}

export function Scenario({ id }) {
  const { context } = useCurrent();
  const path = inContext(context, "scenarios", id);
  const state = useLoaded(() => api.get(path), []);
  return html`<p><a href=${link("saved", { context })}>← ${t("All scenarios")}</a></p>
    <${Loaded} state=${state}>${(scenario) => html`<${Opened} ...${{ scenario, path }} reload=${state.reload} />`}<//>`;
}
