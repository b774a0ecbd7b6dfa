// Start: choose a table, confirm its columns, watch the fit. An address cannot hold a file, so after
// a reload the roles are still there, and the file is asked for again.

import { amend, go, here, link, useAddress } from "../../lib/address.js";
import { useCurrent } from "../../lib/current.js";
import { useAction } from "../../lib/hooks.js";
import { html, useState } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { draftOf } from "../../lib/uploads.js";
import { Card } from "../../parts/controls.js";
import { Icon } from "../../parts/icon.js";
import { Empty } from "../../parts/states.js";
import { Choose, exampleOf } from "./choose.js";
import { Contexts } from "./contexts.js";
import { Describe } from "./describe.js";
import { Fit } from "./fit.js";

const Steps = ({ at }) =>
  html`<ol class="steps">
    ${[t("Choose a table"), t("Confirm its columns"), t("Fit the model")].map(
      (step, index) =>
        html`<li aria-current=${index === at ? "step" : null}>
          <span class="number">${index < at ? html`<${Icon} name="done" />` : index + 1}</span>${step}
        </li>`,
    )}
  </ol>`;

export function Start() {
  const { mayEdit } = useCurrent();
  const { spec, job, context, upload } = useAddress();
  // What the address cannot hold: the file with its draft, and the reply to its upload.
  const [held, hold] = useState({});
  const [accepted, setAccepted] = useState({});
  const reading = useAction();

  function begin(draft, name, example) {
    const id = String(Date.now());
    hold({ ...draft, id });
    amend({ name, example, spec: draft.spec, upload: id });
  }
  const read = (file) => reading.run(async () => begin({ file, ...(await draftOf(file)) }, file.name.replace(/(?<=.)\.[^.]*$/, "").slice(0, 200)));
  const tryExample = (name) => reading.run(async () => begin(await exampleOf(name), name, name));
  function sent(name, reply) {
    setAccepted(reply);
    if (here().screen === "start") go(link("start", { context: name, job: reply.job }));
  }

  if (!mayEdit)
    return html`<${Card}>
        <${Empty} icon="admin" title=${t("Your key can ask, but not add data")}><p>${t("An administrator can give you an editor's key.")}</p><//>
      <//>
      <${Contexts} />`;
  let step = html`<${Choose} reading=${reading} onFile=${read} onExample=${tryExample} /><${Contexts} />`;
  if (spec) step = html`<${Describe} key=${upload} draft=${held.id === upload ? held : {}} onDraft=${(draft) => hold({ ...draft, id: upload })} onSent=${sent} />`;
  if (job) step = html`<${Fit} name=${context} job=${job} accepted=${accepted.job === job && accepted} />`;
  return html`<${Steps} at=${job ? 2 : spec ? 1 : 0} />${step}`;
}
