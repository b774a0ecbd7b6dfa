// An exploration as a tornado chart: how far each lever can move the outcome, either way.

import { signed, withUnit } from "../lib/format.js";
import { html } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { levelText } from "../lib/phrases.js";
import { Chart, COLOURS, valueAxis } from "../parts/chart.js";
import { Message, Notice } from "../parts/states.js";
import { TableCard, textColumn } from "../parts/table.js";
import { deltaColumns } from "./answer-tables.js";
import { Lead, Verdict, verdictText, warningsOf } from "./verdict.js";

/** Each lever's best and worst trial. Those of one lever come best first. */
function extremes({ scenarios, interpreted: { goal } }) {
  const turn = { max: t("its peak"), min: t("its low point") }[goal];
  const pairs = [...Map.groupBy(scenarios, ({ lever }) => lever).values()].map((own) => {
    const values = own.map(({ value }) => value);
    const range = typeof values[0] === "number" ? [Math.min(...values), Math.max(...values)] : null;
    const told = (trial) => ({ ...trial, text: levelText(trial.value, range) });
    return [{ ...told(own[0]), turn: range && !range.includes(own[0].value) && turn }, told(own.at(-1))];
  });
  const merit = ([best]) => (goal.target === undefined ? best.delta * (goal === "min" ? -1 : 1) : -Math.abs(best.intervention - goal.target));
  return pairs.sort((one, other) => merit(other) - merit(one));
}

function trialsTable(label, rows) {
  const columns = [
    textColumn(t("Change"), ({ lever, text, turn }) => `${lever} = ${text}${turn ? ` (${turn})` : ""}`),
    [t("Verdict"), (trial) => html`<${Verdict} answer=${trial} />`, "", [[t("Verdict"), ({ verdict }) => verdictText(verdict)]]],
    ...deltaColumns(),
  ];
  return { label, columns, rows };
}

export function tables(reply) {
  const pairs = extremes(reply);
  return [trialsTable(t("Each lever at its best"), pairs.map(([best]) => best)), trialsTable(t("Each lever at its worst"), pairs.map(([, worst]) => worst))];
}

function Tornado({ pairs: ranked, title }) {
  const pairs = ranked.map((pair) => pair.toSorted((one, other) => one.delta - other.delta));
  const side = (index, label, backgroundColor, clamp) => ({
    label,
    backgroundColor,
    data: pairs.map((pair) => clamp(pair[index].delta, 0) || null),
    borderRadius: 4,
    maxBarThickness: 30,
  });
  const datasets = [side(0, t("Decrease"), COLOURS.warm, Math.min), side(1, t("Increase"), COLOURS.accent, Math.max)];
  function tooltip({ dataIndex, datasetIndex }) {
    const { text, delta, unit } = pairs[dataIndex][datasetIndex];
    return `${text}: ${withUnit(signed(delta), unit)}`;
  }
  const scales = { x: { ...valueAxis(pairs[0][0].unit), stacked: true }, y: { stacked: true, grid: { display: false } } };
  return html`<${Chart} type="bar" indexAxis="y" label=${title} height=${`${7 + 2.5 * pairs.length}rem`} labels=${pairs.map(([{ lever }]) => lever)} ...${{ datasets, scales, tooltip }} />`;
}

export function View({ reply }) {
  const pairs = extremes(reply);
  const title = t("How far each lever moves {outcome}", reply.interpreted);
  const refusals = [...Map.groupBy(reply.refused, ({ lever }) => lever)];
  return html`<${Lead} reply=${reply} summary=${title} warnings=${warningsOf(reply, ...pairs.map(([best]) => best))}>
      ${pairs.length > 0 && html`<${Tornado} ...${{ pairs, title }} />`}
      ${reply.skipped.length > 0 && html`<${Notice}>${t("Your plan's credits did not reach: {names}", { names: reply.skipped.join(", ") })}<//>`}
      ${refusals.map(([lever, own]) => html`<p class="hint">${t("Levels of {lever} left out: {count}.", { lever, count: own.length })} <${Message} text=${own[0].detail} /></p>`)}
    <//>
    ${tables(reply).map((table) => html`<${TableCard} table=${table} />`)}`;
}
