// The parts of a spec that most tables do without.

import { submitting } from "../../lib/hooks.js";
import { html, useState } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { edited, linesOf, listOf } from "../../lib/values.js";
import { Field, Input, LinesInput, naming, NumberInput, Select } from "../../parts/inputs.js";
import { Checked, useCheck } from "./checking.js";
import { columnsOf, recordedOf, withRole, withVariable } from "./roles.js";

const refuseTaken = (spec) => ({ target }) => target.setCustomValidity(columnsOf(spec).includes(target.value.trim()) ? t("A column has this name already.") : "");

export function Computed({ spec, onSpec }) {
  const [{ name = "", formula = "" }, setDraft] = useState({});
  const next = withVariable(spec, name.trim() || t("Formula"), { role: "outcome", formula });
  const faults = useCheck(formula.trim() ? next : null);
  function add() {
    // The service takes a ratio of amounts as the ratio of their sums, which adding up would spoil.
    onSpec(withVariable(next, name.trim(), { aggregate: formula.includes("/") ? null : "sum" }));
    setDraft({});
  }
  function rename(event) {
    refuseTaken(spec)(event);
    setDraft({ formula, name: event.target.value });
  }
  return html`<details>
    <summary>${t("Add a calculated result, such as profit")}</summary>
    <form class="stack snug" onSubmit=${submitting(add)}>
      <div class="inline">
        <${Field} label=${t("Name")}><input ...${naming()} placeholder="profit" value=${name} onInput=${rename} /><//>
        <${Field} label=${t("Formula")}><input required placeholder="(price - cost) * units" value=${formula} onInput=${({ target }) => setDraft({ name, formula: target.value })} /><//>
        <button disabled=${faults?.length > 0}>${t("Add")}</button>
      </div>
      <${Checked} faults=${faults} />
    </form>
  </details>`;
}

/** For a column that the stored table lacks. */
export const Restored = ({ spec, onSpec }) =>
  html`<details>
    <summary>${t("Bring back a column that was left out")}</summary>
    <form class="inline" key=${columnsOf(spec).length} onSubmit=${submitting(({ name }) => onSpec(withRole(spec, name, "condition")))}>
      <${Field} label=${t("Its name in the file")}><input name="name" ...${naming()} onInput=${refuseTaken(spec)} /><//>
      <button>${t("Bring it back")}</button>
    </form>
  </details>`;

export const Rules = ({ spec, faults, onSpec }) =>
  html`<details>
    <summary>${t("Rules that no scenario may break")}</summary>
    <div class="stack snug">
      <${Field} label=${t("One rule a line")}>
        <${LinesInput} placeholder="price >= 1.1 * cost" lines=${spec.constraints} onLines=${(constraints) => onSpec(edited(spec, { constraints }))} />
      <//>
      ${spec.constraints?.length > 0 && html`<${Checked} faults=${faults} />`}
    </div>
  </details>`;

export function WholeTable({ spec, onSpec }) {
  const set = (changes) => onSpec(edited(spec, changes));
  const columns = [[null, t("Nothing")], ...recordedOf(spec)];
  return html`<details>
    <summary>${t("Holidays, weights and privacy")}</summary>
    <div class="traits">
      <${Field} label=${t("Country of the holidays")}>
        <${Input} placeholder="CN; US" value=${listOf(spec.holidays).join("; ")} onText=${(text) => set({ holidays: linesOf(text.toUpperCase().replace(/[;,]/g, "\n")) })} />
      <//>
      <${Field} label=${t("Column of weights")}><${Select} options=${columns} value=${spec.weight} onPick=${(weight) => set({ weight })} /><//>
      <${Field} label=${t("Column that names people")}>
        <${Select} options=${columns} value=${spec.privacy?.subject} onPick=${(subject) => set({ privacy: subject && { ...spec.privacy, subject } })} />
      <//>
      ${spec.privacy &&
      html`<${Field} label=${t("Fewest people in a figure")}>
        <${NumberInput} min="1" step="1" placeholder="10" value=${spec.privacy.min_group} onNumber=${(min_group) => set({ privacy: edited(spec.privacy, { min_group }) })} />
      <//>`}
    </div>
  </details>`;
}
