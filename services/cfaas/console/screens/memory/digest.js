// What memory has learned or doubts. Each entry leads to its event, and leaves once it is dealt with.

import { amend, linkHere } from "../../lib/address.js";
import { api, inContext } from "../../lib/api.js";
import { useCurrent } from "../../lib/current.js";
import { nameAmong } from "../../lib/events.js";
import { amount, signed } from "../../lib/format.js";
import { useLoaded } from "../../lib/hooks.js";
import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { Card } from "../../parts/controls.js";
import { Failure, Loaded } from "../../parts/states.js";
import { useWrite } from "./anchor.js";

const EventLink = ({ id, name }) => html`<a href=${linkHere({ event: id })}>${nameAmong(useCurrent().events, id, name)}</a>`;

function Entry({ entry: { id, name, detail }, fading }) {
  const { events, mayEdit } = useCurrent();
  const { patch, error, busy } = useWrite(id);
  const event = events?.find((one) => one.id === id);
  const button = (label, onClick) => html`<button class="quiet" disabled=${busy} onClick=${onClick}>${label}</button>`;
  return html`<li class="stack snug">
    <div><${EventLink} ...${{ id, name }} /><p class="hint">${detail}</p></div>
    ${mayEdit && event &&
    html`<div class="row tight actions">
      ${fading ? button(t("Pin"), () => patch({ pinned: true })) : !event.confirmed && button(t("Confirm"), () => patch({ confirmed: true }))}
      ${button(t("Correct"), () => amend({ form: { id } }))}
      ${!event.muted && button(t("Dismiss"), () => patch({ muted: true }))}
    </div>`}
    <${Failure} error=${error} />
  </li>`;
}

/** A fit makes up a type such as "units rise", in English. */
function typeText(type, columns) {
  const [, name, way] = /^(.*) (rise|fall|change)$/.exec(type) ?? [];
  const texts = { rise: t("{name} rises", { name }), fall: t("{name} falls", { name }), change: t("{name} changes", { name }) };
  return columns.includes(name) && way ? texts[way] : type;
}

function Lesson({ lesson: { type, outcome, effect, episodes } }) {
  return html`<li>
    <strong>${typeText(type, useCurrent().columns)}</strong>
    <p class="hint">${t("Moves {outcome} by about {effect}. Times seen: {count}.", { outcome, count: amount(episodes.length), effect: signed(effect) })}</p>
    <ul class="episodes">${episodes.map((id) => html`<li><${EventLink} id=${id} /></li>`)}</ul>
  </li>`;
}

function Sections({ digest }) {
  const entries = (list, fading) => list.map((entry) => html`<${Entry} key=${entry.id} ...${{ entry, fading }} />`);
  const sections = [
    [t("In doubt"), entries(digest.in_doubt)],
    [t("Newly learned"), entries(digest.learned)],
    [t("Lessons"), digest.lessons.map((lesson) => html`<${Lesson} lesson=${lesson} />`)],
    [t("Fading"), entries(digest.fading, true)],
  ];
  const first = sections.findIndex(([, items]) => items.length);
  if (first < 0) return html`<p class="hint">${t("There is nothing to review.")}</p>`;
  return html`<div>
    ${sections.map(
      ([title, items], at) =>
        items.length > 0 && html`<details key=${at} open=${at === first}><summary>${title} (${amount(items.length)})</summary><ul class="list">${items}</ul></details>`,
    )}
  </div>`;
}

export function Digest() {
  const { context, stored } = useCurrent();
  const digest = useLoaded(() => api.get(inContext(context, "digest")), [stored.status]);
  return html`<${Card} title=${t("Digest")} hint=${t("Dismissing an event mutes it, which you can undo.")} aria-label=${t("Digest")} aria-busy=${digest.busy}>
    <${Loaded} state=${digest}>${(value) => html`<${Sections} digest=${value} />`}<//>
  <//>`;
}
