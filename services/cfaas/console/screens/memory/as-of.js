// Memory as it was at some time, and the way back to it.

import { amend, useAddress } from "../../lib/address.js";
import { api, inContext } from "../../lib/api.js";
import { useCurrent } from "../../lib/current.js";
import { eventName } from "../../lib/events.js";
import { clock } from "../../lib/format.js";
import { useAction } from "../../lib/hooks.js";
import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { picked, same } from "../../lib/values.js";
import { ConfirmButton } from "../../parts/controls.js";
import { Field, Input } from "../../parts/inputs.js";
import { Failure, Notice } from "../../parts/states.js";

/** What people have said of an event. The rest is measured again by every fit. */
function said(event) {
  const placed = event.origin === "declared" ? ["start", "end", "where", "outcome", "name", "type", ...(event.shape_estimated ? [] : ["shape"])] : [];
  return { ...picked(event, ["origin", "note", "muted", "pinned", "weight", "confirmed", ...placed]), superseded: event.state === "superseded" };
}

/** The changes that take memory from `now` back to `then`. An event that came later is muted, since deleting cannot be undone. */
function stepsBack(now, then) {
  const earlier = new Map(then.map((event) => [event.id, event]));
  return now.flatMap((event) => {
    const old = earlier.get(event.id);
    if (!old) return event.muted || event.state === "superseded" ? [] : [{ event }];
    const renamed = event.by !== "fit" && !same(picked(event, ["name", "type"]), picked(old, ["name", "type"]));
    return old.version !== event.version && (renamed || !same(said(old), said(event))) ? [{ event, version: old.version }] : [];
  });
}

const localTime = (time) => new Date(new Date(time) - 60_000 * new Date(time).getTimezoneOffset()).toISOString().slice(0, 16);

/** `then` is the memory of the chosen time, once it is loaded. */
export function AsOf({ then }) {
  const { context, events, refresh, mayEdit } = useCurrent();
  const { as_of } = useAddress();
  const restoring = useAction();
  const steps = as_of && then && events ? stepsBack(events, then) : null;
  async function restore() {
    const why = t("Memory was restored to {time}.", { time: clock(as_of) });
    try {
      for (const { event, version } of steps) {
        const path = inContext(context, "anchors", event.id);
        await (version ? api.post(`${path}/rollback`, { version, why }) : api.patch(path, { muted: true, why }));
      }
    } finally {
      refresh();
    }
    amend({ as_of: null });
  }
  const choose = (text) => text.startsWith("0") || amend({ as_of: text && new Date(text).toISOString() });
  const step = ({ event, version }) => html`<li>${version ? t("Roll back {name}", { name: eventName(event) }) : t("Mute {name}", { name: eventName(event) })}</li>`;
  const detail = t("Each event gets a new version, so this can be undone. Events that were deleted cannot return.");
  return html`<div class="inline narrow">
      <${Field} label=${t("See memory as of")}><${Input} type="datetime-local" max="9999-12-31T23:59" value=${as_of && localTime(as_of)} onText=${choose} /><//>
    </div>
    ${as_of &&
    html`<${Notice} role="status" title=${t("This is memory as it was on {time}", { time: clock(as_of) })}>
      ${steps?.length === 0 && html`<p>${t("There is nothing to restore.")}</p>`}
      <div class="row">
        <button onClick=${() => amend({ as_of: null })}>${t("Back to today")}</button>
        ${mayEdit && steps?.length > 0 && !restoring.busy &&
        html`<${ConfirmButton} label=${t("Restore this memory")} title=${t("Restore this memory")} detail=${detail} onConfirm=${() => restoring.run(restore)}>
          <ul class="list short" tabindex="0">${steps.map(step)}</ul>
        <//>`}
      </div>
    <//>`}
    <${Failure} error=${restoring.error} />`;
}
