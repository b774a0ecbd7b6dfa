// Where to begin, while nothing is asked: some sentences for this context, and the latest questions.

import { link } from "../../lib/address.js";
import { useCurrent } from "../../lib/current.js";
import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { groupings, mainOutcome, numericLevers } from "../../lib/spec.js";
import { Card } from "../../parts/controls.js";
import { Empty } from "../../parts/states.js";
import { Recent } from "../saved/recent.js";

export function exampleSentences(catalog) {
  const { spec, timeline } = catalog;
  const levers = numericLevers(catalog);
  const [outcome, group] = [mainOutcome(spec), groupings(catalog).at(-1)];
  const words = { outcome, group, lever: levers[0], other: levers.at(-1) };
  const step = typeof timeline?.step === "string" ? timeline.step : "";
  return [
    levers.length > 0 && t("What would {outcome} be if {lever} were 5% higher?", words),
    levers.length > 0 && group && t("Cut {other} by 5%: {outcome} by {group}", words),
    /^\d+[mh]$/.test(step) && t("Forecast {outcome} for the next 24 hours", words),
    /^\d+[dw]$/.test(step) && t("Forecast {outcome} for the next 8 weeks", words),
    /^\d+[hdw]$/.test(step) && t("Why did {outcome} change last week?", words),
    levers.length > 0 && t("What {lever} maximizes {outcome}?", words),
  ].filter(Boolean);
}

export function Beginnings() {
  const { context, catalog } = useCurrent();
  return html`<${Card}>
      <${Empty} icon="ask" title=${t("What would you like to know?")}>
        <p>${t("Move a slider and the answer follows. Or start from one of these.")}</p>
        ${exampleSentences(catalog).map((words) => html`<a class="button suggestion" href=${link("ask", { context, words })}>${words}</a>`)}
      <//>
    <//>
    <${Recent} />`;
}
