// An optimization: the best settings, a budget's split, or a list with settings for each group.

import { useCurrent } from "../lib/current.js";
import { downloadCsv, linesOfTable } from "../lib/exports.js";
import { amount, interval, percent, signed, span } from "../lib/format.js";
import { html } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { groupText, settingText } from "../lib/phrases.js";
import { essence, linkToResult } from "../lib/requests.js";
import { band, Chart, COLOURS, line, valueAxis } from "../parts/chart.js";
import { Card, Figure } from "../parts/controls.js";
import { Notice } from "../parts/states.js";
import { barColumn, numberColumn, rangeColumn, TableCard, textColumn } from "../parts/table.js";
import { answerTables } from "./answer-tables.js";
import { Figures, Lead, Verdict, warningsOf } from "./verdict.js";

const told = ({ interpreted: { vary }, bounds }, lever, value) => (vary === "total" ? amount(value) : settingText(vary, value, bounds[lever]));
const growth = (before, after) => (typeof after === "number" && before ? (100 * (after - before)) / Math.abs(before) : null);

function channelsTable({ channels }) {
  const columns = [
    textColumn(t("Lever"), ({ lever }) => lever),
    numberColumn(t("Without the plan"), ({ before }) => before),
    numberColumn(t("With the plan"), ({ after }) => after),
    barColumn(channels, ({ before, after }) => after - before),
    numberColumn("%", ({ before, after }) => growth(before, after), percent),
    numberColumn(t("Marginal ROI"), ({ marginal_roi }) => marginal_roi),
    rangeColumn(({ marginal_roi_interval }) => marginal_roi_interval, span),
  ];
  return { label: t("The budget's split"), columns, rows: channels };
}

function planTable(reply) {
  const { plan, interpreted } = reply;
  const ofLever = (lever) => [
    numberColumn(t("{lever} now", { lever }), ({ before }) => before[lever], (value) => told(reply, lever, value)),
    numberColumn(t("{lever} planned", { lever }), ({ settings }) => settings[lever], (value) => told(reply, lever, value)),
    ...(["set", "total"].includes(interpreted.vary) ? [numberColumn("%", ({ before, settings }) => growth(before[lever], settings[lever]), percent)] : []),
  ];
  const keys = Object.keys(plan[0]?.key ?? {});
  const columns = [
    [keys.join(" · "), groupText, "", keys.map((name) => [name, ({ key }) => key[name]])],
    ...Object.keys(plan[0]?.settings ?? {}).flatMap(ofLever),
    textColumn(t("At the edge of its range"), ({ at_limit }) => at_limit.join(", ")),
  ];
  return { label: t("The list"), columns, rows: plan };
}

export const tables = (reply) => [
  { label: t("The best settings"), rows: Object.entries(reply.settings ?? {}), columns: [textColumn(t("Lever"), ([lever]) => lever), numberColumn(t("Setting"), ([, value]) => value)] },
  ...(reply.answer ? [answerTables(reply.answer).whole] : []),
  { label: t("Gain"), rows: reply.gain ? [reply.gain] : [], columns: [rangeColumn((gain) => gain.interval)] },
  channelsTable(reply),
  planTable(reply),
  {
    label: t("What other budgets would bring"),
    rows: reply.curve,
    columns: [
      numberColumn(t("Budget"), ({ budget }) => budget),
      numberColumn(t("Spend"), ({ spend }) => spend),
      numberColumn(t("Difference"), ({ delta }) => delta),
      rangeColumn((point) => point.interval),
    ],
  },
];

function BudgetCurve({ curve, answer }) {
  const title = t("What other budgets would bring");
  const datasets = [
    line(t("Difference"), curve.map(({ delta }) => delta), COLOURS.accent, { pointRadius: 3 }),
    ...band(t("Likely range (95%)"), curve.map((point) => point.interval), COLOURS.accent),
  ];
  const scales = { x: { ...valueAxis(t("Budget")), type: "linear", grid: { display: false } }, y: valueAxis(answer?.outcome) };
  return html`<${Card} title=${title}><${Chart} label=${title} labels=${curve.map(({ budget }) => budget)} ...${{ datasets, scales }} /><//>`;
}

export function View({ reply }) {
  const { context, catalog } = useCurrent();
  const { status, detail, settings, answer, gain, curve, interpreted } = reply;
  const titles = { optimal: t("The best settings"), infeasible: t("The goal is out of reach"), not_converged: t("The best found so far") };
  const setting = ([lever, value]) =>
    html`<${Figure} label=${lever} note=${interpreted.vary !== "scale" && catalog?.spec.variables[lever]?.unit}>${told(reply, lever, value)}<//>`;
  const plan = planTable(reply);
  const save = html`<button onClick=${() => downloadCsv([context, plan.label], linesOfTable(plan))}>${t("Download the list")}</button>`;
  return html`<${Lead} reply=${reply} badge=${html`<h2>${titles[status]}</h2>`} summary=${detail} warnings=${warningsOf(reply, answer).filter((one) => !detail.includes(one.detail))}>
      ${settings && html`<dl class="figures settings">${Object.entries(settings).map(setting)}</dl>`}
      ${gain && !gain.sure && html`<${Notice}>${t("The data cannot confirm that this beats what you do now.")}<//>`}
    <//>
    <${TableCard} table=${channelsTable(reply)} />
    <${TableCard} table=${plan} tools=${save} />
    ${answer &&
    html`<${Card} title=${t("What it would bring")} tools=${html`<${Verdict} answer=${answer} />`}>
      <${Figures} answer=${answer} />
      ${answer.afterwards && html`<p class="hint">${t("Carried past the period")}: ${signed(answer.afterwards.delta)}</p>`}
      ${gain && html`<p class="hint">${t("As the best of many settings that were tried, its whole gain lies in {range}.", { range: interval(gain.interval) })}</p>`}
      <p><a href=${linkToResult(context, "counterfactual", essence(answer.interpreted))}>${t("See the full answer")}</a></p>
    <//>`}
    ${curve.length > 1 && html`<${BudgetCurve} ...${{ curve, answer }} />`}`;
}
