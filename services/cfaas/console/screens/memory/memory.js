// Memory: the events over an outcome's history, now or as of a date, with the digest to work through.

import { amend, useAddress } from "../../lib/address.js";
import { api, inContext } from "../../lib/api.js";
import { Provide, useCurrent } from "../../lib/current.js";
import { useLoaded } from "../../lib/hooks.js";
import { html, useState } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { mainOutcome, named } from "../../lib/spec.js";
import { Card } from "../../parts/controls.js";
import { Icon } from "../../parts/icon.js";
import { Select } from "../../parts/inputs.js";
import { Empty, JobProgress, Loaded, Message, Notice, Updating } from "../../parts/states.js";
import { Unsuited } from "../bench.js";
import { useJob } from "../start/fit.js";
import { AnchorForm } from "./anchor-form.js";
import { Anchor } from "./anchor.js";
import { AsOf } from "./as-of.js";
import { Digest } from "./digest.js";
import { Timeline } from "./timeline.js";

const PAGE = 20;

const latestFirst = (one, other) => (one.start < other.start) - (one.start > other.start);

function Anchors({ anchors, outcome }) {
  const { event } = useAddress();
  const [pages, setPages] = useState(1);
  const shown = Math.max(pages * PAGE, anchors.findIndex(({ id }) => id === event) + 1);
  if (!anchors.length)
    return html`<${Empty} icon="memory" title=${t("No events yet")}>
      <p>${t("Unusual stretches in your data appear here. You can also declare a strike, a storm or a launch yourself.")}</p>
    <//>`;
  return html`<ul class="list">${anchors.slice(0, shown).map((anchor) => html`<${Anchor} key=${anchor.id} ...${{ anchor, outcome }} />`)}</ul>
    ${anchors.length > shown && html`<button onClick=${() => setPages(Math.floor(shown / PAGE) + 1)}>${t("Show more")}</button>`}`;
}

function Remembered() {
  const { context, catalog, stored, refresh, mayEdit } = useCurrent();
  const { outcome = mainOutcome(catalog.spec), as_of, form } = useAddress();
  const { memory_version, model_version } = stored.status;
  const fit = useJob(stored.job, refresh);
  const anchors = useLoaded(() => api.all(inContext(context, "anchors"), { as_of }), [as_of, memory_version, model_version]);
  const series = useLoaded(() => api.get(inContext(context, "series"), { outcome }), [outcome, model_version]);
  const listed = anchors.value?.toSorted(latestFirst);

  const outcomes = html`<div><${Select} label=${t("Outcome")} options=${named(catalog.spec, "outcome")} value=${outcome} onPick=${(next) => amend({ outcome: next })} /></div>`;
  const declare = mayEdit && !as_of && html`<button class="primary" onClick=${() => amend({ form: { name: "" } })}><${Icon} name="plus" />${t("Declare an event")}</button>`;
  return html`<${Card} title=${t("Timeline")} hint=${t("Each point is the average of its rows, not their total.")} tools=${outcomes} aria-busy=${series.busy}>
      ${series.busy && series.value && html`<${Updating} />`}
      <${Loaded} state=${series}>${(value) => html`<${Timeline} series=${value} anchors=${listed ?? []} />`}<//>
    <//>
    <div class="halves">
      <${Card} title=${t("Events")} tools=${declare} aria-busy=${anchors.busy || fit.busy}>
        <${AsOf} then=${!anchors.busy && anchors.value} />
        ${stored.job && html`<${JobProgress} job=${fit.state} />`}
        ${!stored.job && stored.status.notice && html`<${Notice} kind="bad" role="alert"><${Message} text=${stored.status.notice} /><//>`}
        <${Provide} mayEdit=${mayEdit && !as_of}><${Loaded} state=${anchors}>${() => html`<${Anchors} anchors=${listed} outcome=${outcome} />`}<//><//>
      <//>
      ${!as_of && html`<${Digest} />`}
    </div>
    ${form && mayEdit && html`<${AnchorForm} />`}`;
}

export function Memory() {
  if (useCurrent().catalog.timeline) return html`<${Remembered} />`;
  return html`<${Unsuited} icon="memory" title=${t("Memory needs dates")}>${t("This table has no time column, so it has no events to remember.")}<//>`;
}
