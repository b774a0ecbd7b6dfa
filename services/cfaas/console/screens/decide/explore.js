// An exploration as a tornado chart: how far each lever can move the outcome, either way.

import { interval, percent, signed, withUnit } from "../../lib/format.js";
import { useLoaded } from "../../lib/hooks.js";
import { html, useState } from "../../lib/html.js";
import { language, t } from "../../lib/i18n.js";
import { ask, levelText } from "../../lib/questions.js";
import { Chart, COLOURS, valueAxis } from "../../parts/chart.js";
import { Card, Segments, Table } from "../../parts/controls.js";
import { Loaded } from "../../parts/states.js";
import { Verdict, Warnings } from "../../parts/verdict.js";

/** Each lever's two extreme trials, the widest pair first. */
function swings(trials) {
  const sorted = trials.toSorted((one, other) => one.delta - other.delta);
  const pairs = [...Map.groupBy(sorted, ({ lever }) => lever).values()].map((own) => [own[0], own.at(-1)]);
  const width = ([least, most]) => Math.max(most.delta, 0) - Math.min(least.delta, 0);
  return pairs.sort((one, other) => width(other) - width(one));
}

function Tornado({ trials, title }) {
  const pairs = swings(trials);
  const side = (index, label, backgroundColor, clamp) => ({
    label,
    backgroundColor,
    data: pairs.map((pair) => clamp(pair[index].delta, 0) || null),
    borderRadius: 4,
    maxBarThickness: 30,
  });
  const datasets = [side(0, t("Decrease"), COLOURS.warm, Math.min), side(1, t("Increase"), COLOURS.accent, Math.max)];
  function tooltip({ dataIndex, datasetIndex }) {
    const { value, delta, unit } = pairs[dataIndex][datasetIndex];
    return `${levelText(value)}: ${withUnit(signed(delta), unit)}`;
  }
  const scales = { x: { ...valueAxis(trials[0].unit), stacked: true }, y: { stacked: true, grid: { display: false } } };
  return html`<${Chart} type="bar" indexAxis="y" label=${title} height=${`${7 + 3 * pairs.length}rem`} labels=${pairs.map(([{ lever }]) => lever)} ...${{ datasets, scales, tooltip }} />`;
}

function Exploration({ reply, tools }) {
  const { scenarios, skipped, refused } = reply;
  const title = t("How far each lever moves {outcome}", reply.interpreted);
  const columns = [
    [t("Change"), ({ lever, value }) => `${lever} = ${levelText(value)}`, "whole"],
    [t("Verdict"), (trial) => html`<${Verdict} answer=${trial} />`],
    [t("Difference"), ({ delta }) => signed(delta), "number"],
    ["%", ({ delta_pct }) => percent(delta_pct), "number"],
    [t("Likely range (95%)"), (trial) => interval(trial.interval), "number"],
  ];
  return html`<${Card} title=${title} hint=${t("Each lever is tried alone, at levels that it has had before.")}>
      ${scenarios.length > 0 && html`<${Tornado} trials=${scenarios} title=${title} />`}
      <${Warnings} answer=${reply} />
      ${skipped.length > 0 && html`<p class="notice caution">${t("Your plan's credits did not reach: {names}", { names: skipped.join(", ") })}</p>`}
      ${refused.map(({ lever, value, detail }) => html`<p class="hint">${lever} = ${levelText(value)}: ${detail}</p>`)}
    <//>
    <${Card} title=${t("Best first")} tools=${tools}><${Table} label=${t("Best first")} columns=${columns} rows=${scenarios} /><//>`;
}

export function Explore({ context, scope }) {
  const [goal, setGoal] = useState("max");
  const reply = useLoaded(() => ask(context, { ...scope, goal }, "explorations"), [scope, goal, language]);
  const goals = [["max", t("Higher is better")], ["min", t("Lower is better")]];
  const tools = html`<${Segments} label=${t("Goal")} options=${goals} value=${goal} onPick=${setGoal} />`;
  return html`<${Loaded} state=${reply}>${(value) => html`<${Exploration} reply=${value} tools=${tools} />`}<//>`;
}
