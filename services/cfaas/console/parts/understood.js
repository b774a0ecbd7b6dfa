// A request's parts. The controls beside them change each one, and its cross removes it.

import { useCurrent } from "../lib/current.js";
import { nameAmong } from "../lib/events.js";
import { setting } from "../lib/format.js";
import { html } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { changeText, filterText, outlooks, scopeText, whenText, windowText } from "../lib/phrases.js";
import { edited, listOf } from "../lib/values.js";
import { RemoveButton } from "./controls.js";

/** Each part as [text, the edit that removes it]. */
function partsOf(request, spec, events) {
  const entries = (field, word) =>
    Object.entries(edited(request[field])).map((entry) => [word(entry), { [field]: edited(request[field], { [entry[0]]: null }) }]);
  const items = (field, word) => listOf(request[field]).map((item, _, all) => [word(item), { [field]: all.filter((other) => other !== item) }]);
  const single = (field, word, also) => (request[field] ? [[word(request[field]), { [field]: null, ...also }]] : []);
  const change = ([name, changes]) => `${name} ${changeText(changes, spec.variables[name]?.unit)}`;
  const event = (id) => ({ name: nameAmong(events, id) });
  const length = (span) => (typeof span === "number" ? t("{span} steps", { span }) : span);
  return [
    ...entries("intervention", change),
    ...entries("versus", (entry) => t("against {change}", { change: change(entry) })),
    ...items("without", (id) => t("without {name}", event(id))),
    ...items("ignore", (id) => t("ignoring {name}", event(id))),
    ...(Array.isArray(request.assume)
      ? single("assume", () => t("assuming {values}", { values: t("a table of values") }))
      : entries("assume", (entry) => t("assuming {values}", { values: filterText(entry) }))),
    ...entries("where", filterText),
    ...single("window", windowText),
    ...entries("when", whenText),
    ...single("horizon", (span) => t("next {span}", { span: length(span) }), { assume: null, outlook: null }),
    ...single("outlook", (outlook) => new Map(outlooks()).get(outlook)),
    ...single("within", (span) => t("within {span}", { span: length(span) })),
    ...single("against", (rows) => t("against {change}", { change: scopeText(rows) })),
    ...items("also", (name) => t("and {name}", { name })),
    ...items("group_by", (name) => t("by {name}", { name })),
    ...single("every", (span) => t("every {span}", { span })),
    ...single("negligible", (size) => t("negligible under {size}", { size: setting(size) })),
  ];
}

export function Understood({ request, edit }) {
  const { catalog, events } = useCurrent();
  return html`<div class="understood" role="group" aria-label=${t("Understood as")}>
    <span class="hint">${t("Understood as")}</span>
    <span class="chip fixed">${request.outcome ?? t("A stored forecast")}</span>
    ${partsOf(request, catalog.spec, events).map(
      ([text, removal]) => html`<span class="chip">${text}<${RemoveButton} name=${text} onClick=${() => edit(removal)} /></span>`,
    )}
  </div>`;
}
