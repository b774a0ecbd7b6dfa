// Chart.js behind one component, with the console's look.

import { amount, brief } from "../lib/format.js";
import { html, useEffect, useRef } from "../lib/html.js";
import "../vendor/chart.js/chart.umd.min.js";

const { Chart: Drawing } = globalThis;

export const COLOURS = { accent: "#4f46e5", plain: "#64748b", warm: "#d97706", grid: "#edf0f5" };
export const faint = (colour) => `${colour}26`;

Object.assign(Drawing.defaults, { color: "#556074", borderColor: COLOURS.grid, maintainAspectRatio: false });
Drawing.defaults.font.family = getComputedStyle(document.body).fontFamily;
// A chart that eases into place would lag behind a slider.
Drawing.defaults.animation = false;

export const line = (label, data, colour, extra) => ({
  label,
  data,
  borderColor: colour,
  backgroundColor: colour,
  borderWidth: 2,
  pointRadius: data.length < 3 ? 4 : 0,
  ...extra,
});

/** Two datasets that shade the space between each pair of `ends`. */
export function band(label, ends, colour) {
  const edge = (side) => ends.map((pair) => pair?.[side] ?? null);
  const look = { borderWidth: 0, pointRadius: 0, pointHoverRadius: 0, shading: true, order: 1 };
  return [
    line(label, edge(0), faint(colour), { ...look, fill: "+1" }),
    line("", edge(1), faint(colour), look),
  ];
}

export const axisTitle = (text) => ({ display: Boolean(text), text });

/** As few digits as keep the ticks apart. */
function tickText(value, _, ticks) {
  const distinct = (digits) => new Set(ticks.map((tick) => Number(tick.value.toPrecision(digits)))).size === ticks.length;
  return brief(value, [4, 6].find(distinct) ?? 9);
}

export const valueAxis = (title) => ({ title: axisTitle(title), border: { display: false }, ticks: { callback: tickText, maxTicksLimit: 6 } });
export const labelAxis = (title) => ({ title: axisTitle(title), grid: { display: false }, ticks: { maxRotation: 0, autoSkipPadding: 32 } });

const valueText = ({ dataset, raw }) => `${dataset.label}: ${amount(raw)}`;

function optionsFor({ scales, indexAxis = "x", tooltip = valueText, ...rest }) {
  const labels = { boxWidth: 10, boxHeight: 10, filter: ({ text }) => text, sort: (a, b) => a.datasetIndex - b.datasetIndex };
  return {
    scales,
    indexAxis,
    interaction: { mode: "index", axis: indexAxis, intersect: false },
    plugins: {
      legend: { position: "bottom", labels, onClick: null },
      tooltip: { filter: ({ dataset, raw }) => !dataset.shading && raw !== null, callbacks: { label: tooltip } },
    },
    ...rest,
  };
}

/** `label` says what it shows, for those who cannot see it. */
export function Chart({ label, type = "line", labels, datasets, height, plugins, ...options }) {
  const [canvas, drawing] = [useRef(), useRef()];
  useEffect(() => {
    drawing.current = new Drawing(canvas.current, { type, plugins, options: optionsFor(options), data: { datasets: [] } });
    return () => drawing.current.destroy();
  }, []);
  useEffect(() => {
    const { data } = drawing.current;
    Object.assign(data, structuredClone({ datasets, labels }));
    drawing.current.options = optionsFor(options);
    drawing.current.update();
  }, [JSON.stringify([labels, datasets, options])]);
  return html`<div class="chart" style=${{ height }}>
    <canvas ref=${canvas} role="img" aria-label=${label} />
  </div>`;
}
