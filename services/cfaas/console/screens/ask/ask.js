// Ask: words and controls edit one question, and the answer follows.

import { link, submitting, useLoaded } from "../../lib/hooks.js";
import { html, useEffect, useState } from "../../lib/html.js";
import { language, t } from "../../lib/i18n.js";
import { ask, edited, essence, mainOutcome, named } from "../../lib/questions.js";
import { Card, Field, Select } from "../../parts/controls.js";
import { Levers } from "../../parts/levers.js";
import { groupings, Scope } from "../../parts/scope.js";
import { Empty, Failure, Loading } from "../../parts/states.js";
import { Understood } from "../../parts/understood.js";
import { Answer } from "./answer.js";

const ADDRESS_DELAY_MS = 400;

const asksSomething = (question) => ["query", "intervention", "versus", "without", "horizon"].some((field) => question[field]);

function suggestions(catalog) {
  const { spec, columns, timeline } = catalog;
  const levers = named(spec, "lever").filter((name) => columns[name].kind === "number");
  const [outcome, group] = [mainOutcome(spec), groupings(catalog).at(-1)];
  const words = { outcome, group, lever: levers[0], other: levers.at(-1) };
  const dated = typeof timeline?.step === "string";
  return [
    levers.length > 0 && t("What would {outcome} be if {lever} were 5% higher?", words),
    levers.length > 0 && group && t("Cut {other} by 5%: {outcome} by {group}", words),
    dated && /^\d+[mh]$/.test(timeline.step) && t("Forecast {outcome} for the next 24 hours", words),
    dated && /^\d+[dw]$/.test(timeline.step) && t("Forecast {outcome} for the next 8 weeks", words),
  ].filter(Boolean);
}

function Breakdown({ catalog, question, edit }) {
  const none = [undefined, t("Do not split")];
  const groups = new Set([...groupings(catalog), ...(question.group_by?.length === 1 ? question.group_by : [])]);
  const buckets = [["1d", t("Day")], ["1w", t("Week")], ["1mo", t("Month")], ["3mo", t("Quarter")], ["1y", t("Year")]];
  const step = catalog.timeline?.step;
  const finest = Math.max(0, buckets.findIndex(([bucket]) => bucket === step));
  return html`<div class="pair">
    ${groups.size > 0 &&
    html`<${Field} label=${t("Split by group")}>
      <${Select} options=${[none, ...groups]} value=${question.group_by} onPick=${(name) => edit({ group_by: name && [name] })} />
    <//>`}
    ${typeof step === "string" &&
    html`<${Field} label=${t("Split by time")}>
      <${Select} options=${[none, ...buckets.slice(finest)]} value=${question.every} onPick=${(every) => edit({ every })} />
    <//>`}
  </div>`;
}

/** Buttons that turn a refused question into one that may pass. */
function Mends({ error, question, spec, onQuestion }) {
  const { part, candidates = [], narrower, code } = error;
  const reworded = (word) => (part && question.query.includes(part) ? question.query.replace(part, () => word) : `${question.query} ${word}`);
  const mends = question.query ? candidates.map((word) => [word, { ...question, query: reworded(word) }]) : [];
  if (code === "ambiguous_outcome") mends.push(...named(spec, "outcome").map((outcome) => [outcome, { ...question, outcome }]));
  if (narrower) mends.push([t("Ask a narrower question"), essence(narrower)]);
  return mends.map(([text, mended]) => html`<button onClick=${() => onQuestion(mended)}>${text}</button>`);
}

export function Ask({ context, catalog, question: linked, mayEdit }) {
  const blank = { outcome: mainOutcome(catalog.spec) };
  const [question, setQuestion] = useState(linked.query ? linked : { ...blank, ...linked });
  const [text, setText] = useState(linked.query ?? "");
  const reply = useLoaded(async () => {
    if (!asksSomething(question)) return null;
    return { question, answer: await ask(context, { ...question, output_format: "full" }) };
  }, [question, language]);
  const answer = reply.value?.answer;

  // Words become fields once they are understood, and the controls edit those.
  let fields = question;
  if (question.query) fields = answer ? essence(answer.interpreted) : blank;
  function pose(next) {
    setText(next.query ?? "");
    setQuestion(next);
  }
  const edit = (changes) => pose(edited(fields, changes));
  useEffect(() => {
    const address = link("ask", context, asksSomething(question) ? question : {});
    const keep = () => location.hash.match(/^(#\/ask|$)/) && history.replaceState(null, "", address);
    const timer = setTimeout(keep, ADDRESS_DELAY_MS);
    return () => clearTimeout(timer);
  }, [question]);

  const examples = suggestions(catalog);
  return html`<form class="query" onSubmit=${submitting(() => pose(text.trim() ? { query: text.trim() } : blank))}>
      <input aria-label=${t("Your question")} placeholder=${examples[0] ?? t("Your question")} maxlength="1000" value=${text} onInput=${({ target }) => setText(target.value)} />
      <button class="primary">${t("Ask")}</button>
    </form>
    <div class="bench">
      <div class="stack controls">
        <${Card} title=${t("What if…")}>
          <${Levers} catalog=${catalog} intervention=${fields.intervention} onChange=${(intervention) => edit({ intervention })} />
        <//>
        <${Card} title=${t("What to measure")}>
          <${Scope} catalog=${catalog} question=${fields} edit=${edit} />
          <${Breakdown} catalog=${catalog} question=${fields} edit=${edit} />
        <//>
      </div>
      <div class="stack results" aria-busy=${reply.busy}>
        ${asksSomething(fields) && html`<${Understood} question=${fields} spec=${catalog.spec} anchors=${answer?.anchors} edit=${edit} />`}
        <${Failure} error=${reply.error} retry=${reply.reload}>
          <${Mends} error=${reply.error} question=${question} spec=${catalog.spec} onQuestion=${pose} />
        <//>
        ${answer && html`<${Answer} ...${{ answer, context, mayEdit }} />`}
        ${!answer && reply.busy && asksSomething(question) && html`<${Card}><${Loading}>${t("Working it out…")}<//><//>`}
        ${!answer && !asksSomething(question) &&
        html`<${Card}>
          <${Empty} icon="ask" title=${t("What would you like to know?")}>
            <p>${t("Move a slider and the answer follows. Or start from one of these.")}</p>
            ${examples.map((query) => html`<button class="suggestion" onClick=${() => pose({ query })}>${query}</button>`)}
          <//>
        <//>`}
      </div>
    </div>`;
}
