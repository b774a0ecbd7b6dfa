// Saved scenarios on several outcomes. Each one's change is asked again, so all rest on today's model.

import { amend, useAddress } from "../../lib/address.js";
import { useCurrent } from "../../lib/current.js";
import { downloadCsv, linesOfTable } from "../../lib/exports.js";
import { useLoaded } from "../../lib/hooks.js";
import { html, useRef } from "../../lib/html.js";
import { language, t } from "../../lib/i18n.js";
import { aggregateText, interventionText, scopeText } from "../../lib/phrases.js";
import { changesNothing, essence, post } from "../../lib/requests.js";
import { named } from "../../lib/spec.js";
import { canonical, edited, picked } from "../../lib/values.js";
import { Card } from "../../parts/controls.js";
import { Choices } from "../../parts/inputs.js";
import { Failure, Loading, Notice } from "../../parts/states.js";
import { barColumn, numberColumn, Table, textColumn } from "../../parts/table.js";
import { deltaColumns } from "../../results/answer-tables.js";
import { Verdict, verdictText, Warnings } from "../../results/verdict.js";

const OUTCOMES_AT_FIRST = 3;
const ROWS = ["where", "window", "when", "horizon", "within"];

/** The what-if that a scenario comes to, if it has one. */
function questionOf({ kind, latest }) {
  const { interpreted, answer, intervention } = latest?.result ?? {};
  if (kind === "policy") return interpreted && { ...picked(interpreted, ["outcome", ...ROWS]), intervention };
  const asked = { counterfactual: interpreted, optimization: answer?.interpreted }[kind];
  return asked && edited(essence(asked), { group_by: null, every: null, also: null });
}

/** A scenario's own way of measuring holds only for its own outcome. */
const onOutcome = (question, outcome) => edited(question, { output_format: "delta", ...(outcome !== question.outcome && { outcome, aggregate: null, negligible: null }) });

function tableOf(outcome, rows) {
  const verdictOf = (answer) => (changesNothing(answer) ? "" : verdictText(answer.verdict));
  const columns = [
    textColumn(t("Scenario"), ({ name }) => name),
    textColumn(t("Measured as"), ({ interpreted }) => aggregateText(interpreted.aggregate)),
    [t("Verdict"), (answer) => html`<${Verdict} answer=${answer} />`, "", [[t("Verdict"), verdictOf]]],
    numberColumn(t("What if"), ({ intervention }) => intervention),
    barColumn(rows, ({ delta }) => delta),
    ...deltaColumns(),
  ];
  return { label: [outcome, rows[0]?.unit].filter(Boolean).join(", "), columns, rows };
}

export function SideBySide({ scenarios }) {
  const { context, catalog } = useCurrent();
  const all = named(catalog.spec, "outcome");
  const { outcomes = all.slice(-OUTCOMES_AT_FIRST) } = useAddress();
  const compared = scenarios.map((one) => ({ name: one.name, question: questionOf(one) }));
  const [asked, others] = [true, false].map((has) => compared.filter(({ question }) => Boolean(question) === has));
  // Ticking one more pays only for that one.
  const paid = useRef(new Map());
  async function answerOf(request) {
    const key = canonical([request, language]);
    if (!paid.current.has(key)) paid.current.set(key, await post(context, "counterfactual", request));
    return paid.current.get(key);
  }
  const { value, busy } = useLoaded(async () => {
    const cells = [];
    for (const outcome of outcomes)
      for (const { name, question } of asked) cells.push({ name, outcome, ...(await answerOf(onOutcome(question, outcome)).catch((error) => ({ error }))) });
    return cells;
  }, [outcomes, asked]);

  const cells = busy ? [] : (value ?? []);
  const tables = outcomes.map((outcome) => tableOf(outcome, cells.filter((cell) => cell.outcome === outcome && !cell.error))).filter(({ rows }) => rows.length);
  const warnings = new Map(cells.flatMap(({ name, warnings = [] }) => warnings.map(({ code, detail }) => [name + detail, { code, detail: `${name}: ${detail}` }])));
  const rowsOf = ({ question }) => [scopeText(question), question.horizon && t("next {span}", { span: question.horizon })].filter(Boolean).join(", ");
  const told = asked.map((one) => [one.name, [interventionText(one.question.intervention), rowsOf(one)].filter(Boolean).join(" · ")]);
  const lines = () => [...told, ...[...warnings.values()].map(({ detail }) => [t("Warning"), detail]), ...tables.flatMap((table) => [[], [table.label], ...linesOfTable(table)])];
  const tools = html`<button disabled=${!tables.length} onClick=${() => downloadCsv([context, t("Side by side")], lines())}>${t("Download CSV")}</button>`;
  return html`<${Card} title=${t("Side by side")} hint=${t("Each is asked again on today's model, once for each outcome.")} tools=${tools} aria-label=${t("Side by side")} aria-busy=${busy}>
    <${Choices} label=${t("Outcomes")} options=${all} chosen=${outcomes} fewest=${1} onChoose=${(chosen) => amend({ outcomes: chosen })} />
    <ul class="episodes">${told.map(([name, text]) => html`<li><strong>${name}</strong> <span class="hint">${text}</span></li>`)}</ul>
    ${new Set(asked.map(({ question }) => canonical(picked(question, ROWS)))).size > 1 && html`<${Notice}>${t("These scenarios cover different rows or periods, so their totals are not alike.")}<//>`}
    ${others.length > 0 && html`<${Notice}>${t("These propose no change, so they are left out: {names}", { names: others.map(({ name }) => name).join(", ") })}<//>`}
    ${busy && html`<${Loading} />`}
    ${tables.map((table) => html`<div key=${table.label}><h3>${table.label}</h3><${Table} ...${table} /></div>`)}
    ${cells.filter(({ error }) => error).map(({ name, outcome, error }) => html`<div class="stack snug"><strong>${name} · ${outcome}</strong><${Failure} error=${error} /></div>`)}
    <${Warnings} warnings=${[...warnings.values()]} />
  <//>`;
}
