// An explanation: a gap, its causes, and the rows that carry it.

import { link } from "../lib/address.js";
import { useCurrent } from "../lib/current.js";
import { amount, interval, share, signed } from "../lib/format.js";
import { html } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { scopeText } from "../lib/phrases.js";
import { Card, Figure } from "../parts/controls.js";
import { barColumn, numberColumn, rangeColumn, TableCard, textColumn } from "../parts/table.js";
import { Lead } from "./verdict.js";
import { causeName, referenceName, Waterfall } from "./waterfall.js";

function segmentsTable({ segments }, drill) {
  const [title, text, kind, data] = textColumn(t("Which rows"), scopeText);
  const opener = (segment) => html`<button class="quiet" onClick=${() => drill({ where: segment.where }, text(segment))}>${text(segment)}</button>`;
  const columns = [
    [title, drill ? opener : text, kind, data],
    barColumn(segments, ({ delta }) => delta),
    numberColumn(t("Difference"), ({ delta }) => delta, signed),
    numberColumn(t("Share"), (segment) => segment.share, share),
  ];
  return { label: t("Where the gap is"), columns, rows: segments };
}

export const tables = (reply) => [
  {
    label: t("Answer"),
    rows: [reply],
    columns: [
      numberColumn(referenceName(reply), ({ reference }) => reference),
      numberColumn(t("What happened"), ({ actual }) => actual),
      numberColumn(t("Gap"), ({ gap }) => gap),
      rangeColumn(({ ordinary }) => ordinary, interval, t("Ordinary gaps")),
    ],
  },
  {
    label: t("Causes"),
    rows: reply.causes,
    columns: [
      textColumn(t("Name"), (cause) => causeName(cause)),
      textColumn(t("Through"), ({ through }) => through.join(" → ")),
      numberColumn(t("Difference"), ({ delta }) => delta),
      rangeColumn((cause) => cause.interval),
    ],
  },
  segmentsTable(reply),
];

/** `drill(fields, label)` narrows the request to a part of the gap. */
export function View({ reply, drill }) {
  const { context, mayEdit } = useCurrent();
  const { unit, unusual, ordinary, declare } = reply;
  const badge = ordinary && html`<span class="badge ${unusual ? "amber" : ""}">${unusual ? t("Unusual") : t("Within the ordinary")}</span>`;
  return html`<${Lead} reply=${reply} badge=${badge}>
      <dl class="figures">
        <${Figure} label=${referenceName(reply)} note=${unit}>${amount(reply.reference)}<//>
        <${Figure} label=${t("What happened")} note=${unit}>${amount(reply.actual)}<//>
        <${Figure} label=${t("Gap")} note=${unit}>${signed(reply.gap)}<//>
        ${ordinary && html`<${Figure} label=${t("Ordinary gaps")} note=${unit}><span class="range">${interval(ordinary)}</span><//>`}
      </dl>
      ${declare && mayEdit && html`<p><a href=${link("memory", { context, form: declare })}>${t("Do you know what happened? Declare it as an event.")}</a></p>`}
    <//>
    <${Card} title=${t("Causes")} hint=${t("They add up to the gap. Open one to follow it.")}><${Waterfall} ...${{ reply, drill }} /><//>
    <${TableCard} table=${segmentsTable(reply, drill)} />`;
}
