// The graph's links into each learned outcome, and how many earlier steps each reaches.

import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { learnedOutcomes, named, parentsOf } from "../../lib/spec.js";
import { edited, listOf, toggled } from "../../lib/values.js";
import { Check, NumberInput } from "../../parts/inputs.js";
import { withVariable } from "./roles.js";

function Into({ outcome, spec, onSpec }) {
  const parents = parentsOf(spec, outcome);
  const { lags } = spec.variables[outcome];
  const set = (changes) => onSpec(withVariable(spec, outcome, changes));
  const lagOf = (name) =>
    spec.time && !listOf(spec.entity).includes(name) &&
    html`<${NumberInput} min="0" step="1" aria-label=${t("Earlier steps of {name} that act on {outcome}", { name, outcome })} placeholder=${t("Automatic")} value=${lags?.[name]} onNumber=${(steps) => set({ lags: edited(lags, { [name]: steps }) })} />`;
  // A lag is a link too, so it goes with the link.
  const toggle = (name, on) => set({ parents: toggled(parents, name), lags: on ? lags : edited(lags, { [name]: null }) });
  const candidates = new Set([...named(spec, "lever", "condition", "outcome"), ...listOf(spec.entity), ...parents]);
  const row = (name) =>
    html`<li key=${name} class="link">
      ${name === outcome
        ? html`<span class="hint">${t("Its own past")}</span>`
        : html`<${Check} aria-label=${t("{name} acts on {outcome}", { name, outcome })} checked=${parents.includes(name)} onCheck=${(on) => toggle(name, on)}>${name}<//>`}
      ${(name === outcome || parents.includes(name) || lags?.[name] !== undefined) && lagOf(name)}
    </li>`;
  return html`<details>
    <summary>${t("Links into {outcome}", { outcome })}</summary>
    ${spec.time && html`<p class="hint link"><span /><span>${t("Earlier steps")}</span></p>`}
    <ul class="links">${[...candidates].filter((name) => name !== outcome).map(row)}${spec.time && row(outcome)}</ul>
  </details>`;
}

export const Links = ({ spec, onSpec }) => html`<div>${learnedOutcomes(spec).map((outcome) => html`<${Into} key=${outcome} ...${{ outcome, spec, onSpec }} />`)}</div>`;
