// Signing in through the organisation's identity provider, where the service has one.

import { go } from "../lib/address.js";
import { api, Refusal } from "../lib/api.js";
import { useAction, useLoaded } from "../lib/hooks.js";
import { html, useEffect } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { session } from "../lib/session.js";
import { Failure, Loading } from "../parts/states.js";

const BEGUN = "cfaas.sign-on";
const redirect_uri = location.origin + location.pathname;

async function leave(remember) {
  const { url, state, verifier } = await api.get("auth/start", { redirect_uri });
  sessionStorage.setItem(BEGUN, JSON.stringify({ state, verifier, remember, place: location.hash }));
  location.assign(url);
}

/** Takes the provider's reply out of the address, and gives a way into each of the person's workspaces. */
async function comeBack(reply) {
  const { state, verifier, remember, place } = JSON.parse(sessionStorage.getItem(BEGUN)) ?? {};
  sessionStorage.removeItem(BEGUN);
  go(place || "#/", { replace: true });
  history.replaceState(null, "", redirect_uri + location.hash);
  if (!state || reply.get("state") !== state) throw new Refusal({ code: "sign_on_failed", detail: t("It was not begun in this tab. Try again.") });
  if (!reply.has("code")) throw new Refusal({ code: "sign_on_failed", detail: reply.get("error_description") ?? reply.get("error") });
  const { sessions } = await api.post("auth/sessions", { code: reply.get("code"), verifier, redirect_uri });
  const doors = sessions.map(({ api_key, tenant_name }) => ({ name: tenant_name, enter: () => session.begin(api_key, remember) }));
  if (doors.length === 1) doors[0].enter();
  return doors;
}

export function SingleSignOn({ remember }) {
  const options = useLoaded(() => api.get("auth"), []);
  const signing = useAction();
  useEffect(() => {
    const reply = new URLSearchParams(location.search);
    if (reply.has("state")) signing.run(() => comeBack(reply));
  }, []);
  if (signing.busy) return html`<${Loading} />`;
  if (signing.value)
    return html`<div class="stack snug"><h3>${t("Workspaces")}</h3>${signing.value.map(({ name, enter }) => html`<button onClick=${enter}>${name}</button>`)}</div>`;
  return html`<${Failure} error=${signing.error} />
    ${options.value?.sso && html`<button class="primary" onClick=${() => signing.run(() => leave(remember))}>${t("Sign in with your organisation")}</button>`}`;
}
