// A spec's causal graph, in columns from causes to outcomes.

import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { causesOf, named } from "../../lib/spec.js";

const [WIDTH, HEIGHT, GAP, PITCH] = [112, 28, 48, 36];

/** Each outcome stands one column after its latest cause. */
function layers(spec) {
  const placed = [named(spec, "lever").concat(named(spec, "condition"))];
  let waiting = named(spec, "outcome");
  while (waiting.length) {
    const free = waiting.filter((name) => !causesOf(spec, name).some((cause) => waiting.includes(cause)));
    placed.push(free.length ? free : waiting);
    waiting = waiting.filter((name) => !placed.at(-1).includes(name));
  }
  return placed.filter((layer) => layer.length);
}

/** Later outcomes step down, so that an arrow which skips a column passes clear of it. */
function layOut(columns) {
  const rows = Math.max(...columns.map((layer, depth) => layer.length + 1.5 * Math.max(depth - 1, 0)));
  const places = new Map();
  columns.forEach((layer, depth) => {
    const along = depth === 0 ? 0.5 : depth / columns.length;
    layer.forEach((name, row) => places.set(name, { x: depth * (WIDTH + GAP), y: ((rows - layer.length) * along + row) * PITCH }));
  });
  return { places, width: columns.length * (WIDTH + GAP) - GAP, height: rows * PITCH };
}

function arrow(from, to) {
  const [x1, y1, x2, y2] = [from.x + WIDTH, from.y + HEIGHT / 2, to.x - 6, to.y + HEIGHT / 2];
  return html`<path class="edge" marker-end="url(#head)" d="M${x1} ${y1}C${x1 + GAP / 2} ${y1} ${x1 + GAP / 4} ${y2} ${x1 + GAP - 6} ${y2}H${x2}" />`;
}

export function Graph({ spec }) {
  const outcomes = named(spec, "outcome");
  if (!outcomes.length) return html`<p class="notice caution">${t("Mark at least one column as a result.")}</p>`;
  const { places, width, height } = layOut(layers(spec));
  const links = outcomes.map((outcome) => [outcome, causesOf(spec, outcome).filter((cause) => places.has(cause))]);
  const label = links.map(([outcome, causes]) => `${causes.join(", ")} → ${outcome}`).join("; ");
  const key = [["lever", t("You control")], ["condition", t("You do not")], ["outcome", t("Results")]];
  return html`<svg class="graph" role="img" aria-label=${label} viewBox="0 0 ${width} ${height}" style=${{ maxWidth: `${width * 1.1}px` }}>
      <marker id="head" viewBox="0 0 6 6" refX="1" refY="3" markerWidth="5" markerHeight="5"><path d="M0 0 6 3 0 6Z" /></marker>
      ${links.map(([outcome, causes]) => causes.map((cause) => arrow(places.get(cause), places.get(outcome))))}
      ${[...places].map(
        ([name, place]) =>
          html`<foreignObject ...${place} width=${WIDTH} height=${HEIGHT}>
            <div class="node ${spec.variables[name].role}" title=${name}>${name}</div>
          </foreignObject>`,
      )}
    </svg>
    <div class="row">${key.map(([role, text]) => html`<span class="key ${role}">${text}</span>`)}</div>`;
}
