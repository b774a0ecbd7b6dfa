// Memory: the anchors over an outcome's history, with the digest and the health lights.

import { api, inContext } from "../../lib/api.js";
import { useAction, useLoaded } from "../../lib/hooks.js";
import { html, useState } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { mainOutcome, named } from "../../lib/questions.js";
import { Card, Select } from "../../parts/controls.js";
import { Icon } from "../../parts/icon.js";
import { Empty, Failure, JobProgress, Loaded } from "../../parts/states.js";
import { AnchorForm } from "./anchor-form.js";
import { Anchor } from "./anchor.js";
import { Digest, Health } from "./review.js";
import { Timeline } from "./timeline.js";

const PAGE = 20;

const latestFirst = (one, other) => (one.start < other.start) - (one.start > other.start);

function Anchors({ anchors, ...shared }) {
  const [shown, setShown] = useState(PAGE);
  if (!anchors.length)
    return html`<${Empty} icon="memory" title=${t("No events yet")}>
      <p>${t("Unusual stretches in your data appear here. You can also declare a strike, a storm or a launch yourself.")}</p>
    <//>`;
  return html`<ul class="list">
      ${anchors.slice(0, shown).map((anchor) => html`<${Anchor} key=${anchor.id} anchor=${anchor} ...${shared} />`)}
    </ul>
    ${anchors.length > shown && html`<button onClick=${() => setShown(shown + PAGE)}>${t("Show more")}</button>`}`;
}

export function Memory({ context, catalog, mayEdit }) {
  const [outcome, setOutcome] = useState(mainOutcome(catalog.spec));
  const [declaring, setDeclaring] = useState(false);
  const [job, setJob] = useState(null);
  const [changes, setChanges] = useState(0);
  const [fits, setFits] = useState(0);
  const [writing, refit] = [useAction(), useAction()];
  const anchors = useLoaded(() => api.all(inContext(context, "anchors")), [changes, fits]);
  const digest = useLoaded(() => api.get(inContext(context, "digest")), [changes, fits]);
  const health = useLoaded(() => api.get(inContext(context, "health")), [changes, fits]);
  const series = useLoaded(() => api.get(inContext(context, "series"), { outcome }), [outcome, fits]);

  /** Show a write's result at once, and again after any refit that it began. */
  function written(reply) {
    setChanges((count) => count + 1);
    if (reply.job) refit.run(() => api.finish(reply.job, setJob).then(() => setFits((count) => count + 1)));
  }
  const write = (send) => writing.run(() => send().then(written));
  const shared = { context, catalog, outcome, mayEdit, write, written };
  const listed = anchors.value?.toSorted(latestFirst);

  const healthCard = html`<${Card} title=${t("Health")}>
    <${Loaded} state=${health}>${(value) => html`<${Health} health=${value} />`}<//>
  <//>`;
  if (!catalog.timeline)
    return html`<div class="halves">
      <${Card}>
        <${Empty} icon="memory" title=${t("Memory needs dates")}>
          <p>${t("This table has no time column, so it has no events to remember.")}</p>
        <//>
      <//>
      ${healthCard}
    </div>`;
  const outcomes = html`<div><${Select} label=${t("Outcome")} options=${named(catalog.spec, "outcome")} value=${outcome} onPick=${setOutcome} /></div>`;
  const declare = mayEdit && html`<button class="primary" onClick=${() => setDeclaring(true)}><${Icon} name="plus" />${t("Declare an event")}</button>`;
  return html`<${Card} title=${t("Timeline")} tools=${outcomes}>
      <${Loaded} state=${series}>${(value) => html`<${Timeline} series=${value} anchors=${listed ?? []} />`}<//>
    <//>
    <div class="halves">
      <${Card} title=${t("Events")} tools=${declare}>
        ${refit.busy && html`<${JobProgress} job=${job} />`}
        <${Failure} error=${writing.error ?? refit.error} />
        <${Loaded} state=${anchors}>${() => html`<${Anchors} anchors=${listed} ...${shared} />`}<//>
      <//>
      <div class="stack">
        <${Card} title=${t("Digest")}><${Loaded} state=${digest}>${(value) => html`<${Digest} digest=${value} />`}<//><//>
        ${healthCard}
      </div>
    </div>
    ${declaring && html`<${AnchorForm} ...${shared} onClose=${() => setDeclaring(false)} />`}`;
}
