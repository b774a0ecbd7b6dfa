// One anchor, with all that can be done to it.

import { amend, link, useAddress } from "../../lib/address.js";
import { api, inContext } from "../../lib/api.js";
import { useCurrent } from "../../lib/current.js";
import { eventName, goesOn, undoing } from "../../lib/events.js";
import { clock, moment, share, signed, withUnit } from "../../lib/format.js";
import { useAction, useLoaded } from "../../lib/hooks.js";
import { html, useEffect, useRef } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { filterText, windowText } from "../../lib/phrases.js";
import { ConfirmButton, Dialog } from "../../parts/controls.js";
import { Failure, Loaded } from "../../parts/states.js";

function badges({ origin, state, muted, pinned, confirmed, weight, conflicts }) {
  const states = { superseded: t("Superseded"), archived: t("Archived"), stale: t("Stale") };
  return [
    origin === "declared" ? [t("Declared"), "accent"] : [t("Detected"), "amber"],
    state in states && [states[state]],
    origin === "detected" && confirmed && [t("Confirmed"), "green"],
    pinned && [t("Pinned")],
    muted && [t("Muted")],
    weight !== 1 && [t("Weight {weight}", { weight: share(weight) })],
    conflicts?.length > 0 && [t("In conflict"), "red"],
  ]
    .filter(Boolean)
    .map(([text, kind]) => html`<span class="badge ${kind}">${text}</span>`);
}

function facts(anchor, spec) {
  const { start, end, origin, confidence } = anchor;
  const effects = Object.entries(anchor.effects ?? {});
  return [
    goesOn(anchor) || end ? windowText(anchor) : moment(start),
    ...Object.entries(anchor.where ?? {}).map(filterText),
    ...effects.map(([name, { size }]) => `${name} ${withUnit(signed(size), spec.variables[name]?.unit)}`),
    origin === "detected" && t("{confidence} confident", { confidence: share(confidence) }),
  ].filter(Boolean);
}

/** A write to one anchor, whose failure is shown beside it. */
export function useWrite(id) {
  const { context, refresh } = useCurrent();
  const action = useAction();
  const write = (send) => action.run(() => send(inContext(context, "anchors", id)).then(refresh));
  return { ...action, write, patch: (fields) => write((path) => api.patch(path, fields)) };
}

function History({ anchor }) {
  const { context, mayEdit } = useCurrent();
  const { write, error, busy } = useWrite(anchor.id);
  const versions = useLoaded(() => api.all(inContext(context, "anchors", anchor.id, "history")), [anchor.version]);
  const restore = (version) => write((path) => api.post(`${path}/rollback`, { version }));
  const entry = (old) =>
    html`<li class="row spread">
      <div class="stack snug">
        <div class="row"><strong>${old.version}. ${eventName(old)}</strong>${badges(old)}</div>
        <p class="hint">${[clock(old.recorded_at), old.by === "fit" ? t("The service") : old.person, old.why].filter(Boolean).join(" · ")}</p>
      </div>
      ${mayEdit && old.version !== anchor.version && html`<button disabled=${busy} onClick=${() => restore(old.version)}>${t("Roll back to this")}</button>`}
    </li>`;
  return html`<${Dialog} title=${t("History")} onClose=${() => amend({ history: null })}>
    <${Failure} error=${error} />
    <${Loaded} state=${versions}>${(all) => html`<ul class="list">${all.toReversed().map(entry)}</ul>`}<//>
  <//>`;
}

/** `outcome` is the one to ask about, if the anchor has none of its own. */
export function Anchor({ anchor, outcome }) {
  const { context, catalog, mayEdit } = useCurrent();
  const { event, history, as_of } = useAddress();
  const { write, patch, error } = useWrite(anchor.id);
  const [item, chosen, name] = [useRef(), event === anchor.id, eventName(anchor)];
  useEffect(() => void (chosen && item.current.focus()), [chosen]);
  const button = (label, onClick) => html`<button class="quiet" onClick=${onClick}>${label}</button>`;
  return html`<li ref=${item} tabindex="-1" class="anchor stack snug ${anchor.muted ? "muted" : ""}" aria-current=${chosen || null}>
    <div class="row"><h3 class="anchor-name">${name}</h3>${badges(anchor)}</div>
    <p class="hint">${facts(anchor, catalog.spec).join(" · ")}</p>
    ${anchor.note && html`<p>${anchor.note}</p>`}
    <div class="row tight actions">
      ${anchor.state !== "superseded" && !as_of &&
      html`<a class="button quiet" href=${link("ask", { context, q: undoing(anchor, catalog.timeline, outcome) })}>${t("What if this had not happened?")}</a>`}
      ${mayEdit && [
        button(anchor.muted ? t("Unmute") : t("Mute"), () => patch({ muted: !anchor.muted })),
        button(anchor.pinned ? t("Unpin") : t("Pin"), () => patch({ pinned: !anchor.pinned })),
        button(t("Edit"), () => amend({ form: { id: anchor.id } })),
      ]}
      ${button(t("History"), () => amend({ history: anchor.id }))}
      ${mayEdit &&
      html`<${ConfirmButton} label=${t("Delete")} title=${t("Delete {name}?", { name })} detail=${t("It is erased for good, from stored answers too. To keep it out of forecasts only, mute it.")} onConfirm=${() => write(api.delete)} />`}
    </div>
    <${Failure} error=${error} />
    ${history === anchor.id && html`<${History} anchor=${anchor} />`}
  </li>`;
}
