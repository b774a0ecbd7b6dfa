// Goal seek: the settings that best meet a goal, within rules.

import { useCurrent } from "../../lib/current.js";
import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { useRequest } from "../../lib/replies.js";
import { named } from "../../lib/spec.js";
import { Card } from "../../parts/controls.js";
import { Field, Select } from "../../parts/inputs.js";
import { changeKinds } from "../../parts/levers.js";
import { NoLevers, RunBench, ScopeCard } from "../bench.js";
import { Goal, LeverChoice, Limits } from "./search-fields.js";

const MOST_AT_FIRST = 3;

export function GoalSeek() {
  const levers = named(useCurrent().catalog.spec, "lever");
  const [request, edit] = useRequest({ levers: levers.slice(0, MOST_AT_FIRST), goal: "max" });
  if (!levers.length) return html`<${NoLevers} />`;
  const about = t("The search stays within levels that your levers have had, and keeps to your rules.");
  return html`<${RunBench} kind="optimization" ...${{ request, edit, about }} action=${t("Find the best settings")} icon="decide" title=${t("Name a goal")}>
    <${Card} title=${t("The search")}>
      <${Goal} ...${{ request, edit }} targets />
      <${LeverChoice} ...${{ request, edit, levers }} />
      <${Field} label=${t("Kind of change")}><${Select} options=${changeKinds()} value=${request.vary ?? "set"} onPick=${(vary) => edit({ vary })} /><//>
      <${Limits} ...${{ request, edit }} />
    <//>
    <${ScopeCard} ...${{ request, edit }} />
  <//>`;
}
