// What memory has learned or doubts, and the lights for the model and the memory.

import { amount, signed } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";

const SHOWN = 5;
const SEVERITY = ["red", "amber", "green"];

export function Digest({ digest }) {
  const event = ({ name, detail }) => html`<li><strong>${name}</strong><p class="hint">${detail}</p></li>`;
  const lesson = ({ type, outcome, effect, episodes }) =>
    html`<li>
      <strong>${type}</strong>
      <p class="hint">${t("Moves {outcome} by about {effect}. Times seen: {episodes}.", { outcome, episodes, effect: signed(effect) })}</p>
    </li>`;
  const sections = [
    [t("In doubt"), digest.in_doubt.map(event)],
    [t("Newly learned"), digest.learned.map(event)],
    [t("Lessons"), digest.lessons.map(lesson)],
    [t("Fading"), digest.fading.map(event)],
  ].filter(([, items]) => items.length);
  if (!sections.length) return html`<p class="hint">${t("There is nothing to review.")}</p>`;
  return html`<div>
    ${sections.map(
      ([title, items], index) =>
        html`<details open=${index === 0 && items.length <= SHOWN}>
          <summary>${title} (${amount(items.length)})</summary>
          <ul class="list">${items}</ul>
        </details>`,
    )}
  </div>`;
}

function titleOf(check) {
  const titles = {
    held_out_error: t("Accuracy on unseen rows: {outcome}", check),
    choices: t("What the fit decided: {outcome}", check),
    placebo: t("Test with a made-up lever: {outcome}", check),
    sensitivity: t("Robustness: {lever} → {outcome}", check),
    missing_values: t("Empty cells: {variable}", check),
    gaps: t("Gaps in time"),
    unequal_lengths: t("Histories of unequal length"),
    drift: t("Drift: {field}", check),
    freshness: t("Freshness"),
    coverage: t("Coverage"),
    consistency: t("Consistency"),
    utility: t("Usefulness"),
    conflict_rate: t("Conflicts"),
    stale_share: t("Stale events"),
  };
  return titles[check.check] ?? check.check;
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
              <p class="hint">${check.detail}</p>
            </div>
          </li>`,
      )}
    </ul>
  </details>`;
}

export function Health({ health: { checks, memory } }) {
  const indicators = Object.entries(memory.indicators).map(([check, indicator]) => ({ check, ...indicator }));
  const drifts = memory.drift.map((drift) => ({ check: "drift", status: "amber", ...drift }));
  return html`<div>
    <${Lights} title=${t("Model")} checks=${[...checks, ...drifts]} />
    <${Lights} title=${t("Memory")} checks=${indicators} />
  </div>`;
}
