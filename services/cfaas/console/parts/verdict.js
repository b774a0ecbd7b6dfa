// The heart of an answer: its verdict, figures and warnings, in plain words.

import { amount, interval, percent, signed } from "../lib/format.js";
import { html } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { Figure } from "./controls.js";
import { Icon } from "./icon.js";

export function Verdict({ answer: { verdict } }) {
  const words = {
    increase: t("Increase"),
    decrease: t("Decrease"),
    no_effect: t("No real effect"),
    cannot_tell: t("Cannot tell"),
  };
  return html`<span class="badge ${verdict}"><${Icon} name=${verdict} />${words[verdict]}</span>`;
}

function warningTitle(code) {
  const titles = {
    extrapolation: t("Outside what your data has seen"),
    poor_overlap: t("Few comparable cases"),
    clipped: t("Held to its limits"),
    scope_narrowed: t("Only part of the data was used"),
    degraded: t("A quick, partial answer"),
    drift: t("Recent data looks different"),
    effect_continues: t("The effect lasts beyond this period"),
    few_controls: t("Little to compare with"),
    role_in_doubt: t("It depends on what a column is"),
    missing_values: t("Some cells are empty"),
    no_path: t("Nothing links this change to the outcome"),
  };
  return titles[code] ?? t("Take care");
}

export const Warnings = ({ answer }) =>
  answer.warnings.map(
    ({ code, detail }) =>
      html`<div class="notice caution">
        <${Icon} name="warning" />
        <div><strong>${warningTitle(code)}</strong><p>${detail}</p></div>
      </div>`,
  );

export function baselineName({ interpreted: { versus, horizon } }) {
  if (versus) return t("Compared with");
  return horizon ? t("Forecast") : t("What happened");
}

export const changesNothing = ({ interpreted: { intervention, versus, without } }) =>
  !Object.keys({ ...intervention, ...versus, ...without }).length;

export function Figures({ answer }) {
  const { unit, baseline_interval: range } = answer;
  const baseline = html`<${Figure} label=${baselineName(answer)} note=${unit}>${amount(answer.baseline)}<//>`;
  if (changesNothing(answer))
    return html`<dl class="figures">
      ${baseline}
      ${range && html`<${Figure} label=${t("Likely range (95%)")} note=${unit}>${range.map(amount).join(" … ")}<//>`}
    </dl>`;
  return html`<dl class="figures">
    ${baseline}
    <${Figure} label=${t("What if")} note=${unit}>${amount(answer.intervention)}<//>
    <${Figure} label=${t("Difference")} note=${percent(answer.delta_pct)}>${signed(answer.delta)}<//>
    <${Figure} label=${t("Likely range (95%)")} note=${unit}><span class="range">${interval(answer.interval)}</span><//>
  </dl>`;
}

export const Headline = ({ answer }) =>
  html`<div class="headline" aria-live="polite">
      ${!changesNothing(answer) && html`<${Verdict} answer=${answer} />`}
      <p class="summary">${answer.summary}</p>
    </div>
    <${Figures} answer=${answer} />
    <${Warnings} answer=${answer} />`;
