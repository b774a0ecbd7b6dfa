// What a question measures: the outcome, the period and the rows.

import { html } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { edited, filterText, named } from "../lib/questions.js";
import { Field, Segments, Select } from "./controls.js";

const LISTED_LEVELS = 500;

/** The columns whose values name groups of rows. */
export function groupings({ spec, columns }) {
  const names = new Set([...[spec.entity ?? []].flat(), ...named(spec, "label"), ...(Array.isArray(spec.time) ? spec.time : [])]);
  return [...names].filter((name) => name !== spec.privacy?.subject && columns[name]?.levels.length > 1 && columns[name].levels.length <= LISTED_LEVELS);
}

export const usualHorizon = ({ step, max_horizon }) => Math.min(step === "1h" ? 24 : 12, max_horizon);

/** An input for a time on the table's own clock: a date, or a whole number. */
export function TimeInput({ timeline, value, onTime, ...rest }) {
  const counted = typeof timeline.first === "number";
  const shown = counted ? value : value?.slice(0, 10);
  const change = ({ target }) => onTime(counted && target.value ? Number(target.value) : target.value);
  return html`<input type=${counted ? "number" : "date"} value=${shown ?? ""} onChange=${change} ...${rest} />`;
}

function Period({ timeline, question, edit }) {
  const { window, horizon } = question;
  const turn = (to) => edit({ window: null, assume: null, horizon: to === "future" ? usualHorizon(timeline) : null });
  const end = (side, label, usual) =>
    html`<${Field} label=${label}>
      <${TimeInput} timeline=${timeline} value=${window?.[side] ?? usual} onTime=${(time) => edit({ window: edited(window, { [side]: time }) })} />
    <//>`;
  const ahead = ({ target: { value } }) => edit({ horizon: Number(value) || value.trim() || usualHorizon(timeline) });
  return html`<div class="stack"><${Segments} label=${t("Period")} options=${[["past", t("Looking back")], ["future", t("Looking ahead")]]} value=${horizon ? "future" : "past"} onPick=${turn} />
    ${horizon
      ? html`<${Field} label=${t("Steps ahead (one step is {step})", timeline)}><input value=${horizon} onChange=${ahead} /><//>`
      : html`<div class="pair">${end("start", t("From"), timeline.first)}${end("end", t("To"), timeline.last)}</div>`}</div>`;
}

function Filter({ name, levels, test, onPick }) {
  const only = [test].flat().length === 1 && typeof [test].flat()[0] !== "object";
  const given = only ? [] : [[test, filterText([name, test])]];
  const options = [[undefined, t("All")], ...given, ...levels];
  return html`<${Field} label=${name}><${Select} options=${options} value=${test} onPick=${onPick} /><//>`;
}

export function Filters({ catalog, where, onWhere }) {
  const filter = (name) =>
    html`<${Filter} key=${name} name=${name} levels=${catalog.columns[name].levels} test=${where?.[name]} onPick=${(level) => onWhere(edited(where, { [name]: level }))} />`;
  const names = groupings(catalog);
  return names.length > 0 && html`<div class="pair">${names.map(filter)}</div>`;
}

/** `edit` takes the fields that change. */
export function Scope({ catalog, question, edit }) {
  const outcomes = named(catalog.spec, "outcome");
  const aggregates = [[undefined, t("Its usual way")], ["sum", t("Total")], ["mean", t("Average")]];
  return html`<div class="pair">
      <${Field} label=${t("Outcome")}>
        <${Select} options=${outcomes} value=${question.outcome} onPick=${(outcome) => edit({ outcome, aggregate: null })} />
      <//>
      <${Field} label=${t("Measured as")}>
        <${Select} options=${aggregates} value=${question.aggregate} onPick=${(aggregate) => edit({ aggregate })} />
      <//>
    </div>
    ${catalog.timeline && html`<${Period} timeline=${catalog.timeline} ...${{ question, edit }} />`}
    <${Filters} catalog=${catalog} where=${question.where} onWhere=${(where) => edit({ where })} />`;
}
