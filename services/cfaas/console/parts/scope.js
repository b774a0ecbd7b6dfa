// What a request measures: the outcome, the period and the rows. `edit` takes the fields that change.

import { useCurrent } from "../lib/current.js";
import { html } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { aggregateText, filterText, outlooks } from "../lib/phrases.js";
import { groupings, named } from "../lib/spec.js";
import { hasHours, usualHorizon } from "../lib/timeline.js";
import { edited, valueOf } from "../lib/values.js";
import { Field, Input, NumberInput, Segments, Select, TimeInput } from "./inputs.js";

export function Window({ window, onWindow }) {
  const { timeline } = useCurrent().catalog;
  const end = (side, label, usual) =>
    html`<${Field} label=${label}>
      <${TimeInput} timeline=${timeline} isEnd=${side === "end"} value=${window?.[side] ?? usual} onTime=${(time) => onWindow(edited(window, { [side]: time }))} />
    <//>`;
  return html`<div class=${hasHours(timeline) ? "stack snug" : "pair"}>${end("start", t("From"), timeline.first)}${end("end", t("To"), timeline.last)}</div>`;
}

export function Horizon({ request, edit }) {
  const { timeline } = useCurrent().catalog;
  return html`<${Field} label=${t("Steps ahead (one step is {step})", timeline)}>
    <${Input} value=${request.horizon} onText=${(text) => edit({ horizon: valueOf(text) || usualHorizon(timeline) })} />
  <//>`;
}

/** The future's levers and conditions. A list or a table of them is shown among the request's parts. */
function Premises({ request: { assume, outlook }, edit }) {
  const { spec, columns } = useCurrent().catalog;
  const premise = (name) => {
    const set = (value) => edit({ assume: edited(assume, { [name]: value }) });
    const { levels } = columns[name];
    return html`<${Field} label=${name}>
      ${levels.length ? html`<${Select} options=${[[null, t("Automatic")], ...levels]} value=${assume?.[name]} onPick=${set} />` : html`<${NumberInput} placeholder=${t("Automatic")} value=${assume?.[name]} onNumber=${set} />`}
    <//>`;
  };
  const single = named(spec, "lever", "condition").filter((name) => columns[name] && !Array.isArray(assume?.[name]));
  return html`<details>
    <summary>${t("Assume")}</summary>
    <div class="stack snug">
      <${Field} label=${t("Levers follow")}><${Select} options=${outlooks()} value=${outlook} onPick=${(next) => edit({ outlook: next })} /><//>
      ${!Array.isArray(assume) && html`<div class="pair">${single.map(premise)}</div>`}
    </div>
  </details>`;
}

function Period({ request, edit }) {
  const { timeline } = useCurrent().catalog;
  const turn = (to) => edit({ window: null, assume: null, outlook: null, horizon: to === "future" ? usualHorizon(timeline) : null });
  const ways = [["past", t("Looking back")], ["future", t("Looking ahead")]];
  return html`<div class="stack">
    <${Segments} label=${t("Period")} options=${ways} value=${request.horizon ? "future" : "past"} onPick=${turn} />
    ${request.horizon
      ? html`<${Horizon} ...${{ request, edit }} /><${Premises} ...${{ request, edit }} />`
      : html`<${Window} window=${request.window} onWindow=${(window) => edit({ window })} />`}
  </div>`;
}

export function Filters({ where, onWhere }) {
  const { catalog } = useCurrent();
  function filter(name) {
    const test = where?.[name];
    const value = Array.isArray(test) && test.length === 1 ? test[0] : test;
    const pick = (level) => onWhere(edited(where, { [name]: level }));
    return html`<${Field} key=${name} label=${name}>
      <${Select} options=${[[null, t("All")], ...catalog.columns[name].levels]} value=${value} describe=${(given) => filterText([name, given])} onPick=${pick} />
    <//>`;
  }
  const names = groupings(catalog);
  return names.length > 0 && html`<div class="pair">${names.map(filter)}</div>`;
}

export function Outcome({ request, edit, aggregates = [null, "sum", "mean"] }) {
  const outcomes = named(useCurrent().catalog.spec, "outcome");
  const ways = aggregates.map((aggregate) => [aggregate, aggregateText(aggregate) ?? t("Its usual way")]);
  return html`<div class="pair">
    <${Field} label=${t("Outcome")}>
      <${Select} options=${outcomes} value=${request.outcome} onPick=${(outcome) => edit({ outcome, ...(aggregates.includes(null) && { aggregate: null }) })} />
    <//>
    <${Field} label=${t("Measured as")}>
      <${Select} options=${ways} value=${request.aggregate} describe=${aggregateText} onPick=${(aggregate) => edit({ aggregate })} />
    <//>
  </div>`;
}

/** `period` is "any", "past" or "none". */
export function Scope({ request, edit, aggregates, period = "any" }) {
  const { timeline } = useCurrent().catalog;
  return html`<${Outcome} ...${{ request, edit, aggregates }} />
    ${timeline && period === "any" && html`<${Period} ...${{ request, edit }} />`}
    ${timeline && period === "past" && html`<${Window} window=${request.window} onWindow=${(window) => edit({ window })} />`}
    <${Filters} where=${request.where} onWhere=${(where) => edit({ where })} />`;
}
