// Keeping a result's request under a name.

import { link } from "../lib/address.js";
import { api, inContext } from "../lib/api.js";
import { useCurrent } from "../lib/current.js";
import { submitting, useAction } from "../lib/hooks.js";
import { html, useState } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { essence, mannerOf } from "../lib/requests.js";
import { Dialog } from "../parts/controls.js";
import { Field, naming } from "../parts/inputs.js";
import { Failure, Loading } from "../parts/states.js";

export const ScenarioFields = ({ name, note }) =>
  html`<${Field} label=${t("Name")}><input name="name" defaultValue=${name} ...${naming()} /><//>
    <${Field} label=${t("Note")}><textarea name="note" rows="2" maxlength="1000" defaultValue=${note ?? ""} /><//>`;

function SaveForm({ kind, reply, onSaved, onClose }) {
  const { context } = useCurrent();
  const saving = useAction();
  const request = { ...mannerOf(kind), ...essence(reply.interpreted) };
  const save = ({ watch, ...words }) => saving.run(async () => onSaved(await api.post(inContext(context, "scenarios"), { ...words, kind, request, watch: Boolean(watch) })));
  return html`<${Dialog} title=${t("Save this scenario")} onClose=${onClose}>
    <form class="stack" onSubmit=${submitting(save)}>
      <p class="hint">${reply.understood}</p>
      <${ScenarioFields} />
      <label class="check"><input type="checkbox" name="watch" />${t("Alert me when its verdict changes. Each check is charged.")}</label>
      <p class="hint">${t("It is run once more, at its usual price, and that result is pinned.")}</p>
      ${saving.busy && html`<${Loading} />`}
      <${Failure} error=${saving.error} />
      <div class="row end"><button type="button" onClick=${onClose}>${t("Cancel")}</button><button class="primary" disabled=${saving.busy}>${t("Save")}</button></div>
    </form>
  <//>`;
}

export function SaveButton({ kind, reply }) {
  const { context, mayEdit } = useCurrent();
  // The reply that was on the screen when the button was pressed, and its scenario once it is saved.
  const [{ chosen, scenario }, setState] = useState({});
  if (!mayEdit) return null;
  if (scenario && chosen.id === reply.id) return html`<a class="button" href=${link("saved", { context, scenario: scenario.id })}>${t("Saved as {name}", scenario)}</a>`;
  return html`<button class="primary" onClick=${() => setState({ chosen: reply })}>${t("Save as a scenario")}</button>
    ${chosen && !scenario && html`<${SaveForm} kind=${kind} reply=${chosen} onSaved=${(saved) => setState({ chosen, scenario: saved })} onClose=${() => setState({})} />`}`;
}
