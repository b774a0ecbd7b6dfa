// The parts of a spec that most tables do without.

import { submitting } from "../../lib/hooks.js";
import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { edited, linesOf } from "../../lib/questions.js";
import { Field, Select } from "../../parts/controls.js";
import { withVariable } from "./roles.js";

export function Computed({ spec, columns, onSpec }) {
  const add = ({ name, formula }) => onSpec(withVariable(spec, name.trim(), { role: "outcome", formula, aggregate: "sum" }));
  const check = ({ target }) => target.setCustomValidity(columns.includes(target.value.trim()) ? t("A column has this name already.") : "");
  return html`<details>
    <summary>${t("Add a calculated result, such as profit")}</summary>
    <form class="inline" key=${columns.length} onSubmit=${submitting(add)}>
      <${Field} label=${t("Name")}><input name="name" required placeholder="profit" onInput=${check} /><//>
      <${Field} label=${t("Formula")}><input name="formula" required placeholder="(price - cost) * units" /><//>
      <button>${t("Add")}</button>
    </form>
  </details>`;
}

export const Rules = ({ spec, onSpec }) =>
  html`<details>
    <summary>${t("Rules that no scenario may break")}</summary>
    <${Field} label=${t("One rule a line")}>
      <textarea rows="2" placeholder="price >= 1.1 * cost" value=${(spec.constraints ?? []).join("\n")} onChange=${({ target }) => onSpec({ ...spec, constraints: linesOf(target.value) })} />
    <//>
  </details>`;

export function Reading({ spec, sheets = [], onSpec, onRead, open }) {
  const read = spec.read ?? {};
  const set = (changes) => onSpec({ ...spec, read: edited(read, changes) });
  const choice = (setting, label, options) =>
    html`<${Field} label=${label}>
      <${Select} options=${[[undefined, t("Automatic")], ...options]} value=${read[setting]} onPick=${(value) => set({ [setting]: value })} />
    <//>`;
  const typed = (setting, label, example, parse = (text) => text) =>
    html`<${Field} label=${label}>
      <input placeholder=${example} value=${[read[setting] ?? []].flat().join("; ")} onChange=${({ target }) => set({ [setting]: parse(target.value.trim()) })} />
    <//>`;
  return html`<details open=${open}>
    <summary>${t("How to read the file")}</summary>
    <div class="pair">
      ${choice("date_order", t("Dates"), [["dmy", t("Day first")], ["mdy", t("Month first")], ["ymd", t("Year first")]])}
      ${choice("decimal", t("Decimal mark"), [[".", "1,234.5"], [",", "1.234,5"]])}
      ${choice("encoding", t("Encoding"), ["utf-8", "utf-16le", "gb18030", "big5", "cp1252", "cp1250"])}
      ${typed("timezone", t("Time zone"), "Asia/Shanghai")}
      ${sheets.length > 1 && choice("sheet", t("Sheet"), sheets)}
      ${typed("header_row", t("Row with the column names"), "1", (text) => Number(text) || null)}
      ${typed("missing", t("Marks for a missing value"), "-999; n/a", (text) => linesOf(text.replaceAll(";", "\n")))}
    </div>
    <label class="check">
      <input type="checkbox" checked=${Boolean(spec.transactions)} onChange=${({ target }) => onSpec(edited(spec, { transactions: target.checked || null }))} />
      ${t("Each row is an order or an event, and many may have the same time")}
    </label>
    <button type="button" onClick=${() => onRead(read)}>${t("Read the file again")}</button>
  </details>`;
}
