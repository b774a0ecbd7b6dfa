// The heart of an answer: its verdict, figures and warnings, in plain words.

import { amount, interval, percent, signed, span } from "../lib/format.js";
import { html } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { changesNothing } from "../lib/requests.js";
import { Card, Figure } from "../parts/controls.js";
import { Icon } from "../parts/icon.js";
import { Message, Notice } from "../parts/states.js";

export function verdictText(verdict) {
  const words = {
    increase: t("Increase"),
    decrease: t("Decrease"),
    no_effect: t("No real effect"),
    cannot_tell: t("Cannot tell"),
  };
  return words[verdict];
}

export const Badge = ({ verdict }) => html`<span class="badge ${verdict}"><${Icon} name=${verdict} />${verdictText(verdict)}</span>`;

/** A question that changes nothing has none. */
export const Verdict = ({ answer }) => !changesNothing(answer) && html`<${Badge} verdict=${answer.verdict} />`;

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
    sustained_extrapolation: t("Held for longer than your data has seen"),
    weak_instrument: t("The instrument is weak"),
    spillover_unmodelled: t("Products may take sales from each other"),
    at_limit: t("At the edge of its range"),
    worse_than_baseline: t("Worse than today"),
    no_path: t("Nothing links this change to the outcome"),
  };
  return titles[code] ?? t("Take care");
}

/** Each warning of these replies, once. */
export const warningsOf = (...replies) => [...new Map(replies.flatMap((reply) => reply?.warnings ?? []).map((one) => [one.detail, one])).values()];

export const Warnings = ({ warnings }) =>
  [...Map.groupBy(warnings, ({ code }) => code)].map(
    ([code, alike]) => html`<${Notice} title=${warningTitle(code)}>${alike.map(({ detail }) => html`<p><${Message} text=${detail} /></p>`)}<//>`,
  );

export function baselineName({ interpreted: { versus, horizon } }) {
  if (versus) return t("Compared with");
  return horizon ? t("Forecast") : t("What happened");
}

export function Figures({ answer }) {
  const { unit, baseline_interval: range } = answer;
  const baseline = html`<${Figure} label=${baselineName(answer)} note=${unit}>${amount(answer.baseline)}<//>`;
  if (changesNothing(answer))
    return html`<dl class="figures">
      ${baseline}
      ${range && html`<${Figure} label=${t("Likely range (95%)")} note=${unit}><span class="range">${span(range)}</span><//>`}
    </dl>`;
  return html`<dl class="figures">
    ${baseline}
    <${Figure} label=${t("What if")} note=${unit}>${amount(answer.intervention)}<//>
    <${Figure} label=${t("Difference")} note=${percent(answer.delta_pct)}>${signed(answer.delta)}<//>
    <${Figure} label=${t("Likely range (95%)")} note=${unit}><span class="range">${interval(answer.interval)}</span><//>
  </dl>`;
}

/** A result's first card. It says back the request that made it. */
export const Lead = ({ reply, badge, summary = reply.summary, warnings = warningsOf(reply), children }) =>
  html`<${Card} class="card lead" aria-label=${t("Answer")}>
    <div class="headline" aria-live="polite">
      ${badge}
      ${summary && html`<p class="summary"><${Message} text=${summary} /></p>`}
      ${reply.understood && html`<p class="hint reading">${reply.understood}</p>`}
    </div>
    ${children}
    <${Warnings} warnings=${warnings} />
  <//>`;
