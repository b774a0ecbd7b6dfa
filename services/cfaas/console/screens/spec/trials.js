// Results of trials, which the fit weighs with the table.

import { interval, signed } from "../../lib/format.js";
import { submitting } from "../../lib/hooks.js";
import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { interventionText, scopeText } from "../../lib/phrases.js";
import { named } from "../../lib/spec.js";
import { edited, valueOf } from "../../lib/values.js";
import { RemoveButton } from "../../parts/controls.js";
import { Field } from "../../parts/inputs.js";
import { changeKinds } from "../../parts/levers.js";
import { columnsOf } from "./roles.js";

function trialOf(fields) {
  const { outcome, lever, kind, aggregate, column } = fields;
  const [size, other, start, end, level, delta, low, high] = ["size", "other", "start", "end", "level", "delta", "low", "high"].map((name) => valueOf(fields[name] ?? ""));
  return edited({
    outcome,
    intervention: { [lever]: { [kind]: kind === "scale" ? 1 + size / 100 : size } },
    versus: edited({ [lever]: other }),
    where: column && edited({ [column]: level }),
    window: edited({ start, end }),
    aggregate,
    delta,
    interval: [low, high],
  });
}

export function Trials({ spec, onSpec }) {
  const trials = spec.experiments ?? [];
  const set = (experiments) => onSpec(edited(spec, { experiments }));
  const choice = (name, label, options) =>
    html`<${Field} label=${label}><select name=${name}>${options.map((option) => [option].flat()).map(([value, text = value]) => html`<option value=${value}>${text}</option>`)}</select><//>`;
  const typed = (name, label, rest) => html`<${Field} label=${label}><input name=${name} ...${rest} /><//>`;
  const figure = { type: "number", step: "any", required: true };
  function entry(trial, at) {
    const text = [interventionText(trial.intervention), scopeText(trial)].filter(Boolean).join(", ");
    return html`<li class="row spread">
      <span>${text}: ${trial.outcome} ${signed(trial.delta)} (${interval(trial.interval)})</span>
      <${RemoveButton} name=${text} onClick=${() => set(trials.toSpliced(at, 1))} />
    </li>`;
  }
  return html`<details>
    <summary>${t("Trials")}${trials.length > 0 && ` (${trials.length})`}</summary>
    <ul class="list">${trials.map(entry)}</ul>
    <form class="traits" key=${trials.length} aria-label=${t("Trials")} onSubmit=${submitting((fields) => set([...trials, trialOf(fields)]))}>
      ${choice("lever", t("Lever"), named(spec, "lever"))}
      ${choice("kind", t("Kind of change"), changeKinds())}
      ${typed("size", t("Size or level"), { required: true })}
      ${typed("other", t("The other arm's level"), { placeholder: t("As it was") })}
      ${spec.time && [typed("start", t("From"), { placeholder: "2024-03-04" }), typed("end", t("To"), { placeholder: "2024-03-25" })]}
      ${choice("column", t("Only rows where"), [["", t("All")], ...columnsOf(spec).filter((name) => !named(spec, "lever", "outcome").includes(name) && name !== spec.time)])}
      ${typed("level", t("Has the value"))}
      ${choice("outcome", t("Outcome"), named(spec, "outcome"))}
      ${choice("aggregate", t("Measured as"), [["", t("Its usual way")], ["sum", t("Total")], ["mean", t("Average")]])}
      ${typed("delta", t("Difference"), figure)}
      ${typed("low", t("{title}: low", { title: t("Likely range (95%)") }), figure)}
      ${typed("high", t("{title}: high", { title: t("Likely range (95%)") }), figure)}
      <div class="whole"><button>${t("Add the trial")}</button></div>
    </form>
  </details>`;
}
