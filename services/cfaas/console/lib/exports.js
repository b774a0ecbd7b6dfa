// Ways to take an answer elsewhere.

import { address } from "./api.js";

const FIGURES = ["baseline", "intervention", "delta", "delta_pct"];

function cell(value) {
  if (typeof value !== "string") return value ?? "";
  // A spreadsheet would run text that starts like a formula.
  const text = /^\s*[=+\-@＝＋－＠]|^[\t\r\n]/.test(value) ? `'${value}` : value;
  return `"${text.replaceAll('"', '""')}"`;
}

/** `parts` are [kind, label, figures]. */
export function downloadFigures(name, parts) {
  const rows = parts.map(([kind, label, figures]) => [
    kind,
    label,
    ...FIGURES.map((field) => figures[field]),
    ...(figures.interval ?? [null, null]),
  ]);
  const lines = [["part", "label", ...FIGURES, "delta_low", "delta_high"], ...rows];
  // The byte-order mark tells Excel that this is UTF-8.
  const text = `\ufeff${lines.map((line) => `${line.map(cell).join(",")}\r\n`).join("")}`;
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  Object.assign(document.createElement("a"), { href, download: `${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

export const asCurl = (question) =>
  [
    `curl ${quoted(address("counterfactuals"))}`,
    '-H "Authorization: Bearer $CFAAS_KEY"',
    "-H 'Content-Type: application/json'",
    `--data-raw ${quoted(JSON.stringify(question))}`,
  ].join(" \\\n  ");
