// Alerts as they are raised, on whichever screen of the context is open.

import { link } from "../../lib/address.js";
import { api, inContext, isPassing, pause } from "../../lib/api.js";
import { useCurrent } from "../../lib/current.js";
import { html, useEffect, useState } from "../../lib/html.js";
import { language, t } from "../../lib/i18n.js";
import { Notice } from "../../parts/states.js";

export const NEWEST = 100;
const [WAIT_SECONDS, RETRY_MS] = [25, 3000];

/** Reports the newest alerts, and again whenever another comes, until `signal` aborts. */
async function follow(context, signal, report) {
  const path = inContext(context, "alerts");
  while (!signal.aborted) {
    try {
      const { items } = await api.get(path, { newest: true, limit: NEWEST }, { signal });
      report({ items });
      await api.get(path, { after: items[0]?.id, wait: WAIT_SECONDS, limit: 1 }, { signal });
    } catch (error) {
      if (signal.aborted) return;
      report({ error });
      if (!isPassing(error)) return;
      await pause(RETRY_MS);
    }
  }
}

/** A hidden tab does not wait, since a browser has only a few connections for all of its tabs. */
function useVisible() {
  const [visible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const look = () => setVisible(!document.hidden);
    document.addEventListener("visibilitychange", look);
    return () => document.removeEventListener("visibilitychange", look);
  }, []);
  return visible;
}

/** `items` are newest first, and `fresh` are those that came since the context was opened, or since `seen()`. */
export function useAlerts(context) {
  const [state, setState] = useState({ items: [] });
  const visible = useVisible();
  const idsOf = (items) => new Set(items.map(({ id }) => id));
  useEffect(() => {
    const ending = new AbortController();
    const report = ({ items, error }) => setState((last) => (error ? { ...last, error } : { items, known: last.known ?? idsOf(items) }));
    if (context && visible) follow(context, ending.signal, report);
    return () => ending.abort();
  }, [context, visible, language]);
  const { items, known, error } = state;
  const seen = () => setState((last) => ({ ...last, known: last.known && idsOf(last.items) }));
  return { items, error, seen, loaded: Boolean(known), fresh: items.filter(({ id }) => !known.has(id)) };
}

export function NewAlerts() {
  const { context, alerts: { fresh, seen } } = useCurrent();
  if (!fresh.length) return null;
  return html`<${Notice} role="alert" class="notice caution toast" title=${fresh.length > 1 ? t("{count} new alerts", { count: fresh.length }) : t("A new alert")}>
    <p>${fresh[0].summary}</p>
    <div class="row"><a class="button" href=${link("alerts", { context })}>${t("See the alerts")}</a><button onClick=${seen}>${t("Close")}</button></div>
  <//>`;
}
