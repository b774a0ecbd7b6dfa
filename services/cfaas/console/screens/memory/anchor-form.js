// Declare an anchor, or change one. The address holds the anchor's `id`, and what was changed so far.

import { amend, here, useAddress } from "../../lib/address.js";
import { api, inContext } from "../../lib/api.js";
import { useCurrent } from "../../lib/current.js";
import { share } from "../../lib/format.js";
import { submitting, useAction } from "../../lib/hooks.js";
import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { learnedOutcomes } from "../../lib/spec.js";
import { hasHours } from "../../lib/timeline.js";
import { edited, isEmpty } from "../../lib/values.js";
import { Dialog } from "../../parts/controls.js";
import { Field, Input, naming, Select, TimeInput } from "../../parts/inputs.js";
import { Filters } from "../../parts/scope.js";
import { Failure } from "../../parts/states.js";

const shapes = () => [
  [null, t("Work it out from the data")],
  ["spike", t("It came and went")],
  ["decay", t("It faded slowly")],
  ["shift", t("It changed things for good")],
  ["ramp", t("It built up gradually")],
];

export function AnchorForm() {
  const { context, catalog, events, refresh } = useCurrent();
  // Only what the person changes is sent, so a new weight or name starts no refit.
  const { id, ...changes } = useAddress().form;
  const saving = useAction();
  const anchor = events?.find((event) => event.id === id);
  if (id && !anchor) return null;
  const { timeline, spec } = catalog;
  const now = { ...anchor, ...changes };
  const close = () => amend({ form: null }, { replace: true });
  const set = (field) => (value) => amend({ form: { ...here().form, [field]: isEmpty(value) ? null : value } }, { replace: true });
  const text = (field) => ({ value: now[field], onText: set(field) });
  async function send() {
    const fields = { ...changes, ...(changes.name && { name: changes.name.trim() }) };
    await (anchor ? api.patch(inContext(context, "anchors", id), fields) : api.post(inContext(context, "anchors"), edited(fields)));
    refresh();
    close();
  }
  const outcomes = learnedOutcomes(spec);
  return html`<${Dialog} title=${anchor ? t("Edit the event") : t("Declare an event")} onClose=${close}>
    <form class="stack" onSubmit=${submitting(() => (isEmpty(changes) ? close() : saving.run(send)))}>
      <div class="pair">
        <${Field} label=${t("Name")}><${Input} ...${naming()} ...${text("name")} /><//>
        <${Field} label=${t("Kind of event")}><${Input} placeholder=${t("storm, strike, launch…")} maxlength="200" ...${text("type")} /><//>
      </div>
      <div class=${hasHours(timeline) ? "tiles" : "pair"}>
        <${Field} label=${t("From")}><${TimeInput} required timeline=${timeline} value=${now.start} onTime=${set("start")} /><//>
        <${Field} label=${t("To")}><${TimeInput} isEnd timeline=${timeline} value=${now.end} onTime=${set("end")} /><//>
      </div>
      <${Field} label=${t("How it played out")}><${Select} options=${shapes()} value=${now.shape} onPick=${set("shape")} /><//>
      ${outcomes.length > 1 && html`<${Field} label=${t("Outcome")}><${Select} options=${[[null, t("All")], ...outcomes]} value=${now.outcome} onPick=${set("outcome")} /><//>`}
      <${Filters} where=${now.where} onWhere=${set("where")} />
      <${Field} label=${t("Note")}><${Input} tag="textarea" rows="2" maxlength="1000" ...${text("note")} /><//>
      ${anchor &&
      html`<${Field} label=${t("Weight in forecasts: {weight}", { weight: share(now.weight) })}>
        <input type="range" min="0" max=${Math.max(2, anchor.weight)} step="0.05" value=${now.weight} onInput=${({ target }) => set("weight")(target.valueAsNumber)} />
      <//>`}
      <${Failure} error=${saving.error} />
      <div class="row end">
        <button type="button" onClick=${close}>${t("Cancel")}</button>
        <button class="primary" disabled=${saving.busy}>${t("Save")}</button>
      </div>
    </form>
  <//>`;
}
