// The frame around every screen: navigation, and the choice of a context.

import { go, link, useAddress } from "../lib/address.js";
import { api } from "../lib/api.js";
import { Provide } from "../lib/current.js";
import { useLoaded } from "../lib/hooks.js";
import { html, useEffect, useErrorBoundary, useLayoutEffect, useRef } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { session } from "../lib/session.js";
import { Icon } from "../parts/icon.js";
import { Select } from "../parts/inputs.js";
import { Loaded, Notice } from "../parts/states.js";
import { InContext } from "./in-context.js";
import { sections } from "./sections.js";

const firstOf = (section) => Object.keys(section.screens)[0];

async function signOut(account) {
  // This browser forgets the session even if the service cannot be told.
  if (account.session) await api.delete("session").catch(() => {});
  session.end();
  go("#/");
}

const Sidebar = ({ section, context, account, languages }) =>
  html`<header class="sidebar">
    <div class="brand"><img src="console/icon.svg" alt="" />cfaas</div>
    <nav aria-label=${t("Screens")}>
      ${sections().map(
        (each) =>
          html`<a href=${link(firstOf(each), { context })} aria-current=${each.title === section.title ? "page" : null}>
            <${Icon} name=${firstOf(each) === "returns" ? "plan" : firstOf(each)} />${each.title}
          </a>`,
      )}
    </nav>
    <div class="account">
      <span>${account.name}<small>${account.person}</small></span>
      ${languages}
      <button class="quiet" onClick=${() => signOut(account)}>${t("Sign out")}</button>
    </div>
  </header>`;

/** Anyone can edit an address, so a screen may be handed state that it cannot show. */
function Guarded({ place, children }) {
  const [error, reset] = useErrorBoundary(reportError);
  useEffect(() => void (error && reset()), [place]);
  return html`${(error || place.damaged) &&
    html`<${Notice} kind="bad" role="alert" title=${t("This link is damaged, or was cut short")}>
      <p><a href=${link(place.screen, { context: place.context })}>${t("Start afresh")}</a></p>
    <//>`}
    ${!error && children}`;
}

function Screen({ place, contexts, account, languages }) {
  const names = contexts.value.map(({ name }) => name);
  const ready = contexts.value.find(({ status }) => status.model_version)?.name;
  const known = sections().find(({ screens }) => Object.hasOwn(screens, place.screen));
  const screen = known ? place.screen : ready ? "ask" : "start";
  const section = known ?? sections().find(({ screens }) => screen in screens);
  const context = place.context ?? ready ?? names[0];
  const [heading, visits] = [useRef(), useRef(0)];
  useLayoutEffect(() => {
    if (!known || (section.needs && context !== place.context)) go(link(screen, { ...place, screen: null, context }), { replace: true });
  });
  useEffect(() => void (document.title = `${section.screens[screen][1] ?? section.title} · cfaas`));
  useLayoutEffect(() => {
    scrollTo(0, 0);
    if (visits.current++) heading.current.focus();
  }, [firstOf(section)]);

  const [View] = section.screens[screen];
  return html`<div class="workspace">
    <${Sidebar} ...${{ section, context, account, languages }} />
    <main>
      <div class="title">
        <div><h1 ref=${heading} tabindex="-1">${section.title}</h1><p class="hint">${section.lead}</p></div>
        ${section.needs && context &&
        html`<label class="context">
          <span>${t("Context")}</span>
          <${Select} options=${names} value=${context} onPick=${(name) => go(link(screen, { context: name }))} />
        </label>`}
      </div>
      <${Provide} ...${{ account, context, contexts }} mayEdit=${account.role !== "viewer"}>
        <${Guarded} place=${place}>${section.needs ? html`<${InContext} key=${context} ...${{ section, screen }} />` : html`<${View} />`}<//>
      <//>
    </main>
  </div>`;
}

export function Workspace(properties) {
  const place = useAddress();
  const listing = useLoaded(() => api.all("contexts"), [place.screen === "start"]);
  // A list that fails to reload must not take the screen with it.
  const kept = useRef();
  kept.current = listing.value ?? kept.current;
  if (!kept.current) return html`<main><${Loaded} state=${listing} /></main>`;
  return html`<${Screen} place=${place} contexts=${{ ...listing, value: kept.current }} ...${properties} />`;
}
