// An outcome's history, with a band and a name for each anchor.

import { eventName } from "../../lib/events.js";
import { moment } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { Chart, COLOURS, faint, labelAxis, line, valueAxis } from "../../parts/chart.js";

const [LANES, LANE_HEIGHT, LONGEST_NAME] = [2, 16, 24];

/** The first and last of `times` that an anchor covers, or null if it is still to come. */
function covered({ start, end, shape, reversed_on }, times) {
  const first = times.findLastIndex((time) => time <= start);
  if (first === times.length - 1 && times[first] < start) return null;
  const until = end ?? reversed_on ?? (["shift", "ramp"].includes(shape) ? times.at(-1) : start);
  // A date covers its hours.
  const last = times.findLastIndex((time) => time <= until || time.startsWith?.(until));
  return [Math.max(first, 0), Math.max(last, 0)];
}

/** A Chart.js plugin. A name is left out where no lane has room for it. */
const marks = {
  id: "marks",
  beforeDatasetsDraw({ ctx, chartArea: area, scales: { x }, config }) {
    const taken = Array(LANES).fill(-Infinity);
    ctx.save();
    ctx.font = `500 11px ${getComputedStyle(document.body).fontFamily}`;
    for (const { name, colour, span } of config.options.spans) {
      const [left, right] = span.map((index) => x.getPixelForValue(index));
      ctx.fillStyle = faint(colour);
      ctx.fillRect(left - 2, area.top, right - left + 4, area.height);
      ctx.fillStyle = colour;
      ctx.fillRect(left - 2, area.top, right - left + 4, 3);
      const label = name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME)}…` : name;
      const { width } = ctx.measureText(label);
      const at = Math.min(left - 2, area.right - width);
      const lane = taken.findIndex((until) => until < at);
      if (lane < 0) continue;
      taken[lane] = at + width + 8;
      ctx.fillText(label, at, area.top - 5 - lane * LANE_HEIGHT);
    }
    ctx.restore();
  },
};

export function Timeline({ series: { outcome, unit, points }, anchors }) {
  const times = points.map(({ time }) => time);
  const spans = anchors
    .filter(({ state }) => state !== "superseded")
    .toReversed()
    .map((anchor) => ({ name: eventName(anchor), colour: anchor.muted ? COLOURS.plain : COLOURS.warm, span: covered(anchor, times) }))
    .filter(({ span }) => span);
  const datasets = [line(t("What happened"), points.map(({ recorded }) => recorded), COLOURS.accent, { borderWidth: 1.5 })];
  if (points.some(({ recorded, fitted }) => recorded !== fitted))
    datasets.push(line(t("What the model expects"), points.map(({ fitted }) => fitted), COLOURS.plain, { borderWidth: 1, borderDash: [4, 3] }));
  const layout = { padding: { top: LANES * LANE_HEIGHT } };
  return html`<${Chart} label=${t("{outcome} over time", { outcome })} labels=${times.map(moment)} scales=${{ x: labelAxis(), y: valueAxis([t("Average of a row"), unit].filter(Boolean).join(", ")) }} plugins=${[marks]} ...${{ datasets, spans, layout }} />`;
}
