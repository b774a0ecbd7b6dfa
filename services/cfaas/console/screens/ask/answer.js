// A full answer: the verdict, its course over time, and what it is made of.

import { asCurl, downloadFigures } from "../../lib/exports.js";
import { amount, interval, moment, percent, share, signed } from "../../lib/format.js";
import { link } from "../../lib/hooks.js";
import { html, useState } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { essence, groupText } from "../../lib/questions.js";
import { band, Chart, COLOURS, labelAxis, line, valueAxis } from "../../parts/chart.js";
import { Card, CopyButton, Segments, Table } from "../../parts/controls.js";
import { baselineName, changesNothing, Headline } from "../../parts/verdict.js";
import { Citations } from "./citations.js";

function courses(answer, view) {
  const of = (read) => answer.series.map(read);
  const range = t("Likely range (95%)");
  const baseline = (colour) => line(baselineName(answer), of((step) => step.baseline), colour);
  if (changesNothing(answer)) return [baseline(COLOURS.accent), ...band(range, of((step) => step.baseline_interval), COLOURS.accent)];
  if (view === "delta") return [line(t("Difference"), of((step) => step.delta), COLOURS.accent), ...band(range, of((step) => step.interval), COLOURS.accent)];
  return [
    { ...baseline(COLOURS.plain), borderWidth: 1.5 },
    line(t("What if"), of((step) => step.intervention), COLOURS.accent),
    ...band(range, of((step) => step.interval?.map((end) => step.baseline + end)), COLOURS.accent),
  ];
}

function Course({ answer }) {
  const [view, setView] = useState("both");
  const title = t("{outcome} over time", answer);
  const views = [["both", t("Side by side")], ["delta", t("Difference")]];
  const tools = !changesNothing(answer) && html`<${Segments} label=${t("View")} options=${views} value=${view} onPick=${setView} />`;
  const y = { ...valueAxis(answer.unit), beginAtZero: view === "delta" && !changesNothing(answer) };
  return html`<${Card} title=${title} tools=${tools}>
    <${Chart} key=${changesNothing(answer) || view} label=${title} labels=${answer.series.map(({ time }) => moment(time))} datasets=${courses(answer, view)} scales=${{ x: labelAxis(), y }} />
  <//>`;
}

/** A bar for each of `values`, all on one scale that holds zero. */
function barsFor(values) {
  const [low, high] = [Math.min(0, ...values), Math.max(0, ...values)];
  const part = (size) => `${(100 * size) / (high - low || 1)}%`;
  return (value) =>
    html`<span class="bar ${value < 0 ? "down" : ""}" style=${{ marginLeft: part(Math.min(value, 0) - low), width: part(Math.abs(value)) }} />`;
}

function Shares({ shares }) {
  const bar = barsFor(shares.map(({ delta }) => delta));
  const columns = [
    [t("Change"), ({ variable }) => variable],
    [t("Size"), ({ delta }) => bar(delta), "bars"],
    [t("Difference"), ({ delta }) => signed(delta), "number"],
    [t("Share"), (part) => share(part.share), "number"],
  ];
  const title = t("Each change's share");
  return html`<${Card} title=${title}><${Table} label=${title} columns=${columns} rows=${shares} /><//>`;
}

function Groups({ answer }) {
  const bar = barsFor(answer.groups.map(({ delta }) => delta));
  const changes = [
    [t("What if"), ({ intervention }) => amount(intervention), "number"],
    [t("Size"), ({ delta }) => bar(delta), "bars"],
    [t("Difference"), ({ delta }) => signed(delta), "number"],
    ["%", ({ delta_pct }) => percent(delta_pct), "number"],
    [t("Likely range (95%)"), (group) => interval(group.interval), "number"],
  ];
  const columns = [
    [Object.keys(answer.groups[0].key).join(" · "), groupText, "whole"],
    [baselineName(answer), ({ baseline }) => amount(baseline), "number"],
    ...(changesNothing(answer) ? [] : changes),
  ];
  return html`<${Card} title=${t("Breakdown")}><${Table} label=${t("Breakdown")} columns=${columns} rows=${answer.groups} /><//>`;
}

function Receipt({ answer, context }) {
  const { interpreted, credits, groups, series } = answer;
  const question = essence(interpreted);
  const methods = { jacobian: t("Fast estimate"), exact: t("Full simulation"), direction: t("Direction only") };
  const facts = [
    t("Cost {charged} credits, {remaining} left", { charged: amount(credits.charged), remaining: amount(credits.remaining) }),
    t("{count} rows", { count: amount(answer.rows) }),
    methods[answer.method],
  ];
  const download = () =>
    downloadFigures(answer.id, [
      ["all", answer.outcome, answer],
      ...groups.map((group) => ["group", groupText(group), group]),
      ...(series ?? []).map((step) => ["step", step.time, step]),
    ]);
  return html`<div class="row spread">
    <div class="row">
      <a class="button" href=${link("decide", context, question)}>${t("Compare")}</a>
      <${CopyButton} text=${new URL(link("ask", context, question), location).href}>${t("Copy link")}<//>
      <${CopyButton} text=${JSON.stringify(answer, null, 2)}>${t("Copy JSON")}<//>
      <${CopyButton} text=${asCurl({ business_context: context, ...question })}>${t("Copy curl")}<//>
      <button onClick=${download}>${t("Download CSV")}</button>
    </div>
    <p class="hint">${facts.join(" · ")}</p>
  </div>`;
}

export const Answer = ({ answer, context, mayEdit }) =>
  html`<${Card} class="card lead" aria-label=${t("Answer")}><${Headline} answer=${answer} /><//>
    ${answer.series?.length > 1 && html`<${Course} answer=${answer} />`}
    ${answer.shares?.length > 1 && html`<${Shares} shares=${answer.shares} />`}
    ${answer.groups.length > 0 && html`<${Groups} answer=${answer} />`}
    ${answer.anchors.length > 0 && html`<${Citations} ...${{ answer, context, mayEdit }} />`}
    <${Receipt} ...${{ answer, context }} />`;
