// A question's parts. The controls beside them change each one, and its cross removes it.

import { html } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { changeText, edited, filterText, windowText } from "../lib/questions.js";
import { RemoveButton } from "./controls.js";

/** Each part as [text, the edit that removes it]. */
function partsOf(question, spec, anchors) {
  const entries = (field, word) =>
    Object.entries(question[field] ?? {}).map((entry) => [word(entry), { [field]: edited(question[field], { [entry[0]]: null }) }]);
  const items = (field, word) =>
    [question[field] ?? []].flat().map((item, _, all) => [word(item), { [field]: all.filter((other) => other !== item) }]);
  const single = (field, word, also) => (question[field] ? [[word(question[field]), { [field]: null, ...also }]] : []);
  const change = ([name, changes]) => `${name} ${changeText(changes, spec.variables[name]?.unit)}`;
  const event = (id) => ({ name: anchors.find((anchor) => anchor.id === id)?.name ?? id });
  return [
    ...entries("intervention", change),
    ...entries("versus", (entry) => t("against {change}", { change: change(entry) })),
    ...items("without", (id) => t("without {name}", event(id))),
    ...items("ignore", (id) => t("ignoring {name}", event(id))),
    ...entries("assume", (entry) => t("assuming {values}", { values: filterText(entry) })),
    ...entries("where", filterText),
    ...single("window", windowText),
    ...single("horizon", (span) => (typeof span === "number" ? t("next {span} steps", { span }) : t("next {span}", { span })), { assume: null }),
    ...items("group_by", (name) => t("by {name}", { name })),
    ...single("every", (span) => t("every {span}", { span })),
  ];
}

export const Understood = ({ question, spec, anchors = [], edit }) =>
  html`<div class="understood" role="group" aria-label=${t("Understood as")}>
    <span class="hint">${t("Understood as")}</span>
    <span class="chip fixed">${question.outcome}</span>
    ${partsOf(question, spec, anchors).map(
      ([text, removal]) => html`<span class="chip">${text}<${RemoveButton} name=${text} onClick=${() => edit(removal)} /></span>`,
    )}
  </div>`;
