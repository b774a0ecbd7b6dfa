// The first screen. The operator's key leads on to making a workspace, which has a key of its own.

import { api, Refusal } from "../lib/api.js";
import { submitting, useAction } from "../lib/hooks.js";
import { html, useState } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { Field, Secret } from "../parts/controls.js";
import { Failure } from "../parts/states.js";

function NewWorkspace({ operatorKey, onKey }) {
  const made = useAction();
  const create = ({ name }) => made.run(() => api.call("POST", "tenants", { name }, operatorKey));
  if (made.value)
    return html`<div class="stack">
      <${Secret} value=${made.value.api_key} />
      <button class="primary" onClick=${() => onKey(made.value.api_key)}>${t("Continue")}</button>
    </div>`;
  return html`<form class="stack" onSubmit=${submitting(create)}>
    <p>${t("That is the operator's key. Make a workspace for your team's data, and it gets a key of its own.")}</p>
    <${Field} label=${t("Workspace name")}><input name="name" required maxlength="200" /><//>
    <${Failure} error=${made.error} />
    <button class="primary" disabled=${made.busy}>${t("Create the workspace")}</button>
  </form>`;
}

const Illustration = () =>
  html`<svg class="illustration" viewBox="0 0 420 170" aria-hidden="true">
    <path class="spread" d="M150 118C230 108 290 36 412 8v64C300 84 240 124 150 118Z" />
    <path class="was" d="M8 150C50 150 60 112 95 124s35-4 55-6c50-4 70 26 120 16s90 2 142-8" />
    <path class="would" d="M150 118C235 116 295 60 412 40" />
    <circle cx="150" cy="118" r="6" />
  </svg>`;

export function SignIn({ languages, onKey }) {
  const check = useAction();
  const [remember, setRemember] = useState(false);
  const enter = (key) => onKey(key, remember);
  async function identify(key) {
    if (!/^[ -~]+$/.test(key))
      throw new Refusal({ code: "unauthorized", detail: t("A key has only Latin letters, digits and signs.") });
    try {
      await api.call("GET", "usage", undefined, key);
      enter(key);
    } catch (error) {
      if (error.status === 403) return { operatorKey: key };
      throw error;
    }
  }
  return html`<main class="welcome">
    <section class="pitch">
      <div class="brand"><img src="console/icon.svg" alt="" />cfaas</div>
      <div class="stack">
        <h1>${t("What if you had done it differently?")}</h1>
        <p>${t("Bring a spreadsheet. Get answers that say how sure they are, and say so when your data cannot tell.")}</p>
      </div>
      <${Illustration} />
    </section>
    <section class="door">
      <div class="row spread"><h2>${t("Sign in")}</h2>${languages}</div>
      ${check.value
        ? html`<${NewWorkspace} ...${check.value} onKey=${enter} />`
        : html`<form class="stack" onSubmit=${submitting(({ key }) => check.run(() => identify(key.trim())))}>
            <${Field} label=${t("API key")}>
              <input name="key" type="password" required autofocus autocomplete="current-password" />
            <//>
            <label class="check">
              <input type="checkbox" checked=${remember} onChange=${() => setRemember(!remember)} />
              ${t("Stay signed in on this device")}
            </label>
            <${Failure} error=${check.error} />
            <button class="primary" disabled=${check.busy}>${t("Sign in")}</button>
            <p class="hint">${t("Ask your administrator for a key. If you started this server, use the one in admin.key in its data folder.")}</p>
          </form>`}
    </section>
  </main>`;
}
