// A sweep: the outcome at each combination of changes, and as a curve where one lever is swept.

import { amount } from "../lib/format.js";
import { html } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { changesOf, changeText, levelText } from "../lib/phrases.js";
import { band, Chart, COLOURS, labelAxis, line, valueAxis } from "../parts/chart.js";
import { Message, Notice } from "../parts/states.js";
import { numberColumn, TableCard, textColumn } from "../parts/table.js";
import { deltaColumns } from "./answer-tables.js";
import { baselineName, Lead, warningsOf } from "./verdict.js";

/** The grid's combinations in words, in its order, and their values if all set one number. */
function pointsOf({ interpreted: { grid } }) {
  const levers = Object.keys(grid);
  const sets = grid[levers[0]].map((changes) => changesOf(changes)[0].set);
  const values = levers.length === 1 && sets.every((value) => typeof value === "number") ? sets : null;
  if (values) return { levers, values, labels: values.map((value) => levelText(value, [Math.min(...values), Math.max(...values)])) };
  const combined = levers.reduce((heads, lever) => heads.flatMap((head) => grid[lever].map((changes) => [...head, changeText(changes).replace(/^= /, "")])), [[]]);
  return { levers, labels: combined.map((parts) => parts.join(" · ")) };
}

export function tables(reply) {
  const { levers, labels } = pointsOf(reply);
  const columns = [textColumn(levers.join(" · "), ({ label }) => label), numberColumn(t("What if"), ({ intervention }) => intervention), ...deltaColumns()];
  return [{ label: t("Each level"), columns, rows: reply.scenarios.map((answer, at) => ({ ...answer, label: labels[at] })) }];
}

function Curve({ scenarios, levers, values, labels, title }) {
  const [first] = scenarios;
  const ends = scenarios.map(({ baseline, interval }) => interval?.map((end) => baseline + end));
  const range = band(t("Likely range (95%)"), ends, COLOURS.accent);
  const datasets = [
    line(t("What if"), scenarios.map((answer) => answer.intervention), COLOURS.accent, { pointRadius: values ? 3 : 6, showLine: Boolean(values) }),
    line(baselineName(first), scenarios.map((answer) => answer.baseline), COLOURS.plain, { borderDash: [5, 5], borderWidth: 1.5, pointRadius: 0 }),
    ...(values ? range : [{ ...range[0], type: "bar", data: ends, maxBarThickness: 28 }]),
  ];
  const x = values ? { ...valueAxis(levers[0]), type: "linear", grid: { display: false } } : labelAxis(levers.join(" · "));
  const y = { ...valueAxis([first.outcome, first.unit].filter(Boolean).join(", ")), beginAtZero: false };
  return html`<${Chart} key=${!values} height="21rem" label=${title} labels=${values ?? labels} datasets=${datasets} scales=${{ x, y }} />`;
}

export function View({ reply }) {
  const { scenarios, refused = [] } = reply;
  const points = pointsOf(reply);
  const title = t("{outcome} at each level of {lever}", { outcome: scenarios[0].outcome, lever: points.levers.join(", ") });
  return html`<${Lead} reply=${{ ...reply, understood: null }} summary=${title} warnings=${warningsOf(reply, ...scenarios).filter((one, at, all) => all.findIndex(({ code }) => code === one.code) === at)}>
      <${Curve} ...${{ scenarios, title }} ...${points} />
      ${refused.length > 0 &&
      html`<${Notice} title=${t("Only the allowed part is drawn")}>
        <p>${t("Levels of {lever} left out: {count}.", { lever: points.levers[0], count: amount(refused.length) })} <${Message} text=${refused.at(-1).detail} /></p>
      <//>`}
    <//>
    <${TableCard} table=${tables(reply)[0]} />`;
}
