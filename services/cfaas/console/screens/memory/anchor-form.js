// Declare an anchor, or change one.

import { api, inContext } from "../../lib/api.js";
import { share } from "../../lib/format.js";
import { submitting, useAction } from "../../lib/hooks.js";
import { html, useState } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { edited } from "../../lib/questions.js";
import { Dialog, Field, Select } from "../../parts/controls.js";
import { Filters, TimeInput } from "../../parts/scope.js";
import { Failure } from "../../parts/states.js";

const shapes = () => [
  [null, t("Work it out from the data")],
  ["spike", t("It came and went")],
  ["decay", t("It faded slowly")],
  ["shift", t("It changed things for good")],
  ["ramp", t("It built up gradually")],
];

export function AnchorForm({ anchor, path, context, catalog, written, onClose }) {
  // Only what the person changes is sent, so a new weight or name starts no refit.
  const [changes, setChanges] = useState({});
  const saving = useAction();
  const now = { ...anchor, ...changes };
  const set = (field) => (value) => setChanges({ ...changes, [field]: value === "" ? null : value });
  const text = (field) => ({ value: now[field] ?? "", onInput: ({ target }) => set(field)(target.value) });
  const send = () => (anchor ? api.patch(path, changes) : api.post(inContext(context, "anchors"), edited(changes)));
  const save = () => (Object.keys(changes).length ? saving.run(() => send().then(written).then(onClose)) : onClose());
  return html`<${Dialog} title=${anchor ? t("Edit the event") : t("Declare an event")} onClose=${onClose}>
    <form class="stack" onSubmit=${submitting(save)}>
      <div class="pair">
        <${Field} label=${t("Name")}><input required maxlength="200" ...${text("name")} /><//>
        <${Field} label=${t("Kind of event")}><input placeholder=${t("storm, strike, launch…")} maxlength="200" ...${text("type")} /><//>
        <${Field} label=${t("From")}><${TimeInput} required timeline=${catalog.timeline} value=${now.start} onTime=${set("start")} /><//>
        <${Field} label=${t("To")}><${TimeInput} timeline=${catalog.timeline} value=${now.end} onTime=${set("end")} /><//>
      </div>
      <${Field} label=${t("How it played out")}><${Select} options=${shapes()} value=${now.shape} onPick=${set("shape")} /><//>
      <${Filters} catalog=${catalog} where=${now.where} onWhere=${(where) => set("where")(Object.keys(where).length ? where : null)} />
      <${Field} label=${t("Note")}><textarea rows="2" maxlength="1000" ...${text("note")} /><//>
      ${anchor &&
      html`<${Field} label=${t("Weight in forecasts: {weight}", { weight: share(now.weight) })}>
        <input type="range" min="0" max=${Math.max(2, anchor.weight)} step="0.05" value=${now.weight} onInput=${({ target }) => set("weight")(target.valueAsNumber)} />
      <//>`}
      <${Failure} error=${saving.error} />
      <div class="row end">
        <button type="button" onClick=${onClose}>${t("Cancel")}</button>
        <button class="primary" disabled=${saving.busy}>${t("Save")}</button>
      </div>
    </form>
  <//>`;
}
