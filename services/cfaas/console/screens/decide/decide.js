// Decide: four ways to weigh options, all on one choice of outcome and rows.

import { html, useState } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { edited, mainOutcome, named } from "../../lib/questions.js";
import { Card, Segments } from "../../parts/controls.js";
import { Scope } from "../../parts/scope.js";
import { Empty } from "../../parts/states.js";
import { Understood } from "../../parts/understood.js";
import { Compare } from "./compare.js";
import { Curve } from "./curve.js";
import { Explore } from "./explore.js";
import { GoalSeek } from "./goal-seek.js";

const VIEWS = { compare: Compare, explore: Explore, curve: Curve, seek: GoalSeek };

export function Decide({ context, catalog, question }) {
  const { intervention, query, group_by, every, ...linked } = question;
  const [scope, setScope] = useState({ outcome: mainOutcome(catalog.spec), ...linked });
  const [scenarios, setScenarios] = useState([{ id: 0, intervention }, { id: 1 }]);
  const [view, setView] = useState("compare");
  const edit = (changes) => setScope(edited(scope, changes));
  const levers = named(catalog.spec, "lever");
  const views = [["compare", t("Compare")], ["explore", t("What matters")], ["curve", t("Response curve")], ["seek", t("Goal seek")]];
  if (!levers.length)
    return html`<${Card}>
      <${Empty} icon="decide" title=${t("There is nothing to decide yet")}>
        <p>${t("Add the table again, and mark a column as one that you control.")}</p>
      <//>
    <//>`;
  return html`<div class="tabs"><${Segments} label=${t("View")} options=${views} value=${view} onPick=${setView} /></div>
    <details class="card scope">
      <summary>${t("What to measure")}</summary>
      <div class="tiles"><${Scope} catalog=${catalog} question=${scope} edit=${edit} /></div>
    </details>
    <${Understood} question=${scope} spec=${catalog.spec} edit=${edit} />
    <${VIEWS[view]} ...${{ context, catalog, scope, levers, scenarios, setScenarios }} />`;
}
