// How a file is read, where it leaves that open.

import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { edited, linesOf, listOf } from "../../lib/values.js";
import { Check, Field, Input, Select } from "../../parts/inputs.js";

/** `children` come last. */
export function Reading({ spec, onSpec, open, withSheet, children }) {
  const read = spec.read ?? {};
  const set = (changes) => onSpec(edited(spec, { read: edited(read, changes) }));
  const choice = (setting, label, options) =>
    html`<${Field} label=${label}><${Select} options=${[[null, t("Automatic")], ...options]} value=${read[setting]} onPick=${(value) => set({ [setting]: value })} /><//>`;
  const typed = (setting, label, example, parse = (text) => text) =>
    html`<${Field} label=${label}><${Input} placeholder=${example} value=${listOf(read[setting]).join("; ")} onText=${(text) => set({ [setting]: parse(text.trim()) })} /><//>`;
  return html`<details open=${open || undefined}>
    <summary>${t("How to read the file")}</summary>
    <div class="traits">
      ${choice("date_order", t("Dates"), [["dmy", t("Day first")], ["mdy", t("Month first")], ["ymd", t("Year first")]])}
      ${choice("decimal", t("Decimal mark"), [[".", "1,234.5"], [",", "1.234,5"]])}
      ${choice("encoding", t("Encoding"), ["utf-8", "utf-16le", "gb18030", "big5", "cp1252", "cp1250"])}
      ${typed("timezone", t("Time zone"), "Asia/Shanghai")}
      ${withSheet && typed("sheet", t("Sheet"), t("Automatic"))}
      ${typed("header_row", t("Row with the column names"), "1", (text) => Number(text) || null)}
      ${typed("missing", t("Marks for a missing value"), "-999; n/a", (text) => linesOf(text.replaceAll(";", "\n")))}
      ${read.wide && typed("variable_column", t("Column that names each row's variable"))}
      <div class="whole">
        <${Check} checked=${read.wide} onCheck=${(wide) => set({ wide: wide || null, variable_column: null })}>${t("Periods run across the columns")}<//>
        <${Check} checked=${spec.transactions} onCheck=${(on) => onSpec(edited(spec, { transactions: on || null }))}>${t("Each row is an order or an event")}<//>
      </div>
      ${children && html`<div class="whole">${children}</div>`}
    </div>
  </details>`;
}
