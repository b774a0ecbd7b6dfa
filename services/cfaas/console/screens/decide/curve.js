// A sweep of one lever: the outcome at each of its levels.

import { tidy } from "../../lib/format.js";
import { useLoaded } from "../../lib/hooks.js";
import { html, useState } from "../../lib/html.js";
import { language, t } from "../../lib/i18n.js";
import { ask, levelText } from "../../lib/questions.js";
import { band, Chart, COLOURS, labelAxis, line, valueAxis } from "../../parts/chart.js";
import { Card, Field, Select } from "../../parts/controls.js";
import { Loaded } from "../../parts/states.js";
import { baselineName, Warnings } from "../../parts/verdict.js";

const POINTS = 13;

const spaced = (low, high) => Array.from({ length: POINTS }, (_, index) => tidy(low + ((high - low) * index) / (POINTS - 1)));

function Response({ lever, values, scenarios, ordered }) {
  const [first] = scenarios;
  const ends = scenarios.map(({ baseline, interval }) => interval?.map((end) => baseline + end));
  const range = t("Likely range (95%)");
  const datasets = [
    line(t("What if"), scenarios.map((answer) => answer.intervention), COLOURS.accent, { pointRadius: ordered ? 3 : 6, showLine: ordered }),
    line(baselineName(first), scenarios.map((answer) => answer.baseline), COLOURS.plain, { borderDash: [5, 5], borderWidth: 1.5, pointRadius: 0 }),
    ...(ordered ? band(range, ends, COLOURS.accent) : [{ ...band(range, ends, COLOURS.accent)[0], type: "bar", data: ends, maxBarThickness: 28 }]),
  ];
  const scales = { x: labelAxis(lever), y: { ...valueAxis([first.outcome, first.unit].filter(Boolean).join(", ")), beginAtZero: false } };
  const warnings = new Map(scenarios.flatMap((answer) => answer.warnings).map((warning) => [warning.detail, warning]));
  return html`<${Chart} key=${ordered} height="21rem" label=${t("{outcome} at each level of {lever}", { ...first, lever })} labels=${values.map(levelText)} ...${{ datasets, scales }} />
    <${Warnings} answer=${{ warnings: [...warnings.values()] }} />`;
}

export function Curve({ context, catalog, scope, levers }) {
  const [{ lever, ...span }, choose] = useState({ lever: levers[0] });
  const column = { ...catalog.columns[lever], ...span };
  const ordered = column.kind === "number";
  const values = ordered ? spaced(column.low, column.high) : column.levels;
  const reply = useLoaded(async () => {
    const { scenarios } = await ask(context, { ...scope, grid: { [lever]: values } }, "sweeps");
    return { lever, values, scenarios, ordered };
  }, [scope, lever, values, language]);
  const end = (side, label) => {
    const change = ({ target }) => target.value && choose({ lever, ...span, [side]: target.valueAsNumber });
    return html`<${Field} label=${label}><input type="number" step="any" value=${column[side]} onChange=${change} /><//>`;
  };
  return html`<${Card} title=${t("{outcome} at each level of {lever}", { ...scope, lever })}>
    <div class="inline tabs">
      <${Field} label=${t("Lever")}><${Select} options=${levers} value=${lever} onPick=${(next) => choose({ lever: next })} /><//>
      ${ordered && [end("low", t("From")), end("high", t("To"))]}
    </div>
    <${Loaded} state=${reply}>${(value) => html`<${Response} ...${value} />`}<//>
  <//>`;
}
