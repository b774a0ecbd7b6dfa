// Contributions: what each amount returned, and each lever's elasticity.

import { span } from "../lib/format.js";
import { html } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { barColumn, numberColumn, rangeColumn, Table, TableCard, textColumn } from "../parts/table.js";
import { Lead, warningsOf } from "./verdict.js";

/** The levers that have `figure`, with its interval. */
function tableOf({ items }, figure, label, hint, before = []) {
  const rows = items.filter((item) => item[figure] !== null);
  const read = (item) => item[figure];
  const columns = [textColumn(t("Lever"), ({ lever }) => lever), ...before, barColumn(rows, read), numberColumn(label, read), rangeColumn((item) => item[`${figure}_interval`], span)];
  return { label, hint, columns, rows };
}

export const tables = (reply) => [
  tableOf(reply, "roi", t("ROI"), t("What would have been lost without it, for each unit spent."), [
    numberColumn(t("Spend"), ({ spend }) => spend),
    numberColumn(t("Contribution"), ({ contribution }) => contribution),
  ]),
  tableOf(reply, "marginal_roi", t("Marginal ROI"), t("What one more unit would have brought. Move money by this figure.")),
  tableOf(reply, "elasticity", t("Elasticity"), t("The outcome's change in percent, for 1% more of the lever.")),
];

export function View({ reply }) {
  const [first, ...others] = tables(reply).filter(({ rows }) => rows.length);
  return html`<${Lead} reply=${reply} summary=${t("What each lever does for {outcome}", reply)} warnings=${warningsOf(reply, ...reply.items)}>
      ${first ? html`<div><h2>${first.label}</h2><p class="hint">${first.hint}</p></div><${Table} ...${first} />` : html`<p class="hint">${t("History gives no figure for these levers.")}</p>`}
    <//>
    ${others.map((table) => html`<${TableCard} key=${table.label} table=${table} hint=${table.hint} />`)}`;
}
