// The first screen. The operator's key leads on to the workspaces, which have keys of their own.

import { api, Refusal } from "../lib/api.js";
import { submitting, useAction } from "../lib/hooks.js";
import { html, useState } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { session } from "../lib/session.js";
import { Check, Field } from "../parts/inputs.js";
import { Failure, Notice } from "../parts/states.js";
import { Operator } from "./operator.js";
import { SingleSignOn } from "./single-sign-on.js";

const Illustration = () =>
  html`<svg class="illustration" viewBox="0 0 420 170" aria-hidden="true">
    <path class="spread" d="M150 118C230 108 290 36 412 8v64C300 84 240 124 150 118Z" />
    <path class="was" d="M8 150C50 150 60 112 95 124s35-4 55-6c50-4 70 26 120 16s90 2 142-8" />
    <path class="would" d="M150 118C235 116 295 60 412 40" />
    <circle cx="150" cy="118" r="6" />
  </svg>`;

export function SignIn({ languages }) {
  const check = useAction();
  const [remember, setRemember] = useState(false);
  const enter = (key) => session.begin(key, remember);
  async function identify(key) {
    if (!/^[ -~]+$/.test(key))
      throw new Refusal({ code: "unauthorized", detail: t("A key has only Latin letters, digits and signs.") });
    try {
      await api.get("usage", {}, { key });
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
      ${!check.value && html`<${SingleSignOn} remember=${remember} />`}
      ${check.value
        ? html`<${Operator} ...${check.value} onKey=${enter} />`
        : html`<form class="stack" onSubmit=${submitting(({ key }) => check.run(() => identify(key ?? "")))}>
            <${Field} label=${t("API key")}>
              <input name="key" type="password" required autofocus autocomplete="current-password" />
            <//>
            <${Check} checked=${remember} onCheck=${setRemember}>${t("Stay signed in on this device")}<//>
            ${session.refused && !check.error && html`<${Notice} role="status">${t("Your key is no longer valid. Sign in again.")}<//>`}
            <${Failure} error=${check.error} />
            <button class="primary" disabled=${check.busy}>${t("Sign in")}</button>
            <p class="hint">${t("Ask your administrator for a key. If you started this server, use the one in admin.key in its data folder.")}</p>
          </form>`}
    </section>
  </main>`;
}
