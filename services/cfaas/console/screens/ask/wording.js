// A sentence on its way to a request. Once it is read, the screen of its kind takes over.

import { amend, go, here, useAddress } from "../../lib/address.js";
import { useCurrent } from "../../lib/current.js";
import { useLoaded } from "../../lib/hooks.js";
import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { hand } from "../../lib/replies.js";
import { essence, linkToResult, postWords } from "../../lib/requests.js";
import { named } from "../../lib/spec.js";
import { edited, isEmpty } from "../../lib/values.js";
import { Card } from "../../parts/controls.js";
import { Failure, Loading } from "../../parts/states.js";

/** The sentence's request, with what the controls were set to meanwhile. */
function joined(read, touched = {}) {
  const both = (field) => ({ [field]: { ...read[field], ...touched[field] } });
  const period = touched.horizon ? { window: null } : touched.window ? { horizon: null, assume: null, outlook: null } : {};
  return edited(read, { ...touched, ...both("intervention"), ...both("where"), ...both("window"), ...period });
}

function Suggestions({ error, words }) {
  const { context, catalog } = useCurrent();
  const { part, candidates = [], suggestions = [], narrower, code } = error;
  const choice = (text, href) => html`<a class="button suggestion" href=${href}>${text}</a>`;
  const reading = ({ text, kind = "counterfactual", request }) => choice(text, linkToResult(context, kind, joined(essence(request), here().q)));
  const reworded = (word) => (part && words.includes(part) ? words.replace(part, () => word) : `${words} ${word}`);
  const outcome = (name) => html`<button onClick=${() => amend({ q: { ...here().q, outcome: name }, of: name })}>${name}</button>`;
  return html`${suggestions.length > 0 && html`<div class="stack snug readings"><strong>${t("Did you mean one of these?")}</strong>${suggestions.map(reading)}</div>`}
    ${code === "ambiguous_outcome"
      ? named(catalog.spec, "outcome").map(outcome)
      : !suggestions.length && candidates.map((word) => html`<button onClick=${() => amend({ words: reworded(word) })}>${word}</button>`)}
    ${narrower && reading({ text: t("Ask a narrower question"), kind: error.kind, request: narrower })}`;
}

export function Wording() {
  const { context } = useCurrent();
  const { words, of } = useAddress();
  const reading = useLoaded(async (isWanted) => {
    const { kind, result } = await postWords(context, words, of);
    if (!isWanted() || here().words !== words) return;
    const read = essence(result.interpreted);
    const untouched = isEmpty(here().q);
    if (untouched) hand(read, result);
    go(linkToResult(context, kind, joined(read, here().q), { said: words, answer: untouched ? result.id : null }), { replace: true });
  }, [words, of]);
  if (!reading.error) return html`<${Card} class="card lead"><${Loading}>${t("Working it out…")}<//><//>`;
  // The candidates and readings follow as buttons, so the message need not list them too.
  const error = { ...reading.error, message: reading.error.message.replace(/\s*(Candidates:|Did you mean:|可能是：|您是否想问：).*/s, "") };
  return html`<${Failure} error=${error} retry=${reading.reload}><${Suggestions} error=${reading.error} words=${words} /><//>`;
}
