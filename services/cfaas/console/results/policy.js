// A policy: the rules for who gets which option, their gain, and the list of rows that they choose.

import { useCurrent } from "../lib/current.js";
import { downloadCsv, linesOfTable } from "../lib/exports.js";
import { interval, signed } from "../lib/format.js";
import { useAction } from "../lib/hooks.js";
import { html } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { scopeText } from "../lib/phrases.js";
import { post } from "../lib/requests.js";
import { picked } from "../lib/values.js";
import { band, Chart, COLOURS, line, valueAxis } from "../parts/chart.js";
import { Card, Figure } from "../parts/controls.js";
import { Failure } from "../parts/states.js";
import { numberColumn, rangeColumn, TableCard, textColumn } from "../parts/table.js";
import { scoresTable } from "./effects.js";
import { Lead } from "./verdict.js";

const LARGEST_PAGE = 10_000;

const gainColumns = () => [numberColumn(t("Difference"), ({ delta }) => delta, signed), rangeColumn((row) => row.interval)];

export const tables = ({ rules, gain, curve }) => [
  {
    label: t("Rules"),
    rows: rules,
    columns: [textColumn(t("Which rows"), (rule) => scopeText(rule) || t("All")), textColumn(t("Gets"), ({ set }) => String(set)), numberColumn(t("Rows"), ({ rows }) => rows), ...gainColumns()],
  },
  { label: t("Gain"), rows: [gain], columns: gainColumns() },
  {
    label: t("What other capacities would bring"),
    rows: curve,
    columns: [numberColumn(t("Most rows to target"), ({ capacity }) => capacity), ...gainColumns(), numberColumn(t("At random"), ({ untargeted }) => untargeted)],
  },
];

/** Each row that a rule chooses, with its option and its expected effect, the best first. */
async function chosenRows(context, { rules, interpreted, default: usual }) {
  const { lever, goal } = interpreted;
  const items = [];
  let keys = [];
  for (const { where, set } of rules) {
    const request = { ...picked(interpreted, ["outcome", "window", "when"]), where: { ...interpreted.where, ...where }, intervention: { [lever]: set }, versus: { [lever]: usual } };
    let page = {};
    do {
      page = await post(context, "effects", { ...request, limit: LARGEST_PAGE, cursor: page.next_cursor });
      items.push(...page.items.map((item) => ({ ...item, set })));
      keys = page.keys;
    } while (page.next_cursor);
  }
  items.sort((one, other) => (other.delta - one.delta) * (goal === "min" ? -1 : 1));
  const { columns, rows } = scoresTable({ keys, items });
  return { rows, columns: columns.toSpliced(1, 0, textColumn(lever, ({ set }) => set)) };
}

function Capacities({ curve, outcome }) {
  const title = t("What other capacities would bring");
  const datasets = [
    line(t("With rules"), curve.map(({ delta }) => delta), COLOURS.accent, { pointRadius: 3 }),
    line(t("At random"), curve.map(({ untargeted }) => untargeted), COLOURS.plain, { borderDash: [5, 5], borderWidth: 1.5 }),
    ...band(t("Likely range (95%)"), curve.map((point) => point.interval), COLOURS.accent),
  ];
  const scales = { x: { ...valueAxis(t("Most rows to target")), type: "linear", grid: { display: false } }, y: valueAxis(outcome) };
  return html`<${Card} title=${title}><${Chart} label=${title} labels=${curve.map(({ capacity }) => capacity)} ...${{ datasets, scales }} /><//>`;
}

export function View({ reply }) {
  const { context, mayEdit } = useCurrent();
  const { gain, unit } = reply;
  const listing = useAction();
  const list = () => listing.run(async () => downloadCsv([context, t("Targeting"), reply.interpreted.lever], linesOfTable(await chosenRows(context, reply))));
  const tools = mayEdit && html`<button disabled=${listing.busy} onClick=${list}>${t("Download the list")}</button>`;
  const badge = html`<span class="badge ${gain.sure ? "green" : ""}">${gain.sure ? t("Targeting pays") : t("No gain was shown")}</span>`;
  return html`<${Lead} reply=${reply} badge=${badge}>
      <dl class="figures">
        <${Figure} label=${t("Gain over the best single option")} note=${unit}>${signed(gain.delta)}<//>
        <${Figure} label=${t("Likely range (95%)")} note=${unit}><span class="range">${interval(gain.interval)}</span><//>
      </dl>
    <//>
    <${TableCard} table=${tables(reply)[0]} hint=${t("All others get “{option}”.", { option: reply.default })} tools=${tools}><${Failure} error=${listing.error} /><//>
    ${reply.curve.length > 1 && html`<${Capacities} ...${reply} />`}`;
}
