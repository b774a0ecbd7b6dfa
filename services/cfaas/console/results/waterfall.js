// A waterfall from the reference to what happened. Each cause opens to show where it leads.

import { amend, link, useAddress } from "../lib/address.js";
import { useCurrent } from "../lib/current.js";
import { nameAmong } from "../lib/events.js";
import { amount, interval, signed } from "../lib/format.js";
import { html } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { toggled } from "../lib/values.js";

const [FIRST_CAUSES, REST] = [7, "*"];

export function referenceName({ interpreted: { answer, against } }) {
  if (answer) return t("Forecast");
  return against ? t("Compared with") : t("What is usual");
}

export function causeName({ kind, name, anchor }, events) {
  const names = { calendar: t("The calendar"), trend: t("The trend"), mix: t("The mix of rows"), unexplained: t("Unexplained") };
  return anchor ? nameAmong(events, anchor, name) : (names[kind] ?? name);
}

function Leads({ cause, outcome, drill }) {
  const { context } = useCurrent();
  const reasons = {
    assumption: t("It did not go as the forecast assumed."),
    unknown_event: t("The forecast did not know of this event."),
    remembered_event: t("It added more or less than the forecast took."),
  };
  const upstream = [...new Set([...cause.through, cause.kind === "outcome" && cause.variable])].filter((name) => name && name !== outcome);
  return html`<div class="leads">
    <p class="hint">
      ${[`${t("Likely range (95%)")}: ${interval(cause.interval)}`, upstream.length > 0 && `${t("Through")}: ${upstream.join(" → ")}`, reasons[cause.reason]].filter(Boolean).join(" · ")}
    </p>
    <div class="row">
      ${drill && upstream.map((name) => html`<button onClick=${() => drill({ outcome: name }, name)}>${t("Explain {name}", { name })}</button>`)}
      ${cause.anchor && html`<a class="button" href=${link("memory", { context, event: cause.anchor })}>${t("See the event")}</a>`}
    </div>
  </div>`;
}

export function Waterfall({ reply, drill }) {
  const { events } = useCurrent();
  const { open = [] } = useAddress();
  const rest = open.includes(REST) || reply.causes.length <= FIRST_CAUSES + 1 ? [] : reply.causes.slice(FIRST_CAUSES);
  const steps = reply.causes.slice(0, rest.length ? FIRST_CAUSES : undefined).map((cause) => ({ id: `${cause.kind}:${cause.name}`, name: causeName(cause, events), delta: cause.delta, cause }));
  if (rest.length) steps.push({ id: REST, name: t("{count} smaller causes", { count: rest.length }), delta: rest.reduce((sum, { delta }) => sum + delta, 0) });

  const levels = steps.reduce((reached, { delta }) => [...reached, reached.at(-1) + delta], [0]);
  const [low, high] = [Math.min(...levels), Math.max(...levels)];
  const part = (size) => `${(100 * size) / (high - low || 1)}%`;
  const bar = (from, to, kind) =>
    html`<span class="track"><span class="bar ${kind}" style=${{ marginLeft: part(Math.min(from, to) - low), width: part(Math.abs(to - from)) }} /></span>`;
  const level = (name, at, value) => html`<li><div class="fall"><strong>${name}</strong>${bar(at, at, "mark")}<strong class="number">${amount(value)}</strong></div></li>`;
  const step = ({ id, name, delta, cause }, at) =>
    html`<li key=${id}>
      <button class="fall" aria-expanded=${open.includes(id)} onClick=${() => amend({ open: toggled(open, id) })}>
        <span class="cause">${name}</span>${bar(levels[at], levels[at + 1], delta < 0 ? "down" : "")}<span class="number">${signed(delta)}</span>
      </button>
      ${cause && open.includes(id) && html`<${Leads} cause=${cause} outcome=${reply.outcome} drill=${drill} />`}
    </li>`;
  return html`<ol class="waterfall">
    ${level(referenceName(reply), 0, reply.reference)}${steps.map(step)}${level(t("What happened"), levels.at(-1), reply.actual)}
  </ol>`;
}
