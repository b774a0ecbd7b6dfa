// Controls beside what they produce. Figures that the controls have left behind are always marked.

import { link } from "../lib/address.js";
import { useCurrent } from "../lib/current.js";
import { submitting } from "../lib/hooks.js";
import { html } from "../lib/html.js";
import { language, t } from "../lib/i18n.js";
import { changesOf } from "../lib/phrases.js";
import { useRun } from "../lib/replies.js";
import { essence } from "../lib/requests.js";
import { Card } from "../parts/controls.js";
import { Scope } from "../parts/scope.js";
import { Empty, Failure, Loading, Notice, Updating } from "../parts/states.js";
import { Understood } from "../parts/understood.js";
import { Receipt } from "../results/receipt.js";
import { Result } from "../results/result.js";

/** For a screen that this context cannot serve, until its model is changed. */
export const Unsuited = ({ icon, title, children }) =>
  html`<${Card}>
    <${Empty} ...${{ icon, title }}><p>${children}</p><a class="button" href=${link("model", { context: useCurrent().context })}>${t("Open the model")}</a><//>
  <//>`;

export const NoLevers = () =>
  html`<${Unsuited} icon="decide" title=${t("There is nothing to decide yet")}>${t("Mark a column as one that you control.")}<//>`;

export const ScopeCard = ({ children, ...rest }) => html`<${Card} title=${t("What to measure")}><${Scope} ...${rest} />${children}<//>`;

/** Buttons that turn a refused request into one that may pass. */
function Mends({ error, request, edit }) {
  const cleared = Object.fromEntries(Object.keys(request).map((field) => [field, null]));
  const held = Object.entries(request.intervention ?? {}).map(([name, changes]) => [name, changesOf(changes).map((change) => ({ ...change, clip: true }))]);
  return html`${error.narrower && html`<button type="button" onClick=${() => edit({ ...cleared, ...essence(error.narrower) })}>${t("Ask a narrower question")}</button>`}
    ${error.message.includes("clip: true") && html`<button type="button" onClick=${() => edit({ intervention: Object.fromEntries(held) })}>${t("Hold it to its limits")}</button>`}`;
}

const Working = () => html`<${Card} class="card lead"><${Loading}>${t("Working it out…")}<//><//>`;

/** A result that follows its controls. `idle` stands in for it while nothing is asked. */
export const LiveBench = ({ kind, request, edit, reply, idle, above, tools, view, children }) =>
  html`<div class="bench live">
    <div class="stack controls">${children}</div>
    <div class="stack results" aria-busy=${!idle && reply.busy}>
      ${above}
      ${idle ||
      html`<${Understood} ...${{ request, edit }} />
        <${Failure} error=${reply.error} retry=${reply.reload}><${Mends} error=${reply.error} ...${{ request, edit }} /><//>
        ${reply.busy && (reply.value ? html`<${Updating} />` : html`<${Working} />`)}
        ${reply.value && html`<${Result} kind=${kind} reply=${reply.value} ...${view} /><${Receipt} kind=${kind} reply=${reply.value}>${tools}<//>`}`}
    </div>
  </div>`;

/** A result that waits for the button `action`. `title` and `about` stand in for it until then. */
export function RunBench({ kind, request, edit, action, icon, title, about, ready = true, children }) {
  const { stored } = useCurrent();
  const { value, busy, error, outdated, run } = useRun(kind, request);
  const refitted = value && (value.model_version < stored.status.model_version || value.data_version < stored.status.answering_data_version);
  const stale = Boolean(value) && !busy && (outdated || refitted);
  // A stored reply keeps the language that it was asked in.
  const foreign = value?.understood && /[？。]$/.test(value.understood) !== (language === "zh");
  const again = html`<div class="row"><button disabled=${!ready} onClick=${run}>${t("Run it again")}</button></div>`;
  return html`<div class="bench">
    <form class="stack controls" onSubmit=${submitting(run)}>
      ${children}
      <div class="stack snug launch">
        <${Failure} error=${error}><${Mends} ...${{ error, request, edit }} /><//>
        <button class="primary" disabled=${!ready || (busy && !outdated)}>${action}</button>
      </div>
    </form>
    <div class="stack results ${stale ? "outdated" : ""}" aria-busy=${busy}>
      <${Understood} ...${{ request, edit }} />
      ${stale &&
      html`<${Notice} role="status" title=${t("Out of date")}>
        <p>${outdated ? t("The settings have changed since these figures were worked out.") : t("The model or its rows have changed since these figures were worked out.")}</p>
        ${again}
      <//>`}
      ${foreign && !stale && !busy && html`<div class="row spread"><p class="hint">${t("This was run in another language.")}</p>${again}</div>`}
      ${busy && html`<${Working} />`}
      ${value && !busy && html`<${Result} kind=${kind} reply=${value} /><${Receipt} kind=${kind} reply=${value} />`}
      ${!value && !busy && html`<${Card}><${Empty} ...${{ icon, title }}><p>${about}</p><//><//>`}
    </div>
  </div>`;
}
