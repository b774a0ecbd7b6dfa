// What a result cost, and the ways to keep it or pass it on.

import { linkHere } from "../lib/address.js";
import { useCurrent } from "../lib/current.js";
import { asCurl, downloadCsv, linesOfTable } from "../lib/exports.js";
import { amount } from "../lib/format.js";
import { html } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { inScreenTerms } from "../lib/messages.js";
import { changesNothing, essence, kindName, ROUTES } from "../lib/requests.js";
import { CopyButton } from "../parts/controls.js";
import { KINDS } from "./result.js";
import { SaveButton } from "./save.js";
import { verdictText, warningsOf } from "./verdict.js";

/** All that the screen shows: the question and its reading first, and then each table. */
function fileLines(kind, reply, { context, columns, events }) {
  const inner = [reply.answer, ...(reply.scenarios ?? []), ...(kind === "contribution" ? reply.items : [])];
  const facts = [
    [t("Context"), context],
    [t("Question"), reply.understood],
    [t("Answer"), reply.summary ?? reply.detail],
    [t("Verdict"), reply.verdict && !changesNothing(reply) ? verdictText(reply.verdict) : null],
    [t("Outcome"), reply.interpreted.outcome],
    [t("Unit"), reply.unit ?? inner.find(Boolean)?.unit],
    [t("Model version"), reply.model_version],
    ...warningsOf(reply, ...inner).map(({ detail }) => [t("Warning"), inScreenTerms(detail, columns)]),
  ];
  const tables = KINDS[kind].tables(reply, events).filter(({ rows }) => rows.length);
  return [...facts.filter(([, value]) => value), ...tables.flatMap((table) => [[], [table.label], ...linesOfTable(table)])];
}

export function Receipt({ kind, reply, children }) {
  const current = useCurrent();
  const { credits, interpreted, rows, method } = reply;
  const request = { business_context: current.context, ...essence(interpreted) };
  const methods = { jacobian: t("Fast estimate"), exact: t("Full simulation"), direction: t("Direction only") };
  const facts = [
    t("Cost {charged} credits, {remaining} left", { charged: amount(credits.charged), remaining: amount(credits.remaining) }),
    rows && t("{count} rows", { count: amount(rows) }),
    methods[method],
    `${t("Model version")} ${reply.model_version}`,
  ];
  const name = [current.context, interpreted.outcome, interpreted.horizon && kind === "counterfactual" ? t("Forecast") : kindName(kind)];
  return html`<div class="row spread">
    <div class="row">
      <${SaveButton} ...${{ kind, reply }} />
      ${children}
      <${CopyButton} text=${new URL(linkHere(), location).href}>${t("Copy link")}<//>
      <button onClick=${() => downloadCsv(name, fileLines(kind, reply, current))}>${t("Download CSV")}</button>
      <${CopyButton} text=${JSON.stringify(reply, null, 2)}>${t("Copy JSON")}<//>
      <${CopyButton} text=${asCurl(ROUTES[kind], request)}>${t("Copy curl")}<//>
    </div>
    <p class="hint">${facts.filter(Boolean).join(" · ")}</p>
  </div>`;
}
