// An optimization: the settings that best meet a goal, within rules.

import { link, submitting, useAction } from "../../lib/hooks.js";
import { html, useEffect, useState } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { ask, changeText, essence, linesOf } from "../../lib/questions.js";
import { Card, Field, Figure, Select } from "../../parts/controls.js";
import { changeKinds } from "../../parts/levers.js";
import { Empty, Failure, Loading } from "../../parts/states.js";
import { Headline, Warnings } from "../../parts/verdict.js";

const MOST_AT_FIRST = 3;

function Outcome({ reply, context, spec }) {
  const { status, detail, settings, answer, gain } = reply;
  const titles = { optimal: t("The best settings"), infeasible: t("The goal is out of reach"), not_converged: t("The best found so far") };
  const setting = (name) => {
    const text = changeText(answer.interpreted.intervention?.[name] ?? settings[name], spec.variables[name].unit);
    return html`<${Figure} label=${name}>${text.replace(/^= /, "")}<//>`;
  };
  return html`<${Card} title=${titles[status]} hint=${detail}>
      ${answer && html`<dl class="figures settings">${Object.keys(settings).map(setting)}</dl>`}
      ${gain && !gain.sure && html`<p class="notice caution">${t("The data cannot confirm that this beats what you do now.")}</p>`}
      <${Warnings} answer=${reply} />
    <//>
    ${answer &&
    html`<${Card}>
      <${Headline} answer=${answer} />
      <a href=${link("ask", context, essence(answer.interpreted))}>${t("See the full answer")}</a>
    <//>`}`;
}

export function GoalSeek({ context, catalog, scope, levers }) {
  const [goal, setGoal] = useState("max");
  const [vary, setVary] = useState("set");
  const [chosen, setChosen] = useState(levers.slice(0, MOST_AT_FIRST));
  const search = useAction();
  useEffect(search.clear, [scope]);
  const toggle = (name) => setChosen(levers.filter((lever) => chosen.includes(lever) !== (lever === name)));
  function seek({ target, rules = "" }) {
    const aim = goal === "target" ? { target: Number(target) } : goal;
    search.run(() => ask(context, { ...scope, levers: chosen, goal: aim, vary, constraints: linesOf(rules) }, "optimizations"));
  }
  const goals = [["max", t("Highest {outcome}", scope)], ["min", t("Lowest {outcome}", scope)], ["target", t("Reach a target")]];
  const numeric = levers.find((name) => catalog.columns[name].kind === "number");
  return html`<div class="bench">
    <form class="card" onSubmit=${submitting(seek)}>
      <${Field} label=${t("Goal")}><${Select} options=${goals} value=${goal} onPick=${setGoal} /><//>
      ${goal === "target" && html`<${Field} label=${t("Target")}><input name="target" type="number" step="any" required /><//>`}
      <fieldset>
        <legend>${t("By changing")}</legend>
        ${levers.map((name) => html`<label class="check"><input type="checkbox" checked=${chosen.includes(name)} onChange=${() => toggle(name)} />${name}</label>`)}
      </fieldset>
      <${Field} label=${t("Kind of change")}><${Select} options=${changeKinds()} value=${vary} onPick=${setVary} /><//>
      <${Field} label=${t("Constraints, one a line")}>
        <textarea name="rules" rows="2" placeholder=${numeric && `mean(${numeric}) <= ${Math.floor(catalog.columns[numeric].high)}`} />
      <//>
      <button class="primary" disabled=${search.busy || !chosen.length}>${t("Find the best settings")}</button>
    </form>
    <div class="stack">
      <${Failure} error=${search.error} />
      ${search.value && html`<${Outcome} reply=${search.value} context=${context} spec=${catalog.spec} />`}
      ${search.busy && html`<${Card}><${Loading}>${t("Searching…")}<//><//>`}
      ${!search.value && !search.busy && !search.error &&
      html`<${Card}>
        <${Empty} icon="decide" title=${t("Name a goal")}>
          <p>${t("The search stays within levels that your levers have had, and keeps to your rules.")}</p>
        <//>
      <//>`}
    </div>
  </div>`;
}
