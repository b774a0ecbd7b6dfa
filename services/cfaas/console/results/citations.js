// The remembered events that an answer drew on.

import { api, inContext } from "../lib/api.js";
import { useCurrent } from "../lib/current.js";
import { nameAmong } from "../lib/events.js";
import { share, signed, withUnit } from "../lib/format.js";
import { useAction } from "../lib/hooks.js";
import { html, useState } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { Card } from "../parts/controls.js";
import { Failure } from "../parts/states.js";

function Citation({ anchor, answer }) {
  const { context, events, mayEdit } = useCurrent();
  const [open, setOpen] = useState(false);
  const feedback = useAction();
  const path = inContext(context, "anchors", anchor.id, "feedback");
  const tell = (useful) => feedback.run(() => api.post(path, { answer: answer.id, useful }).then(() => true));
  return html`<li class="stack snug">
    <div class="row spread">
      <div class="row">
        <strong>${nameAmong(events, anchor.id, anchor.name)}</strong>
        <span class="hint">${withUnit(signed(anchor.contribution), answer.unit)}</span>
      </div>
      <div class="row tight">
        <button class="quiet" aria-expanded=${open} onClick=${() => setOpen(!open)}>${t("Why?")}</button>
        ${feedback.value && html`<span class="hint" role="status">${t("Thank you")}</span>`}
        ${mayEdit && !feedback.value &&
        html`<span class="hint">${t("Useful?")}</span>
          <button class="quiet" disabled=${feedback.busy} onClick=${() => tell(true)}>${t("Yes")}</button>
          <button class="quiet" disabled=${feedback.busy} onClick=${() => tell(false)}>${t("No")}</button>`}
      </div>
    </div>
    ${open && html`<p>${anchor.why}</p>
      <p class="hint">${t("Relevance {relevance}, weight {weight}", { relevance: share(anchor.relevance), weight: share(anchor.weight) })}</p>`}
    <${Failure} error=${feedback.error} />
  </li>`;
}

export const Citations = ({ answer }) =>
  answer.anchors.length > 0 &&
  html`<${Card} title=${t("Events taken into account")}>
    <ul class="list">
      ${answer.anchors.map((anchor) => html`<${Citation} key=${anchor.id} anchor=${anchor} answer=${answer} />`)}
    </ul>
  <//>`;
