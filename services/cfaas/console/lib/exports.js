// Ways to take a result elsewhere.

import { urlOf } from "./api.js";

function cell(value) {
  if (typeof value !== "string") return value ?? "";
  // A spreadsheet would run text that starts like a formula.
  const text = /^\s*[=+\-@＝＋－＠]|^[\t\r\n]/.test(value) ? `'${value}` : value;
  return `"${text.replaceAll('"', '""')}"`;
}

/** A table's header and rows, with each figure unrounded. */
export function linesOfTable({ columns, rows }) {
  const fields = columns.flatMap(([, , , data]) => data ?? []);
  return [fields.map(([title]) => title), ...rows.map((row) => fields.map(([, read]) => read(row)))];
}

export function download(nameParts, extension, blob) {
  const href = URL.createObjectURL(blob);
  const name = nameParts.filter(Boolean).join(" - ").replace(/[\\/:*?"<>|]/g, "_").slice(0, 120);
  Object.assign(document.createElement("a"), { href, download: `${name}.${extension}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function downloadCsv(nameParts, lines) {
  // The byte-order mark tells Excel that this is UTF-8.
  const text = `\ufeff${lines.map((line) => `${line.map(cell).join(",")}\r\n`).join("")}`;
  download(nameParts, "csv", new Blob([text], { type: "text/csv" }));
}

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export const asCurl = (route, request) =>
  [
    `curl ${quoted(urlOf(route))}`,
    '-H "Authorization: Bearer $CFAAS_KEY"',
    "-H 'Content-Type: application/json'",
    `--data-raw ${quoted(JSON.stringify(request))}`,
  ].join(" \\\n  ");
