// Step two: confirm what each column means.

import { submitting } from "../../lib/hooks.js";
import { html, useState } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { edited } from "../../lib/questions.js";
import { Card, Field, Select } from "../../parts/controls.js";
import { Failure } from "../../parts/states.js";
import { kindText } from "./fit.js";
import { Graph } from "./graph.js";
import { Computed, Reading, Rules } from "./options.js";
import { columnsOf, roleOf, roles, timesOf, withRole, withVariable } from "./roles.js";

/** A typed value, as a number if it is one. */
const valueOf = (text) => (text.trim() && Number.isFinite(Number(text)) ? Number(text) : text.trim());

/** `asked` is the setting that an upload was refused for. */
function Column({ name, spec, drafted, reason, asked, onSpec }) {
  const [role, variable] = [roleOf(spec, name), spec.variables[name]];
  const kind = timesOf(drafted).includes(name) ? "date" : drafted.variables[name]?.kind;
  const set = (changes) => onSpec(withVariable(spec, name, changes));
  const measured = variable && role !== "label" && ["number", undefined].includes(kind) && role !== "entity";
  const options = roles().filter(([each]) => !variable?.formula || ["outcome", "ignored"].includes(each));
  if (role === "instrument") options.push([role, t("Only moves a lever")]);
  const aggregates = [["mean", t("Average")], ["sum", t("Total")]];
  const settle = (field, label) =>
    (asked === `variables.${name}.${field}` || variable?.[field] !== undefined) &&
    html`<${Field} label=${label}><input value=${variable?.[field] ?? ""} onChange=${({ target }) => set({ [field]: valueOf(target.value) })} /><//>`;
  return html`<li class="column">
    <div class="column-name ${role}">
      <strong>${name}</strong>
      <span class="hint">${variable?.formula ? `= ${variable.formula}` : kindText(kind)}</span>
      ${reason && role === roleOf(drafted, name) && html`<span class="hint">${reason}</span>`}
    </div>
    <${Select} label=${t("Role of {name}", { name })} options=${options} value=${role} onPick=${(next) => onSpec(withRole(spec, name, next))} />
    <div class="pair">
      ${measured && html`<input aria-label=${t("Unit of {name}", { name })} placeholder=${t("Unit")} value=${variable.unit ?? ""} onChange=${({ target }) => set({ unit: target.value.trim() })} />`}
      ${role === "outcome" && html`<${Select} label=${t("How {name} adds up", { name })} options=${aggregates} value=${variable.aggregate} onPick=${(aggregate) => set({ aggregate })} />`}
      ${settle("positive", t("The value of {name} to count", { name }))}
      ${settle("blank", t("What an empty {name} means", { name }))}
      ${variable?.guessed && role === "condition" &&
      html`<button type="button" aria-label=${t("Confirm {name}", { name })} onClick=${() => set({ guessed: null })}>${t("Confirm")}</button>`}
    </div>
  </li>`;
}

export function Describe({ draft, contexts, sending, hidden, onFit, onRead, onCancel }) {
  const [spec, setSpec] = useState(draft.spec);
  const [name, setName] = useState(draft.name);
  const [taken] = useState(contexts.value.filter(({ status }) => status.rows).map((context) => context.name));
  const recorded = columnsOf(draft.spec).filter((column) => !draft.spec.variables[column]?.formula);
  const columns = [...new Set([...recorded, ...columnsOf(spec)])];
  const editing = { spec, onSpec: setSpec };
  const replaces = taken.includes(name.trim());
  return html`<div class="halves" hidden=${hidden}>
    <${Card} title=${t("What does each column mean?")} hint=${t("These are guesses. Keep every column that affects both what you control and the result.")}>
      ${draft.grounds?.notes.map((note) => html`<p class="notice caution">${note}</p>`)}
      <ul class="list">
        ${columns.map((column) => html`<${Column} key=${column} name=${column} drafted=${draft.spec} reason=${draft.grounds?.reasons[column]} asked=${sending.error?.setting} ...${editing} />`)}
      </ul>
      <div>
        <${Computed} ...${editing} columns=${columns} />
        <${Rules} ...${editing} />
        <${Reading} ...${editing} sheets=${draft.grounds?.sheets} onRead=${onRead} open=${["ambiguous_table", "duplicate_rows"].includes(sending.error?.code)} />
      </div>
    <//>
    <div class="stack">
      <${Card} title=${t("What affects what")}><${Graph} spec=${spec} /><//>
      <${Card}>
        <form class="stack" onSubmit=${submitting(() => onFit(name.trim(), spec))}>
          <${Field} label=${t("Name this context")}>
            <input required maxlength="200" pattern="[^\\/]*[^\\/. ][^\\/]*" title=${t("A name has no slash.")} value=${name} onInput=${({ target }) => setName(target.value)} />
          <//>
          ${replaces && html`<p class="notice caution">${t("A context has this name already. Fitting replaces its table.")}</p>`}
          <${Failure} error=${sending.error} />
          <div class="row end">
            <button type="button" onClick=${onCancel}>${t("Cancel")}</button>
            <button class="primary" disabled=${sending.busy}>${replaces ? t("Replace and fit") : t("Fit the model")}</button>
          </div>
        </form>
      <//>
    </div>
  </div>`;
}
