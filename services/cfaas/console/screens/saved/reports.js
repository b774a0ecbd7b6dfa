// A report of some scenarios, as a workbook or as a page to print.

import { api } from "../../lib/api.js";
import { useCurrent } from "../../lib/current.js";
import { download } from "../../lib/exports.js";
import { useAction } from "../../lib/hooks.js";
import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { Failure } from "../../parts/states.js";

/** `result` is "latest" or "pinned". */
export function Reports({ scenarios, result = "latest", children }) {
  const { context } = useCurrent();
  const making = useAction();
  async function make(format) {
    const body = { business_context: context, scenarios: scenarios.map(({ id }) => id), format, result };
    download([context, scenarios.length > 1 ? t("Report") : scenarios[0].name], format, await api.file("POST", "reports", { body }));
  }
  const button = (format, label) => html`<button disabled=${making.busy || !scenarios.length} onClick=${() => making.run(() => make(format))}>${label}</button>`;
  return html`<div class="row">${children}${button("xlsx", t("Excel report"))}${button("html", t("Report to print"))}</div><${Failure} error=${making.error} />`;
}
