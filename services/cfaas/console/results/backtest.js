// A backtest: forecasts from past origins, beside what happened.

import { useCurrent } from "../lib/current.js";
import { nameAmong } from "../lib/events.js";
import { amount, moment, share, span } from "../lib/format.js";
import { html } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { Chart, COLOURS, labelAxis, line, valueAxis } from "../parts/chart.js";
import { Card, Figure } from "../parts/controls.js";
import { numberColumn, rangeColumn, TableCard, textColumn } from "../parts/table.js";
import { Lead } from "./verdict.js";

const compared = () => [
  numberColumn(t("What happened"), ({ actual }) => actual),
  numberColumn(t("Forecast"), ({ forecast }) => forecast),
  numberColumn(t("Naive forecast"), ({ naive }) => naive),
];

export const tables = (reply, events) => [
  {
    label: t("Answer"),
    rows: [reply],
    columns: [
      numberColumn(t("Error of a step"), ({ error }) => error),
      numberColumn(t("Naive forecast's error"), ({ naive_error }) => naive_error),
      numberColumn(t("Ranges that held"), ({ coverage }) => coverage),
    ],
  },
  { label: t("Each step"), rows: reply.origins.flatMap(({ steps }) => steps), columns: [textColumn(t("Time"), ({ time }) => moment(time)), ...compared()] },
  {
    label: t("Each forecast"),
    rows: reply.origins,
    columns: [textColumn(t("Made on"), ({ origin }) => moment(origin), "whole"), ...compared().toSpliced(2, 0, rangeColumn(({ interval }) => interval, span))],
  },
  {
    label: t("Events that mattered"),
    rows: reply.mattered,
    columns: [textColumn(t("Name"), ({ id, name }) => nameAmong(events, id, name)), numberColumn(t("Share of the error saved"), ({ saved }) => saved, share)],
  },
];

export function View({ reply }) {
  const { error, naive_error, unit } = reply;
  const [, { rows: steps }, ...shown] = tables(reply, useCurrent().events);
  const of = (field) => steps.map((step) => step[field]);
  const title = t("Forecasts beside what happened");
  const datasets = [
    line(t("What happened"), of("actual"), COLOURS.plain),
    line(t("Forecast"), of("forecast"), COLOURS.accent),
    line(t("Naive forecast"), of("naive"), COLOURS.warm, { borderDash: [5, 5], borderWidth: 1.5 }),
  ];
  const beats = error < naive_error;
  const badge = html`<span class="badge ${beats ? "green" : "amber"}">${beats ? t("Better than naive") : t("No better than naive")}</span>`;
  return html`<${Lead} reply=${reply} badge=${badge}>
      <dl class="figures">
        <${Figure} label=${t("Error of a step")} note=${unit}>${amount(error)}<//>
        <${Figure} label=${t("Naive forecast's error")} note=${unit}>${amount(naive_error)}<//>
        <${Figure} label=${t("Ranges that held")} note=${t("of {count}", { count: reply.origins.length })}>${share(reply.coverage)}<//>
      </dl>
    <//>
    <${Card} title=${title} hint=${t("The naive forecast repeats the last season.")}>
      <${Chart} label=${title} labels=${of("time").map(moment)} datasets=${datasets} scales=${{ x: labelAxis(), y: valueAxis(unit) }} />
    <//>
    ${shown.map((table) => html`<${TableCard} table=${table} />`)}`;
}
