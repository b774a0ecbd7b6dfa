// A screen that belongs to a context, with what it needs of that context loaded.

import { link, useAddress } from "../lib/address.js";
import { api, inContext } from "../lib/api.js";
import { Provide, useCurrent } from "../lib/current.js";
import { useLoaded } from "../lib/hooks.js";
import { html, useState } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { picked } from "../lib/values.js";
import { Card } from "../parts/controls.js";
import { Empty, Failure, JobProgress, Loading } from "../parts/states.js";
import { SentenceBox } from "./ask/sentence-box.js";
import { NewAlerts, useAlerts } from "./memory/alert-watch.js";

const AHEAD = ["horizon", "assume", "outlook"];
/** Which rows and period a screen takes over from its neighbour. */
const takenBy = (screen) => ["outcome", "where", "when", ...(screen === "backtest" ? [] : ["window"]), ...(["why", "backtest", "targeting", "retention"].includes(screen) ? [] : AHEAD)];

const NoData = ({ title = t("There is no data here yet"), children = t("Add a table or try an example. It takes about a minute.") }) =>
  html`<${Card}>
    <${Empty} icon="start" title=${title}>
      <p>${children}</p>
      <a class="button primary" href=${link("start")}>${t("Add a table")}</a>
    <//>
  <//>`;

function Tabs({ section, screen }) {
  const { context, q, scope } = useAddress();
  const tab = ([name, [, title]]) =>
    html`<a href=${link(name, { context, scope: picked(q ?? scope, takenBy(name)) })} aria-current=${name === screen ? "page" : null}>${title}</a>`;
  return html`<nav class="tabs" aria-label=${section.title}>${Object.entries(section.screens).map(tab)}</nav>`;
}

function useContextState(context, section) {
  const [job, setJob] = useState(null);
  const state = useLoaded(async () => {
    let stored = await api.get(inContext(context));
    if (section.needs !== "model") return { stored };
    if (!stored.status.model_version && stored.job) {
      await api.finish(stored.job, setJob);
      stored = await api.get(inContext(context));
    }
    const read = () => api.get(inContext(context, "catalog"));
    // A model that an upgrade has made unreadable is being fitted again.
    const afterRefit = (error) => (error.job ? api.finish(error.job, setJob).then(read) : Promise.reject(error));
    return { stored, catalog: stored.status.model_version ? await read().catch(afterRefit) : null };
  }, [Object.keys(section.screens)]);
  return { ...state, job };
}

function Opened({ section, screen }) {
  const { context } = useCurrent();
  const state = useContextState(context, section);
  const { stored, catalog } = state.value ?? {};
  const alerts = useAlerts(stored?.status.model_version ? context : null);
  const events = useLoaded(() => (catalog?.timeline ? api.all(inContext(context, "anchors")) : null), [stored?.status.memory_version, Boolean(catalog), alerts.items[0]?.id]);
  if (state.error?.status === 404)
    return html`<${NoData} title=${t("There is no context named {name}", { name: context })}>${t("It may have been deleted, or the link may be for another workspace. Choose one from the list above.")}<//>`;
  if (state.error) return html`<${Failure} error=${state.error} retry=${state.reload}><a class="button" href=${link("model", { context })}>${t("Open the model")}</a><//>`;
  if (!stored || (section.needs === "model" && !catalog)) {
    if (state.busy) return state.job ? html`<${Card}><${JobProgress} job=${state.job} /><//>` : html`<${Loading} />`;
    return html`<${Card}>
      <${Empty} icon="model" title=${t("This context has no model yet")}><a class="button primary" href=${link("model", { context })}>${t("Open the model")}</a><//>
    <//>`;
  }
  const [View] = section.screens[screen];
  const columns = [...Object.keys(stored.variables), stored.time, stored.entity].flat();
  return html`<${Provide} ...${{ stored, catalog, columns, alerts }} events=${events.value} refresh=${state.reload}>
    ${screen !== "alerts" && html`<${NewAlerts} />`}
    ${section.asks && html`<${SentenceBox} />`}
    ${Object.keys(section.screens).length > 1 && html`<${Tabs} ...${{ section, screen }} />`}
    <${View} key=${screen} />
  <//>`;
}

export const InContext = (properties) => html`<${useCurrent().context ? Opened : NoData} ...${properties} />`;
