// The questions that this person last had answered.

import { link } from "../../lib/address.js";
import { api, inContext } from "../../lib/api.js";
import { useCurrent } from "../../lib/current.js";
import { clock } from "../../lib/format.js";
import { useLoaded } from "../../lib/hooks.js";
import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { essence, kindName, linkToResult } from "../../lib/requests.js";
import { Card } from "../../parts/controls.js";
import { Failure } from "../../parts/states.js";

const [READ, SHOWN] = [60, 8];

/** A request less its numbers, so that a dragged slider leaves one entry. */
const outline = ({ kind, request }) => JSON.stringify([kind, request], (_, value) => (typeof value === "number" ? 0 : value));

function distinct(items) {
  const last = items.filter((item, at) => !at || outline(item) !== outline(items[at - 1]));
  const repeats = [...Map.groupBy(last, ({ understood, id }) => understood ?? id).values()];
  return repeats.slice(0, SHOWN).map((all) => ({ ...all[0], words: all.find(({ request }) => request.query)?.request.query }));
}

export function Recent() {
  const { context } = useCurrent();
  const { value, error, reload } = useLoaded(() => api.get(inContext(context, "questions"), { limit: READ }), []);
  const entry = ({ id, kind, request, words, understood, at }) =>
    html`<li key=${id}>
      <a href=${request.query ? link("ask", { context, words: request.query }) : linkToResult(context, kind, essence(request), { answer: id })}>${words ?? understood ?? kindName(kind)}</a>
      <p class="hint">${kindName(kind)} · ${clock(at)}</p>
    </li>`;
  if (!error && !value?.items.length) return null;
  return html`<${Card} title=${t("Recent questions")}><${Failure} error=${error} retry=${reload} />${value && html`<ul class="list">${distinct(value.items).map(entry)}</ul>`}<//>`;
}
