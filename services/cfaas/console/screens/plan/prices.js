// Price list: settings of its own for each product, store or other group.

import { useCurrent } from "../../lib/current.js";
import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { useRequest } from "../../lib/replies.js";
import { groupings, named, numericLevers } from "../../lib/spec.js";
import { Card } from "../../parts/controls.js";
import { Choices } from "../../parts/inputs.js";
import { NoLevers, RunBench, ScopeCard, Unsuited } from "../bench.js";
import { Goal, LeverChoice, Limits } from "../decide/search-fields.js";

const MOST_GROUPS = 10_000;

export function Prices() {
  const { catalog } = useCurrent();
  const [levers, groups] = [named(catalog.spec, "lever"), groupings(catalog, MOST_GROUPS)];
  const [request, edit] = useRequest({ levers: [...numericLevers(catalog), ...levers].slice(0, 1), goal: "max", per: groups.slice(0, 1) });
  if (!levers.length) return html`<${NoLevers} />`;
  if (!request.per) return html`<${Unsuited} icon="plan" title=${t("There are no groups to price")}>${t("Mark the column that names the product or the store.")}<//>`;
  const about = t("Each group gets its own setting, within the range that it has had. A constraint with sum() or mean() is shared by all.");
  return html`<${RunBench} kind="optimization" ...${{ request, edit, about }} action=${t("Find the list")} icon="plan" title=${t("A price for each")}>
    <${Card} title=${t("The search")}>
      <${Choices} label=${t("For each")} options=${groups} chosen=${request.per} fewest=${1} onChoose=${(per) => edit({ per })} />
      <${Goal} ...${{ request, edit }} />
      <${LeverChoice} ...${{ request, edit, levers }} />
      <${Limits} ...${{ request, edit }} />
    <//>
    <${ScopeCard} ...${{ request, edit }} />
  <//>`;
}
