// An answer's charts: its course over time, its distribution, and who stays.

import { amend, useAddress } from "../lib/address.js";
import { amount, moment, share } from "../lib/format.js";
import { html } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { aggregateText } from "../lib/phrases.js";
import { changesNothing } from "../lib/requests.js";
import { band, Chart, COLOURS, labelAxis, line, valueAxis } from "../parts/chart.js";
import { Card } from "../parts/controls.js";
import { Segments } from "../parts/inputs.js";
import { baselineName } from "./verdict.js";

function beforeAndAfter(answer, before, after) {
  if (changesNothing(answer)) return [line(baselineName(answer), before, COLOURS.accent)];
  return [line(baselineName(answer), before, COLOURS.plain, { borderWidth: 1.5 }), line(t("What if"), after, COLOURS.accent)];
}

function courses(answer, differences) {
  const of = (read) => answer.series.map(read);
  const range = (ends) => (ends.some(Boolean) ? band(t("Likely range (95%)"), ends, COLOURS.accent) : []);
  if (differences) return [line(t("Difference"), of((step) => step.delta), COLOURS.accent), ...range(of((step) => step.interval))];
  const ends = of((step) => (changesNothing(answer) ? step.baseline_interval : step.interval?.map((end) => step.baseline + end)));
  return [...beforeAndAfter(answer, of((step) => step.baseline), of((step) => step.intervention)), ...range(ends)];
}

export function Course({ answer }) {
  const { plot = "both" } = useAddress();
  const title = t("{outcome} over time", answer);
  const views = [["both", t("Side by side")], ["delta", t("Difference")]];
  const differences = plot === "delta" && !changesNothing(answer);
  const tools = !changesNothing(answer) && html`<${Segments} label=${t("View")} options=${views} value=${plot} onPick=${(next) => amend({ plot: next })} />`;
  const y = { ...valueAxis([aggregateText(answer.interpreted.aggregate), answer.unit].filter(Boolean).join(", ")), beginAtZero: differences };
  return html`<${Card} title=${title} tools=${tools}>
    <${Chart} key=${changesNothing(answer) || plot} label=${title} labels=${answer.series.map(({ time }) => moment(time))} datasets=${courses(answer, differences)} scales=${{ x: labelAxis(), y }} />
  <//>`;
}

export function Distribution({ answer }) {
  const { outcome, levels, baseline, intervention } = answer.distribution;
  const points = (values) => values.map((y, at) => ({ x: 100 * levels[at], y }));
  const scales = { x: { ...valueAxis(t("Percentile")), type: "linear", min: 0, max: 100 }, y: valueAxis(outcome) };
  const tooltip = ({ dataset, raw }) => `${dataset.label}: ${amount(raw.y)}`;
  return html`<${Card} title=${t("How high it gets")} hint=${t("The level of {outcome} that each share of the rows stays under.", { outcome })}>
    <${Chart} label=${t("How high it gets")} datasets=${beforeAndAfter(answer, points(baseline), points(intervention))} ...${{ scales, tooltip }} />
  <//>`;
}

export function Survival({ answer }) {
  const of = (field) => answer.survival.map((point) => point[field]);
  const scales = { x: labelAxis(t("Steps")), y: { ...valueAxis(), min: 0, max: 1, ticks: { callback: share, maxTicksLimit: 6 } } };
  const tooltip = ({ dataset, raw }) => `${dataset.label}: ${share(raw)}`;
  return html`<${Card} title=${t("Who stays")} hint=${t("The share that is still there after each step.")}>
    <${Chart} label=${t("Who stays")} labels=${of("step").map(amount)} datasets=${beforeAndAfter(answer, of("baseline"), of("intervention"))} ...${{ scales, tooltip }} />
  <//>`;
}
