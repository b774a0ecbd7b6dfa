// Scenarios side by side, each with its own sliders and answer.

import { amount, interval, percent, signed } from "../../lib/format.js";
import { link, useLoaded } from "../../lib/hooks.js";
import { html } from "../../lib/html.js";
import { language, t } from "../../lib/i18n.js";
import { ask, edited } from "../../lib/questions.js";
import { Card, Figure, RemoveButton } from "../../parts/controls.js";
import { Icon } from "../../parts/icon.js";
import { Levers } from "../../parts/levers.js";
import { Failure } from "../../parts/states.js";
import { Verdict, Warnings } from "../../parts/verdict.js";

const LETTERS = "ABCD";

function Scenario({ title, context, catalog, scope, intervention, onChange, onRemove }) {
  const question = edited(scope, { intervention });
  const reply = useLoaded(() => ask(context, question), [question, language]);
  const answer = reply.value;
  const changed = answer?.interpreted.intervention;
  const tools = html`<div class="row">
    ${changed && html`<${Verdict} answer=${answer} />`}
    ${onRemove && html`<${RemoveButton} name=${title} onClick=${onRemove} />`}
  </div>`;
  return html`<${Card} title=${title} tools=${tools}>
    <dl class="figures">
      <${Figure} label=${scope.outcome} note=${catalog.spec.variables[scope.outcome]?.unit}>${amount(answer?.intervention)}<//>
      <${Figure} label=${t("Difference")} note=${percent(answer?.delta_pct)}>${signed(answer?.delta)}<//>
    </dl>
    <p class="hint">
      ${changed ? `${t("Likely range (95%)")}: ${interval(answer.interval)}` : t("Move a slider to change something.")}
    </p>
    <${Levers} ...${{ catalog, intervention, onChange }} />
    <${Failure} error=${reply.error} retry=${reply.reload} />
    ${changed && html`<${Warnings} answer=${answer} /><a href=${link("ask", context, question)}>${t("See the full answer")}</a>`}
  <//>`;
}

export function Compare({ scenarios, setScenarios, context, catalog, scope }) {
  const add = () => setScenarios([...scenarios, { id: scenarios.at(-1).id + 1 }]);
  const card = ({ id, intervention }, index) => {
    const onChange = (next) => setScenarios(scenarios.with(index, { id, intervention: next }));
    const onRemove = scenarios.length > 2 && (() => setScenarios(scenarios.toSpliced(index, 1)));
    const title = t("Scenario {letter}", { letter: LETTERS[index] });
    return html`<${Scenario} key=${id} ...${{ title, context, catalog, scope, intervention, onChange, onRemove }} />`;
  };
  return html`<div class="scenarios">${scenarios.map(card)}</div>
    ${scenarios.length < LETTERS.length && html`<div><button onClick=${add}><${Icon} name="plus" />${t("Add a scenario")}</button></div>`}`;
}
