// The frame around every screen: navigation, and the choice of a context.

import { api, inContext } from "../lib/api.js";
import { link, useLoaded, useRoute } from "../lib/hooks.js";
import { html, useEffect, useRef, useState } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { Card, Select } from "../parts/controls.js";
import { Icon } from "../parts/icon.js";
import { Empty, JobProgress, Loaded } from "../parts/states.js";
import { Admin } from "./admin/admin.js";
import { Ask } from "./ask/ask.js";
import { Decide } from "./decide/decide.js";
import { Memory } from "./memory/memory.js";
import { Start } from "./start/start.js";

const screens = () => ({
  start: { title: t("Start"), lead: t("Bring a table, and say what its columns mean."), View: Start },
  ask: { title: t("Ask"), lead: t("Type a question or move a slider."), View: Ask, modelled: true },
  decide: { title: t("Decide"), lead: t("Compare your options and find the best."), View: Decide, modelled: true },
  memory: { title: t("Memory"), lead: t("The events behind your numbers, and how much each counts."), View: Memory, modelled: true },
  admin: { title: t("Admin"), lead: t("Keys, usage and the audit trail."), View: Admin },
});

/** Shows a screen that needs a fitted model, once the context has one. */
function Modelled({ View, context, ...rest }) {
  const [job, setJob] = useState(null);
  const catalog = useLoaded(async () => {
    const latest = await api.get(inContext(context));
    if (!latest.status.model_version) await api.finish(latest.job, setJob);
    return latest.status.model_version || latest.job ? api.get(inContext(context, "catalog")) : {};
  }, []);
  if (job && catalog.busy) return html`<${Card}><${JobProgress} job=${job} /><//>`;
  return html`<${Loaded} state=${catalog}>
    ${(value) => (value.spec ? html`<${View} catalog=${value} context=${context} ...${rest} />` : html`<${NoData} />`)}
  <//>`;
}

const NoData = () =>
  html`<${Card}>
    <${Empty} icon="start" title=${t("There is no data here yet")}>
      <p>${t("Add a table or try an example. It takes about a minute.")}</p>
      <a class="button primary" href=${link("start")}>${t("Add a table")}</a>
    <//>
  <//>`;

function Screen({ route, contexts, account, languages, onLeave }) {
  const names = contexts.value.map(({ name }) => name);
  const ready = contexts.value.find(({ status }) => status.model_version)?.name;
  const context = names.includes(route.context) ? route.context : (ready ?? names[0]);
  const all = screens();
  // Chosen once, so that a first fit does not move the user off its report.
  const [landing] = useState(ready ? "ask" : "start");
  const current = Object.hasOwn(all, route.screen) ? route.screen : landing;
  const { title, lead, View, modelled } = all[current];
  const heading = useRef();
  useEffect(() => void (document.title = `${title} · cfaas`), [title]);
  useEffect(() => {
    scrollTo(0, 0);
    if (route.visit) heading.current.focus();
  }, [current]);

  const question = context === route.context ? route.question : {};
  const shared = { account, context, contexts, question, mayEdit: account.role !== "viewer" };
  let body = html`<${View} ...${shared} />`;
  if (modelled)
    body = context ? html`<${Modelled} key=${route.visit} View=${View} ...${shared} />` : html`<${NoData} />`;
  return html`<div class="workspace">
    <header class="sidebar">
      <div class="brand"><img src="console/icon.svg" alt="" />cfaas</div>
      <nav aria-label=${t("Screens")}>
        ${Object.entries(all).map(
          ([name, screen]) =>
            html`<a href=${link(name, context)} aria-current=${name === current ? "page" : null}>
              <${Icon} name=${name} />${screen.title}
            </a>`,
        )}
      </nav>
      <div class="account">
        <span>${account.name}</span>
        ${languages}
        <button class="quiet" onClick=${onLeave}>${t("Sign out")}</button>
      </div>
    </header>
    <main>
      <div class="title">
        <div><h1 ref=${heading} tabindex="-1">${title}</h1><p class="hint">${lead}</p></div>
        ${modelled && context &&
        html`<label class="context">
          <span>${t("Context")}</span>
          <${Select} options=${names} value=${context} onPick=${(name) => (location.hash = link(current, name))} />
        </label>`}
      </div>
      ${body}
    </main>
  </div>`;
}

export function Workspace(properties) {
  const route = useRoute();
  const contexts = useLoaded(() => api.all("contexts"), []);
  return html`<${Loaded} state=${contexts}>
    ${() => html`<${Screen} ...${{ route, contexts }} ...${properties} />`}
  <//>`;
}
