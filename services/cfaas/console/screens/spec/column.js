// One column of a spec: its role, and behind "More" all else that can be said of it.

import { html, useState } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { Input, Select } from "../../parts/inputs.js";
import { Message } from "../../parts/states.js";
import { roleOf, roles, withRole, withVariable } from "./roles.js";
import { Traits } from "./traits.js";

export function kindText(kind) {
  const texts = {
    number: t("Numbers"),
    binary: t("Two values"),
    category: t("Categories"),
    date: t("Dates"),
    datetime: t("Dates and times"),
    step: t("Numbered periods"),
  };
  return texts[kind] ?? "";
}

/** `base` is the spec as it was drafted or stored, and `asked` the setting that an upload was refused for. */
export function Column({ name, spec, base, reason, asked, faults, onSpec }) {
  const [opened, setOpened] = useState(null);
  const [role, variable] = [roleOf(spec, name), spec.variables[name]];
  const open = variable && (opened ?? Boolean(asked?.startsWith(`variables.${name}.`)));
  const kind = variable?.kind ?? base.variables[name]?.kind;
  const set = (changes) => onSpec(withVariable(spec, name, changes));
  const options = roles().filter(([each]) => !variable?.formula || [role, "ignored"].includes(each));
  const aggregates = role === "lever" ? [[null, t("Automatic")], ["mean", t("A setting")], ["sum", t("Total")]] : [[null, t("Automatic")], ["mean", t("Average")], ["sum", t("Total")]];
  const numeric = ["lever", "condition", "outcome"].includes(role) && ["number", undefined].includes(kind);
  // A calculated result that was left out has no column to come back from.
  const pick = (next) => onSpec(base.variables[name]?.formula && next !== "ignored" ? withVariable(spec, name, base.variables[name]) : withRole(spec, name, next));
  return html`<li class="column">
    <div class="column-name ${role}">
      <div class="row"><strong>${name}</strong>${variable?.guessed && html`<span class="badge amber">${t("A guess")}</span>`}</div>
      <span class="hint">${variable?.formula ? `= ${variable.formula}` : kindText(kind)}</span>
      ${reason && role === roleOf(base, name) && html`<span class="hint"><${Message} text=${reason} /></span>`}
    </div>
    <div class="column-role">
      <${Select} label=${t("Role of {name}", { name })} options=${options} value=${role} onPick=${pick} />
      <div class="row">
        ${numeric && html`<${Input} aria-label=${t("Unit of {name}", { name })} placeholder=${t("Unit")} value=${variable.unit} onText=${(text) => set({ unit: text.trim() })} />`}
        ${(role === "outcome" || (role === "lever" && numeric)) &&
        html`<${Select} label=${t("How {name} adds up", { name })} options=${aggregates} value=${variable.aggregate} describe=${() => t("By its formula")} onPick=${(aggregate) => set({ aggregate })} />`}
        ${variable?.guessed && html`<button type="button" class="quiet" aria-label=${t("Confirm {name}", { name })} onClick=${() => set({ guessed: null })}>${t("Confirm")}</button>`}
        ${variable && html`<button type="button" class="quiet" aria-label=${t("More on {name}", { name })} aria-expanded=${open} onClick=${() => setOpened(!open)}>${t("More")}</button>`}
      </div>
    </div>
    ${open && html`<${Traits} ...${{ name, spec, faults, onSpec }} />`}
  </li>`;
}
