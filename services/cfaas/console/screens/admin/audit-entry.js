// One entry of the audit trail, as a person would read it.

import { Provide } from "../../lib/current.js";
import { clock } from "../../lib/format.js";
import { html, useErrorBoundary } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { Dialog } from "../../parts/controls.js";
import { Message, Notice } from "../../parts/states.js";
import { KINDS, Result } from "../../results/result.js";

export const kindTexts = () => ({
  counterfactual: t("Asked a question"),
  exploration: t("Explored the levers"),
  sweep: t("Drew a response curve"),
  optimization: t("Sought a goal"),
  contribution: t("Asked for returns"),
  explanation: t("Asked why"),
  backtest: t("Ran a backtest"),
  effects: t("Scored rows"),
  policy: t("Sought targeting rules"),
  stream: t("Streamed rows"),
  refusal: t("Was refused"),
  "context.created": t("Created a context"),
  "context.changed": t("Changed a context"),
  "context.deleted": t("Deleted a context"),
  "context.rolled_back": t("Undid a change"),
  "table.stored": t("Uploaded a table"),
  "model.published": t("Fitted a model"),
  "rows.erased": t("Erased rows"),
  "anchor.declared": t("Declared an event"),
  "anchor.corrected": t("Changed an event"),
  "anchor.rolled_back": t("Rolled an event back"),
  "anchor.rated": t("Rated an event"),
  "anchors.learned": t("Updated memory"),
  "anchors.stale": t("Marked events as stale"),
  "model.unreadable": t("Began to refit an old or damaged model"),
  "anchor.deleted": t("Deleted an event"),
  "anchors.sighted": t("Saw an event in streamed rows"),
  "job.cancelled": t("Cancelled a fit"),
  "rows.unmatched": t("Found no rows to erase"),
  "report.made": t("Made a report"),
  "scenario.saved": t("Saved a scenario"),
  "scenario.run": t("Ran a scenario again"),
  "scenario.pinned": t("Pinned a scenario's result"),
  "scenario.changed": t("Changed a scenario"),
  "scenario.deleted": t("Deleted a scenario"),
  "person.joined": t("Came for the first time"),
  "person.signed_in": t("Signed in"),
  "person.signed_out": t("Signed out"),
  "key.created": t("Created a key"),
  "key.revoked": t("Revoked a key"),
  "tenant.created": t("Created the workspace"),
  "tenant.changed": t("Changed the workspace"),
});

export const kindText = (kind) => kindTexts()[kind] ?? kind;

export const whoOf = ({ key_id, person }) => ({ system: t("The service"), operator: t("The operator") })[key_id] ?? person;

/** An erasure, or an earlier release, may have left a reply without parts that its view reads. The record is then all there is. */
function Readable({ entry: { kind, result, context } }) {
  const [failed] = useErrorBoundary();
  return !failed && html`<${Provide} context=${context} mayEdit=${false}><${Result} kind=${kind} reply=${result} /><//>`;
}

export function AuditEntry({ entry, onClose }) {
  const { kind, at, context, question, result, erased, redacted } = entry;
  const answered = kind in KINDS && result?.interpreted;
  return html`<${Dialog} wide title=${kindText(kind)} onClose=${onClose}>
    <p class="hint">${[clock(at), whoOf(entry), context].filter(Boolean).join(" · ")}</p>
    ${(erased || redacted) && html`<${Notice}>${erased ? t("Its contents have been erased.") : t("A part of it has been erased.")}<//>`}
    ${question && question !== result?.understood && html`<p>${question}</p>`}
    ${answered && html`<${Readable} entry=${entry} />`}
    ${kind === "refusal" && result?.detail && html`<${Notice} kind="bad"><${Message} text=${result.detail} /><//>`}
    <details open=${!answered && kind !== "refusal"}>
      <summary>${t("The record")}</summary>
      <textarea class="code" readonly rows="14" aria-label=${t("The record")} value=${JSON.stringify(entry, null, 2)} />
    </details>
  <//>`;
}
