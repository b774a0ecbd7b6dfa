// Who gets what: a short rule that assigns a lever's options, and a score for each row.

import { useCurrent } from "../../lib/current.js";
import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { useRequest } from "../../lib/replies.js";
import { groupings, named } from "../../lib/spec.js";
import { Card } from "../../parts/controls.js";
import { Choices, Field, NumberInput, Select } from "../../parts/inputs.js";
import { Levers } from "../../parts/levers.js";
import { Empty } from "../../parts/states.js";
import { NoLevers, RunBench, ScopeCard, Unsuited } from "../bench.js";
import { Goal } from "../decide/search-fields.js";

const MOST_OPTIONS = 8;
const NOTHING = /^(none|no|off|control|false|0|无|否)$/i;

const leversWithOptions = ({ spec, columns }) => named(spec, "lever").filter((name) => columns[name]?.levels.length > 1);

/** A lever's levels, beginning with the one that reads as doing nothing. */
const optionsOf = ({ columns }, lever) => (columns[lever]?.levels ?? []).toSorted((one, other) => NOTHING.test(other) - NOTHING.test(one));

export function Targeting() {
  const { catalog } = useCurrent();
  const levers = leversWithOptions(catalog);
  const choose = (lever) => ({ lever, options: optionsOf(catalog, lever).slice(0, MOST_OPTIONS) });
  const [request, edit] = useRequest({ ...choose(levers[0]), goal: "max" });
  if (!request.lever)
    return html`<${Unsuited} icon="plan" title=${t("No lever here has options")}>${t("Targeting assigns a lever such as an offer, which has a few levels.")}<//>`;
  const levels = optionsOf(catalog, request.lever);
  const [usual, ...others] = request.options ?? levels;
  const conditions = named(catalog.spec, "condition");
  const about = t("Half of the rows choose the rules, and the other half show what they gain.");
  return html`<${RunBench} kind="policy" ...${{ request, edit, about }} action=${t("Find the rules")} icon="plan" title=${t("Who should get it?")}>
    <${Card} title=${t("The search")}>
      <div class="pair">
        <${Field} label=${t("Lever")}><${Select} options=${levers} value=${request.lever} onPick=${(lever) => edit(choose(lever))} /><//>
        <${Field} label=${t("By default")}>
          <${Select} options=${levels} value=${usual} onPick=${(next) => edit({ options: [...new Set([next, usual, ...others])] })} />
        <//>
      </div>
      <${Choices} label=${t("Options")} options=${levels.filter((level) => level !== usual)} chosen=${others} fewest=${1} onChoose=${(chosen) => edit({ options: [usual, ...chosen] })} />
      <${Goal} ...${{ request, edit }} />
      <${Field} label=${t("Most rows to target")}>
        <${NumberInput} min="1" step="1" placeholder=${t("No limit")} value=${request.capacity} onNumber=${(capacity) => edit({ capacity })} />
      <//>
      <${Choices} label=${t("Rules may test")} options=${conditions} chosen=${request.using ?? conditions} fewest=${1} onChoose=${(using) => edit({ using })} />
    <//>
    <${ScopeCard} ...${{ request, edit }} period="past" />
  <//>`;
}

export function Scores() {
  const { catalog, mayEdit } = useCurrent();
  const [lever] = leversWithOptions(catalog);
  const [usual, other] = optionsOf(catalog, lever);
  const [request, edit] = useRequest(lever && { intervention: { [lever]: other }, versus: { [lever]: usual } });
  if (!named(catalog.spec, "lever").length) return html`<${NoLevers} />`;
  if (!mayEdit) return html`<${Card}><${Empty} icon="admin" title=${t("Scores show single rows, so they need an editor's key")} /><//>`;
  const about = t("A score is what the model expects of a change, given the row's causes. It never reads the row's own outcome.");
  return html`<${RunBench} kind="effects" ...${{ request, edit, about }} ready=${Boolean(request.intervention)} action=${t("Score the rows")} icon="plan" title=${t("Who gains most?")}>
    <${Card} title=${t("What if…")}><${Levers} intervention=${request.intervention} onChange=${(intervention) => edit({ intervention })} /><//>
    <${Card} title=${t("Compared with")}><${Levers} intervention=${request.versus} onChange=${(versus) => edit({ versus })} /><//>
    <${ScopeCard} ...${{ request, edit }}>
      ${groupings(catalog).length > 0 && html`<${Choices} label=${t("For each")} options=${groupings(catalog)} chosen=${request.per} onChoose=${(per) => edit({ per })} />`}
    <//>
  <//>`;
}
