// What if: words and controls edit one question, and the answer follows. Peaks and retention are
// the same question, measured another way.

import { link, useAddress } from "../../lib/address.js";
import { useCurrent } from "../../lib/current.js";
import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { useReply, useRequest } from "../../lib/replies.js";
import { endingOf, groupings, learnedOutcomes, named } from "../../lib/spec.js";
import { edited, listOf, valueOf } from "../../lib/values.js";
import { Card } from "../../parts/controls.js";
import { Choices, Field, Input, Select } from "../../parts/inputs.js";
import { Levers } from "../../parts/levers.js";
import { LiveBench, ScopeCard, Unsuited } from "../bench.js";
import { Beginnings } from "./beginnings.js";
import { Wording } from "./wording.js";

const PEAKS = ["max", { quantile: 0.99 }, { quantile: 0.95 }, { quantile: 0.9 }, { quantile: 0.05 }, "min"];
const USUAL_STAY = 12;

function Breakdown({ request, edit }) {
  const { catalog } = useCurrent();
  const none = [null, t("Do not split")];
  const groups = groupings(catalog).map((name) => [[name], name]);
  const buckets = [["1d", t("Day")], ["1w", t("Week")], ["1mo", t("Month")], ["3mo", t("Quarter")], ["1y", t("Year")]];
  const step = catalog.timeline?.step;
  const finest = Math.max(0, buckets.findIndex(([bucket]) => bucket === step));
  const others = named(catalog.spec, "outcome").filter((name) => name !== request.outcome);
  return html`<div class="pair">
      ${groups.length > 0 &&
      html`<${Field} label=${t("Split by group")}><${Select} options=${[none, ...groups]} value=${request.group_by} onPick=${(group_by) => edit({ group_by })} /><//>`}
      ${typeof step === "string" &&
      html`<${Field} label=${t("Split by time")}><${Select} options=${[none, ...buckets.slice(finest)]} value=${request.every} onPick=${(every) => edit({ every })} /><//>`}
    </div>
    ${others.length > 0 && html`<${Choices} label=${t("Also show")} options=${others} chosen=${listOf(request.also)} onChoose=${(also) => edit({ also })} />`}`;
}

/** With no `starter`, nothing is asked until a person asks. */
function Question({ starter, aggregates, period, Extra }) {
  const { context, catalog } = useCurrent();
  const { q, scope, words } = useAddress();
  const [request, edit] = useRequest(starter);
  const asking = !words && Boolean(q ?? scope ?? starter);
  const reply = useReply("counterfactual", asking ? request : null);
  const idle = !asking && (words ? html`<${Wording} />` : html`<${Beginnings} />`);
  const { intervention, group_by, every, also, ...compared } = request;
  const tools = html`<a class="button" href=${link("decide", { context, q: compared, options: [edited({ intervention }), {}] })}>${t("Compare")}</a>`;
  // Controls that are touched while a sentence is being read hold only what was touched.
  const change = (fields) => edit(words && !q?.outcome ? { outcome: null, ...fields } : fields);
  return html`<${LiveBench} kind="counterfactual" ...${{ request, edit, reply, idle, tools }}>
    ${named(catalog.spec, "lever", "condition").length > 0 &&
    html`<${Card} title=${t("What if…")}><${Levers} intervention=${intervention} onChange=${(next) => change({ intervention: next })} /><//>`}
    <${ScopeCard} ...${{ request, aggregates, period }} edit=${change}>
      ${Extra && html`<${Extra} request=${request} edit=${change} />`}
      <${Breakdown} request=${request} edit=${change} />
    <//>
  <//>`;
}

export const WhatIf = () => html`<${Question} />`;

export function Peaks() {
  const { spec, columns } = useCurrent().catalog;
  const outcome = learnedOutcomes(spec).findLast((name) => columns[name]?.kind === "number");
  if (!outcome) return html`<${Unsuited} icon="ask" title=${t("There is no number to find the peak of")}>${t("Mark a column of numbers as a result.")}<//>`;
  return html`<${Question} starter=${{ outcome, aggregate: { quantile: 0.95 } }} aggregates=${PEAKS} />`;
}

const Within = ({ request, edit }) =>
  html`<${Field} label=${t("Steps from each one's start")}><${Input} value=${request.within} onText=${(text) => edit({ within: valueOf(text) })} /><//>`;

export function Retention() {
  const outcome = endingOf(useCurrent().catalog.spec);
  if (!outcome)
    return html`<${Unsuited} icon="ask" title=${t("Nothing here ends a customer")}>${t("Give a result such as a cancellation the setting “It ends the entity's rows”.")}<//>`;
  return html`<${Question} starter=${{ outcome, within: USUAL_STAY }} period="none" Extra=${Within} />`;
}
