// What a spec may say of a variable, beyond its role.

import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { named } from "../../lib/spec.js";
import { linesOf, listOf, valueOf } from "../../lib/values.js";
import { Check, Choices, Field, Input, NumberInput, Select } from "../../parts/inputs.js";
import { Checked } from "./checking.js";
import { kindText } from "./column.js";
import { withRole, withVariable } from "./roles.js";

/** An instrument reaches outcomes only through its lever, so choosing one changes its role too. */
function withInstruments(spec, lever, chosen) {
  let next = withVariable(spec, lever, { instruments: chosen });
  const used = Object.values(next.variables).flatMap(({ instruments }) => listOf(instruments));
  for (const name of new Set([...chosen, ...listOf(spec.variables[lever].instruments)])) {
    const role = used.includes(name) ? "instrument" : "condition";
    if (role !== next.variables[name].role) next = withRole(next, name, role);
  }
  return next;
}

function OfLever({ name, spec, set, onSpec }) {
  const { direction, instruments } = spec.variables[name];
  const directions = [[null, t("Unknown")], ["up", t("More never lowers a result")], ["down", t("More never raises a result")]];
  const movers = named(spec, "condition", "instrument");
  return html`<${Field} label=${t("Known direction")}>
      <${Select} options=${directions} value=${direction} describe=${() => t("It differs by result")} onPick=${(next) => set({ direction: next })} />
    <//>
    ${movers.length > 0 && html`<${Choices} label=${t("Instruments")} options=${movers} chosen=${instruments} onChoose=${(chosen) => onSpec(withInstruments(spec, name, chosen))} />`}`;
}

function OfLearned({ name, spec, set }) {
  const { capped_by: cap, spillover, ends, duration } = spec.variables[name];
  const [entities, levers] = [listOf(spec.entity), named(spec, "lever")];
  const others = Object.keys(spec.variables).filter((other) => other !== name && !spec.variables[other].formula);
  const none = [null, t("Nothing")];
  const spill = (across) => set({ spillover: across && { levers: levers.slice(0, 1), ...spillover, across } });
  return html`<${Field} label=${t("Cannot exceed")}>
      <${Input} placeholder=${t("Column or number")} value=${cap} onText=${(text) => set({ capped_by: valueOf(text) })} />
    <//>
    ${entities.length > 0 && levers.length > 0 &&
    html`<${Field} label=${t("Spills over across")}><${Select} options=${[none, ...entities]} value=${spillover?.across} onPick=${spill} /><//>`}
    ${spillover &&
    html`<${Choices} label=${t("The others' levers that count")} options=${levers} chosen=${spillover.levers} fewest=${1} onChoose=${(chosen) => set({ spillover: { ...spillover, levers: chosen } })} />`}
    <${Check} checked=${ends} onCheck=${(on) => set({ ends: on ? "entity" : null, duration: null })}>${t("It ends the entity's rows")}<//>
    ${ends && !spec.time &&
    html`<${Field} label=${t("Column with the time observed")}><${Select} options=${[none, ...others]} value=${duration} onPick=${(next) => set({ duration: next })} /><//>`}`;
}

export function Traits({ name, spec, faults, onSpec }) {
  const variable = spec.variables[name];
  const { role, formula, kind } = variable;
  const set = (changes) => onSpec(withVariable(spec, name, changes));
  const number = (field, label) => html`<${Field} label=${label}><${NumberInput} value=${variable[field]} onNumber=${(next) => set({ [field]: next })} /><//>`;
  const value = (field, label) => html`<${Field} label=${label}><${Input} value=${variable[field]} onText=${(text) => set({ [field]: valueOf(text) })} /><//>`;
  const kinds = [[null, t("Automatic")], ...["number", "binary", "category"].map((each) => [each, kindText(each)])];
  // An emptied formula would turn a calculated result into a column that no file has.
  const retype = (text) => (text.trim() || role === "lever") && set({ formula: text, parents: null, lags: null });
  return html`<div class="traits" role="group" aria-label=${t("More on {name}", { name })}>
    ${(formula || role === "lever") &&
    html`<div class="stack snug whole">
      <${Field} label=${t("Formula")}><${Input} placeholder=${t("Only if it follows other levers")} value=${formula} onText=${retype} /><//>
      ${formula && html`<${Checked} faults=${faults} />`}
    </div>`}
    ${!formula &&
    html`<${Field} label=${t("Holds")}><${Select} options=${kinds} value=${kind} onPick=${(next) => set({ kind: next })} /><//>
      ${value("blank", t("An empty cell means"))}
      ${["binary", undefined].includes(kind) && value("positive", t("The value to count"))}`}
    ${role !== "label" && ["number", undefined].includes(kind) && [number("min", t("Lowest allowed")), number("max", t("Highest allowed"))]}
    <${Field} label=${t("Other names")}>
      <${Input} placeholder=${"a; b"} value=${listOf(variable.aliases).join("; ")} onText=${(text) => set({ aliases: linesOf(text.replace(/[;；]/g, "\n")) })} />
    <//>
    ${role === "lever" && html`<${OfLever} ...${{ name, spec, set, onSpec }} />`}
    ${role === "outcome" && number("negligible", t("A change too small to matter"))}
    ${role === "outcome" && !formula && html`<${OfLearned} ...${{ name, spec, set }} />`}
  </div>`;
}
