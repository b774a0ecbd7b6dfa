// The lights for a model and its memory, and the warnings of drift.

import { api, inContext } from "../../lib/api.js";
import { useCurrent } from "../../lib/current.js";
import { useLoaded } from "../../lib/hooks.js";
import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { Card } from "../../parts/controls.js";
import { Loaded, Message } from "../../parts/states.js";
import { Warnings } from "../../results/verdict.js";

const SEVERITY = ["red", "amber", "green"];

function titleOf(check) {
  const titles = {
    held_out_error: t("Accuracy on unseen rows: {outcome}", check),
    choices: t("What the fit decided: {outcome}", check),
    placebo: t("Test with a made-up lever: {outcome}", check),
    sensitivity: t("Robustness: {lever} → {outcome}", check),
    independence: t("Links that the spec leaves out: {outcome}", check),
    marginal_effect: t("Effect of one more unit: {lever} → {outcome}", check),
    effect_varies: t("Whether the effect differs by row: {lever} → {outcome}", check),
    direction: t("Known direction"),
    experiment: t("Trials"),
    instrument: t("Instruments"),
    spillover: t("Spillover"),
    missing_values: t("Empty cells: {variable}", check),
    gaps: t("Gaps in time"),
    unequal_lengths: t("Histories of unequal length"),
    forecast_error: t("What memory adds to forecasts"),
    freshness: t("Freshness"),
    coverage: t("Coverage"),
    consistency: t("Consistency"),
    utility: t("Usefulness"),
    conflict_rate: t("Conflicts"),
    stale_share: t("Stale events"),
  };
  return titles[check.check] ?? t("Another check");
}

function Lights({ title, checks }) {
  const words = { green: t("Good"), amber: t("Worth a look"), red: t("Needs attention") };
  const sorted = checks.toSorted((one, other) => SEVERITY.indexOf(one.status) - SEVERITY.indexOf(other.status));
  const worst = sorted[0]?.status ?? "green";
  return html`<details open=${worst === "red"}>
    <summary>${title} <span class="badge ${worst}">${words[worst]}</span></summary>
    <ul class="list">
      ${sorted.map(
        (check) =>
          html`<li class="light ${check.status}">
            <div>
              <strong>${titleOf(check)}</strong><span class="unseen">${words[check.status]}</span>
              <p class="hint"><${Message} text=${check.detail} /></p>
            </div>
          </li>`,
      )}
    </ul>
  </details>`;
}

function Checks({ health: { checks, memory } }) {
  const indicators = Object.entries(memory.indicators).map(([check, indicator]) => ({ check, ...indicator }));
  return html`<${Warnings} warnings=${memory.drift.map(({ detail }) => ({ code: "drift", detail }))} />
    <div>
      <${Lights} title=${t("Model")} checks=${checks} />
      <${Lights} title=${t("Memory")} checks=${indicators} />
    </div>`;
}

export function Health() {
  const { context, stored } = useCurrent();
  const health = useLoaded(() => api.get(inContext(context, "health")), [stored.status]);
  return html`<${Card} title=${t("Health")}><${Loaded} state=${health}>${(value) => html`<${Checks} health=${value} />`}<//><//>`;
}
