// Money: what each channel returned, and how to share out a budget.

import { useCurrent } from "../../lib/current.js";
import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { useReply, useRequest } from "../../lib/replies.js";
import { amountsOf, numericLevers } from "../../lib/spec.js";
import { usualHorizon } from "../../lib/timeline.js";
import { Card } from "../../parts/controls.js";
import { Field, NumberInput } from "../../parts/inputs.js";
import { LiveBench, NoLevers, RunBench, ScopeCard, Unsuited } from "../bench.js";
import { Goal, LeverChoice, Limits } from "../decide/search-fields.js";

export function Returns() {
  const levers = numericLevers(useCurrent().catalog);
  const [request, edit] = useRequest();
  const reply = useReply("contribution", levers.length ? request : null);
  if (!levers.length) return html`<${NoLevers} />`;
  return html`<${LiveBench} kind="contribution" ...${{ request, edit, reply }}>
    <${ScopeCard} ...${{ request, edit }}>
      <${LeverChoice} request=${{ levers: request.levers ?? reply.value?.interpreted.levers ?? levers }} ...${{ edit, levers }} />
    <//>
  <//>`;
}

export function Budget() {
  const { spec, timeline } = useCurrent().catalog;
  const levers = amountsOf(spec);
  const [request, edit] = useRequest({ levers, goal: "max", vary: "total", horizon: timeline && usualHorizon(timeline) });
  if (!request.levers)
    return html`<${Unsuited} icon="plan" title=${t("No lever here is money spent")}>${t("Set a lever to add up as a total, and it becomes a channel to plan.")}<//>`;
  const about = t("The plan is measured against the course that spend would take without it. Money that would not pay is left unspent.");
  return html`<${RunBench} kind="optimization" ...${{ request, edit, about }} action=${t("Share out the budget")} icon="plan" title=${t("Name a budget")}>
    <${Card} title=${t("The plan")}>
      <${Field} label=${t("Budget")}><${NumberInput} min="0" placeholder=${t("No limit")} value=${request.budget} onNumber=${(budget) => edit({ budget })} /><//>
      <${Goal} ...${{ request, edit }} targets />
      <${LeverChoice} ...${{ request, edit, levers }} />
      <${Limits} ...${{ request, edit }} />
    <//>
    <${ScopeCard} ...${{ request, edit }} />
  <//>`;
}
