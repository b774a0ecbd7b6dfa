// One anchor, with all that can be done to it.

import { api, inContext } from "../../lib/api.js";
import { clock, moment, share, signed, withUnit } from "../../lib/format.js";
import { link, useLoaded } from "../../lib/hooks.js";
import { html, useState } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { filterText, windowText } from "../../lib/questions.js";
import { ConfirmButton, Dialog } from "../../parts/controls.js";
import { Loaded } from "../../parts/states.js";
import { AnchorForm } from "./anchor-form.js";

function badges({ origin, state, muted, pinned, weight, conflicts }) {
  const states = { superseded: t("Superseded"), archived: t("Archived"), stale: t("Stale") };
  return [
    origin === "declared" ? [t("Declared"), "accent"] : [t("Detected"), "amber"],
    state in states && [states[state]],
    pinned && [t("Pinned")],
    muted && [t("Muted")],
    weight !== 1 && [t("Weight {weight}", { weight: share(weight) })],
    conflicts?.length > 0 && [t("In conflict"), "red"],
  ]
    .filter(Boolean)
    .map(([text, kind]) => html`<span class="badge ${kind}">${text}</span>`);
}

function facts(anchor, spec) {
  const { start, end, shape, origin, confidence } = anchor;
  const lasting = end === null ? shape !== "spike" : end !== start;
  const effects = Object.entries(anchor.effects ?? {});
  return [
    lasting ? windowText(anchor) : moment(start),
    ...Object.entries(anchor.where ?? {}).map(filterText),
    ...effects.map(([name, { size }]) => `${name} ${withUnit(signed(size), spec.variables[name]?.unit)}`),
    origin === "detected" && t("{confidence} confident", { confidence: share(confidence) }),
  ].filter(Boolean);
}

function History({ anchor, path, mayEdit, write, onClose }) {
  const versions = useLoaded(() => api.all(`${path}/history`), [anchor.version]);
  function restore(version) {
    onClose();
    write(() => api.post(`${path}/rollback`, { version }));
  }
  const entry = (old) =>
    html`<li class="row spread">
      <div class="stack snug">
        <div class="row"><strong>${old.version}. ${old.name}</strong>${badges(old)}</div>
        <p class="hint">${[clock(old.recorded_at), old.by, old.why].filter(Boolean).join(" · ")}</p>
      </div>
      ${mayEdit && old.version !== anchor.version && html`<button onClick=${() => restore(old.version)}>${t("Roll back to this")}</button>`}
    </li>`;
  return html`<${Dialog} title=${t("History")} onClose=${onClose}>
    <${Loaded} state=${versions}>
      ${(all) => html`<ul class="list">${all.toSorted((one, other) => other.version - one.version).map(entry)}</ul>`}
    <//>
  <//>`;
}

export function Anchor({ anchor, ...shared }) {
  const { context, catalog, outcome, mayEdit, write } = shared;
  const [Open, setOpen] = useState(null);
  const path = inContext(context, "anchors", anchor.id);
  const toggle = (field, label) =>
    html`<button class="quiet" onClick=${() => write(() => api.patch(path, { [field]: !anchor[field] }))}>${label}</button>`;
  const opener = (dialog, label) => html`<button class="quiet" onClick=${() => setOpen(() => dialog)}>${label}</button>`;
  const ahead = anchor.start > catalog.timeline.last;
  const undone = { outcome, without: [anchor.id], ...(ahead && { horizon: catalog.timeline.max_horizon }) };
  return html`<li class="anchor stack snug ${anchor.muted ? "muted" : ""}">
    <div class="row"><h3 class="anchor-name">${anchor.name}</h3>${badges(anchor)}</div>
    <p class="hint">${facts(anchor, catalog.spec).join(" · ")}</p>
    ${anchor.note && html`<p>${anchor.note}</p>`}
    <div class="row tight actions">
      ${anchor.state !== "superseded" && html`<a class="button quiet" href=${link("ask", context, undone)}>${t("What if this had not happened?")}</a>`}
      ${mayEdit && [
        toggle("muted", anchor.muted ? t("Unmute") : t("Mute")),
        toggle("pinned", anchor.pinned ? t("Unpin") : t("Pin")),
        opener(AnchorForm, t("Edit")),
      ]}
      ${opener(History, t("History"))}
      ${mayEdit && html`<${ConfirmButton} label=${t("Delete")} title=${t("Delete {name}?", anchor)} detail=${t("It is erased for good, from stored answers too. To keep it out of forecasts only, mute it.")} onConfirm=${() => write(() => api.delete(path))} />`}
    </div>
    ${Open && html`<${Open} ...${{ anchor, path }} ...${shared} onClose=${() => setOpen(null)} />`}
  </li>`;
}
