// Start: choose a table, confirm its columns, watch the fit.

import { api, inContext } from "../../lib/api.js";
import { useAction } from "../../lib/hooks.js";
import { html, useState } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { Card, FileButton } from "../../parts/controls.js";
import { Icon } from "../../parts/icon.js";
import { Empty, Failure, Loading } from "../../parts/states.js";
import { Contexts } from "./contexts.js";
import { Describe } from "./describe.js";
import { Fit } from "./fit.js";

const examples = () => [
  ["retail", t("Retail pricing"), t("Prices and promotions in eight stores")],
  ["marketing", t("Marketing budget"), t("Three channels whose effects linger")],
  ["solar", t("Solar plant"), t("A year of hourly output, tilt and cleaning")],
];

async function exampleDraft(name) {
  const part = (file) => fetch(`console/examples/${name}/${file}`);
  const [table, spec] = await Promise.all([part("data.csv"), part("spec.json")]);
  return { name, file: await table.blob(), spec: await spec.json() };
}

/** `read` has the settings with which to read the file again. */
async function fileDraft(file, read = {}) {
  const name = file.name.replace(/(?<=.)\.[^.]*$/, "").slice(0, 200);
  const hints = Object.entries(read).flatMap(([setting, value]) => [value].flat().map((one) => [setting, one]));
  const { draft: grounds, ...spec } = await api.post(`specs?${new URLSearchParams(hints)}`, file);
  return { name, file, spec, grounds };
}

function Choose({ reading }) {
  const [over, setOver] = useState(false);
  const read = (file) => reading.run(() => fileDraft(file));
  function hover(event) {
    event.preventDefault();
    setOver(event.type === "dragover");
  }
  function drop(event) {
    hover(event);
    if (event.dataTransfer.files[0]) read(event.dataTransfer.files[0]);
  }
  return html`<div class="drop ${over ? "over" : ""}" onDragOver=${hover} onDragLeave=${hover} onDrop=${drop}>
      ${reading.busy
        ? html`<${Loading}>${t("Reading your file…")}<//>`
        : html`<${Empty} icon="start" title=${t("Drop a spreadsheet here")}>
            <p>${t("CSV, Excel, Parquet or JSON Lines, with a row for each day, store or customer.")}</p>
            <${FileButton} kind="primary" onFile=${read}>${t("Choose a file")}<//>
          <//>`}
    </div>
    <${Failure} error=${reading.error} />
    <h2>${t("Or try an example")}</h2>
    <div class="tiles">
      ${examples().map(
        ([name, title, about]) =>
          html`<button class="tile" onClick=${() => reading.run(() => exampleDraft(name))}>
            <strong>${title}</strong><span class="hint">${about}</span>
          </button>`,
      )}
    </div>`;
}

const Steps = ({ at }) =>
  html`<ol class="steps">
    ${[t("Choose a table"), t("Confirm its columns"), t("Fit the model")].map(
      (step, index) =>
        html`<li aria-current=${index === at ? "step" : null}>
          <span class="number">${index < at ? html`<${Icon} name="done" />` : index + 1}</span>${step}
        </li>`,
    )}
  </ol>`;

export function Start({ contexts, mayEdit }) {
  const [reading, sending] = [useAction(), useAction()];
  const [draft, sent] = [reading.value, sending.value];
  const send = (work) => sending.run(() => work().finally(contexts.reload));
  const fit = (name, spec) =>
    send(async () => {
      await api.put(inContext(name), spec);
      return { name, ...(await api.put(inContext(name, "data"), draft.file)) };
    });
  const addRows = (name, file) =>
    send(async () => ({ name, ...(await api.post(inContext(name, "data"), file)) }));
  function restart() {
    reading.clear();
    sending.clear();
  }

  const listed = html`<${Contexts} ...${{ contexts, mayEdit }} onRows=${addRows} />`;
  if (!mayEdit)
    return html`<${Card}>
        <${Empty} icon="admin" title=${t("Your key can ask, but not add data")}>
          <p>${t("An administrator can give you an editor's key.")}</p>
        <//>
      <//>
      ${listed}`;
  return html`<${Steps} at=${sent ? 2 : draft ? 1 : 0} />
    ${sent && html`<${Fit} ...${sent} onDone=${contexts.reload} onBack=${sending.clear} />`}
    ${draft && html`<${Describe} ...${{ draft, contexts, sending }} hidden=${Boolean(sent)} onFit=${fit} onRead=${(read) => reading.run(() => fileDraft(draft.file, read))} onCancel=${restart} />`}
    ${!draft && !sent &&
    html`<${Choose} reading=${{ ...reading, busy: reading.busy || sending.busy }} />
      <${Failure} error=${sending.error} />
      ${listed}`}`;
}
