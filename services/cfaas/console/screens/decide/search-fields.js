// The fields that goal seek, budgets and price lists share.

import { useCurrent } from "../../lib/current.js";
import { tidy } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { numericLevers } from "../../lib/spec.js";
import { Check, Choices, Field, LinesInput, NumberInput, Select } from "../../parts/inputs.js";

/** With `targets`, the goal may also be a figure to reach. */
export function Goal({ request, edit, targets }) {
  const aimed = typeof request.goal === "object";
  const goals = [["max", t("Highest {outcome}", request)], ["min", t("Lowest {outcome}", request)], ...(targets || aimed ? [["target", t("Reach a target")]] : [])];
  const pick = (goal) => edit({ goal: goal === "target" ? { target: null } : goal });
  return html`<${Field} label=${t("Goal")}><${Select} options=${goals} value=${aimed ? "target" : request.goal} onPick=${pick} /><//>
    ${aimed && html`<${Field} label=${t("Target")}><${NumberInput} required value=${request.goal.target} onNumber=${(target) => edit({ goal: { target } })} /><//>`}`;
}

export const LeverChoice = ({ request, edit, levers }) =>
  html`<${Choices} label=${t("By changing")} options=${levers} chosen=${request.levers} fewest=${1} onChoose=${(chosen) => edit({ levers: chosen })} />`;

export function Limits({ request, edit }) {
  const { catalog } = useCurrent();
  const [lever] = numericLevers(catalog);
  const { max_change: most, constraints, extrapolate } = request;
  return html`<${Field} label=${t("Largest change (%)")}>
      <${NumberInput} min="0" placeholder=${t("No limit")} value=${most === undefined ? null : tidy(100 * most)} onNumber=${(next) => edit({ max_change: next === null ? null : tidy(next / 100) })} />
    <//>
    <${Field} label=${t("Constraints, one a line")}>
      <${LinesInput} placeholder=${lever && `mean(${lever}) <= ${Math.floor(catalog.columns[lever].high)}`} lines=${constraints} onLines=${(lines) => edit({ constraints: lines })} />
    <//>
    <${Check} checked=${extrapolate} onCheck=${(next) => edit({ extrapolate: next || null })}>${t("Allow levels that history has not seen")}<//>`;
}
