// Scenarios side by side, each with its own sliders and answer.

import { amend, here, useAddress } from "../../lib/address.js";
import { useCurrent } from "../../lib/current.js";
import { amount, interval, percent, signed } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { useReply, useRequest } from "../../lib/replies.js";
import { changesNothing, linkToResult } from "../../lib/requests.js";
import { named } from "../../lib/spec.js";
import { edited } from "../../lib/values.js";
import { Card, Figure, RemoveButton } from "../../parts/controls.js";
import { Icon } from "../../parts/icon.js";
import { Levers } from "../../parts/levers.js";
import { Scope } from "../../parts/scope.js";
import { Failure, Updating } from "../../parts/states.js";
import { Understood } from "../../parts/understood.js";
import { SaveButton } from "../../results/save.js";
import { Verdict, Warnings } from "../../results/verdict.js";
import { NoLevers } from "../bench.js";

const LETTERS = "ABCD";
const optionsAt = ({ options = [{}, {}] }) => options;

function Scenario({ title, request, onChange, onRemove }) {
  const { context } = useCurrent();
  const reply = useReply("counterfactual", { ...request, output_format: "delta" });
  const answer = reply.value;
  const changed = answer && !changesNothing(answer);
  const tools = html`<div class="row">
    ${answer && html`<${Verdict} answer=${answer} />`}
    ${onRemove && html`<${RemoveButton} name=${title} onClick=${onRemove} />`}
  </div>`;
  return html`<${Card} title=${title} tools=${tools} aria-label=${title} aria-busy=${reply.busy}>
    ${reply.busy && html`<${Updating} />`}
    <dl class="figures">
      <${Figure} label=${answer?.outcome ?? request.outcome} note=${answer?.unit}>${amount(answer?.intervention)}<//>
      <${Figure} label=${t("Difference")} note=${percent(answer?.delta_pct)}>${signed(answer?.delta)}<//>
    </dl>
    <p class="hint">${changed ? `${t("Likely range (95%)")}: ${interval(answer.interval)}` : t("Move a slider to change something.")}</p>
    <${Levers} intervention=${request.intervention} onChange=${onChange} />
    <${Failure} error=${reply.error} retry=${reply.reload} />
    ${changed &&
    html`<${Warnings} warnings=${answer.warnings} />
      <div class="row spread"><a href=${linkToResult(context, "counterfactual", request)}>${t("See the full answer")}</a><${SaveButton} kind="counterfactual" reply=${answer} /></div>`}
  <//>`;
}

export function Compare() {
  const { spec } = useCurrent().catalog;
  const [scope, edit] = useRequest();
  const options = optionsAt(useAddress());
  const update = (change) => amend({ options: change(optionsAt(here())) });
  if (!named(spec, "lever").length) return html`<${NoLevers} />`;
  const card = (option, at) => {
    const onChange = (intervention) => update((all) => all.with(at, edited({ intervention })));
    const onRemove = options.length > 2 && (() => update((all) => all.toSpliced(at, 1)));
    return html`<${Scenario} key=${`${at} of ${options.length}`} title=${t("Scenario {letter}", { letter: LETTERS[at] })} request=${edited(scope, option)} ...${{ onChange, onRemove }} />`;
  };
  return html`<details class="card scope">
      <summary>${t("What to measure")}</summary>
      <div class="tiles"><${Scope} request=${scope} edit=${edit} /></div>
    </details>
    <${Understood} request=${scope} edit=${edit} />
    <div class="scenarios">${options.map(card)}</div>
    ${options.length < LETTERS.length && html`<div><button onClick=${() => update((all) => [...all, {}])}><${Icon} name="plus" />${t("Add a scenario")}</button></div>`}`;
}
