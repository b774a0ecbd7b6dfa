// Tables. A column is [title, cell(row), class, data], where `data` lists its [title, value(row)] for a file.

import { amount, interval } from "../lib/format.js";
import { html, useLayoutEffect, useRef, useState } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { Card } from "./controls.js";

const PAGE = 100;

export const textColumn = (title, read, kind) => [title, read, kind, [[title, read]]];

export const numberColumn = (title, read, format = amount) => [title, (row) => format(read(row)), "number", [[title, read]]];

export function rangeColumn(read, format = interval, title = t("Likely range (95%)")) {
  const ends = [t("{title}: low", { title }), t("{title}: high", { title })].map((name, side) => [name, (row) => read(row)?.[side]]);
  return [title, (row) => format(read(row)), "number ends", ends];
}

/** A bar for each row, all on one scale that holds zero. */
export function barColumn(rows, read) {
  const [low, high] = [Math.min, Math.max].map((end) => rows.reduce((most, row) => end(most, read(row) ?? 0), 0));
  const part = (size) => `${(100 * size) / (high - low || 1)}%`;
  const bar = (value) => html`<span class="bar ${value < 0 ? "down" : ""}" style=${{ marginLeft: part(Math.min(value, 0) - low), width: part(Math.abs(value)) }} />`;
  return [t("Size"), (row) => bar(read(row) ?? 0), "bars"];
}

/** A table that is too wide drops its bars, and then stacks each row's cells, so that no figure is cut off. */
function fit(frame) {
  for (const layout of ["", "tight", "stacked"]) {
    frame.dataset.layout = layout;
    if (frame.scrollWidth <= frame.clientWidth) return;
  }
}

export function Table({ label, columns, rows }) {
  const [shown, setShown] = useState(PAGE);
  const frame = useRef();
  useLayoutEffect(() => fit(frame.current));
  useLayoutEffect(() => {
    const element = frame.current;
    const watcher = new ResizeObserver(() => requestAnimationFrame(() => fit(element)));
    watcher.observe(element);
    return () => watcher.disconnect();
  }, []);
  const cells = (row) => columns.map(([title, cell, kind]) => html`<td class=${kind} data-title=${title}>${cell(row)}</td>`);
  return html`<div ref=${frame} class="scroller" tabindex="0" role="group" aria-label=${label}>
      <table>
        <thead><tr>${columns.map(([title, , kind]) => html`<th scope="col" class=${kind}>${title}</th>`)}</tr></thead>
        <tbody>${rows.slice(0, shown).map((row) => html`<tr key=${row.id}>${cells(row)}</tr>`)}</tbody>
      </table>
    </div>
    ${rows.length > shown &&
    html`<div class="row spread">
      <span class="hint">${t("{shown} of {count}", { shown: amount(shown), count: amount(rows.length) })}</span>
      <button type="button" onClick=${() => setShown(shown + PAGE)}>${t("Show more")}</button>
    </div>`}`;
}

/** Nothing, unless `table` has rows. `children` come above it. */
export const TableCard = ({ table, children, ...rest }) =>
  table.rows.length > 0 && html`<${Card} title=${table.label} ...${rest}>${children}<${Table} ...${table} /><//>`;
