// The alerts of a context, newest first. The list follows them live.

import { link } from "../../lib/address.js";
import { useCurrent } from "../../lib/current.js";
import { clock, moment, signed } from "../../lib/format.js";
import { html, useEffect } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { scopeText } from "../../lib/phrases.js";
import { stepAt, windowOf } from "../../lib/timeline.js";
import { edited } from "../../lib/values.js";
import { Card } from "../../parts/controls.js";
import { Empty, Failure, Loading, Message } from "../../parts/states.js";
import { causeName } from "../../results/waterfall.js";
import { NEWEST } from "./alert-watch.js";

const stepOf = (timeline, time) => windowOf(timeline, stepAt(timeline, time), stepAt(timeline, time));

function Alert({ alert }) {
  const { context, catalog, events } = useCurrent();
  const { kind, status, anchor, scenario, outcome, where, start, causes, summary, raised_at } = alert;
  const kinds = { event: t("Event"), drift: t("Drift"), scenario: t("Watched scenario") };
  const [standing, colour] = { provisional: [t("Provisional"), "amber"], confirmed: [t("Confirmed"), "red"], retracted: [t("Retracted"), ""] }[status] ?? [];
  const facts = [clock(raised_at), start && t("from {start}", { start: moment(start) }), scopeText({ where })];
  const lead = (screen, state, text) => html`<a class="button quiet" href=${link(screen, { context, ...state })}>${text}</a>`;
  return html`<li class="stack snug">
    <div class="row"><span class="badge accent">${kinds[kind]}</span><span class="badge ${colour}">${standing}</span><span class="hint">${facts.filter(Boolean).join(" · ")}</span></div>
    <p><${Message} text=${summary} /></p>
    ${causes?.length > 0 && html`<p class="hint">${t("Causes")}: ${causes.map((cause) => `${causeName(cause, events)} ${signed(cause.delta)}`).join(" · ")}</p>`}
    <div class="row tight actions">
      ${kind === "event" && lead("why", { q: edited({ outcome, where, window: stepOf(catalog.timeline, start) }) }, t("Why?"))}
      ${events?.some(({ id }) => id === anchor) && lead("memory", { event: anchor }, t("See the event"))}
      ${kind === "scenario" && lead("saved", { scenario }, t("See the scenario"))}
      ${kind === "drift" && lead("model", {}, t("Open the model"))}
    </div>
  </li>`;
}

export function Alerts() {
  const { items, loaded, error, seen } = useCurrent().alerts;
  useEffect(seen, [items]);
  const hint = items.length === NEWEST ? t("These are the newest {count}.", { count: NEWEST }) : t("New ones appear here as they are raised.");
  return html`<${Card} title=${t("Alerts")} hint=${hint}>
    <${Failure} error=${error} />
    ${!loaded && !error && html`<${Loading} />`}
    ${loaded && !items.length &&
    html`<${Empty} icon="alert" title=${t("No alerts")}><p>${t("An alert is raised when streamed rows show an event or drift, and when a watched scenario's verdict changes.")}</p><//>`}
    <ul class="list" aria-live="polite">${items.map((alert) => html`<${Alert} key=${alert.id} alert=${alert} />`)}</ul>
  <//>`;
}
