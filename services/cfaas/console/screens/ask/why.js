// Why: a gap split among its causes. Drilling in narrows the request, and `trail` holds the way back.

import { linkHere, useAddress } from "../../lib/address.js";
import { useCurrent } from "../../lib/current.js";
import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { useReply, useRequest } from "../../lib/replies.js";
import { essence } from "../../lib/requests.js";
import { groupings } from "../../lib/spec.js";
import { lastStep, latestWindow, stepAt, windowOf } from "../../lib/timeline.js";
import { edited } from "../../lib/values.js";
import { Card } from "../../parts/controls.js";
import { Segments } from "../../parts/inputs.js";
import { Filters, Window } from "../../parts/scope.js";
import { LiveBench, ScopeCard, Unsuited } from "../bench.js";

/** As many steps as the window has, just before it. */
function before(timeline, { start, end } = {}) {
  const [from, to] = [start === undefined ? 0 : stepAt(timeline, start), end === undefined ? lastStep(timeline) : stepAt(timeline, end)];
  return windowOf(timeline, Math.max(2 * from - to - 1, 0), Math.max(from - 1, 0));
}

function firstGroup(catalog, level) {
  const [name] = groupings(catalog);
  return name && { where: { [name]: catalog.columns[name].levels[level] } };
}

function Reference({ request: { against, window }, edit }) {
  const { catalog } = useCurrent();
  const { timeline } = catalog;
  const turn = (other) => edit({ against: other && (timeline ? { window: before(timeline, window) } : firstGroup(catalog, 1)) });
  const set = (fields) => edit({ against: edited(against, fields) });
  return html`<${Card} title=${t("Compared with")}>
    <${Segments} label=${t("Compared with")} options=${[[null, t("What is usual")], [true, t("Other rows")]]} value=${against ? true : null} onPick=${turn} />
    ${against && timeline && html`<${Window} window=${against.window ?? window} onWindow=${(next) => set({ window: next })} />`}
    ${against && html`<${Filters} where=${against.where} onWhere=${(where) => set({ where })} />`}
  <//>`;
}

const Trail = ({ trail }) =>
  html`<nav class="trail" aria-label=${t("The way back")}>
    <a href=${linkHere({ q: trail[0].from, trail: null, open: null })}>${t("The whole gap")}</a>
    ${trail.map(({ label }, at) =>
      trail[at + 1]
        ? html`<a href=${linkHere({ q: trail[at + 1].from, trail: trail.slice(0, at + 1), open: null })}>${label}</a>`
        : html`<strong>${label}</strong>`,
    )}
  </nav>`;

function Explained({ starter }) {
  const { trail = [] } = useAddress();
  const [request, change] = useRequest(starter);
  const edit = (fields) => change(fields, { trail: null });
  const reply = useReply("explanation", request);
  function drill({ outcome, where }, label) {
    const from = essence(reply.value.interpreted);
    const against = from.against?.where ? { ...from.against, where: { ...where, ...from.against.where } } : from.against;
    const narrowed = outcome ? { outcome, aggregate: null } : { where: { ...from.where, ...where }, against };
    change(narrowed, { trail: [...trail, { label, from }], open: null });
  }
  const above = trail.length > 0 && html`<${Trail} trail=${trail} />`;
  // A stored forecast has its own rows and outcome.
  const view = { drill: !request.answer && !reply.busy && drill };
  return html`<${LiveBench} kind="explanation" ...${{ request, edit, reply, above, view }}>
    ${request.answer
      ? html`<${Card} title=${t("Compared with")}><p>${t("A stored forecast")}</p><a href=${linkHere({ q: null })}>${t("Start afresh")}</a><//>`
      : html`<${ScopeCard} ...${{ request, edit }} period="past" /><${Reference} ...${{ request, edit }} />`}
  <//>`;
}

export function Why() {
  const { catalog } = useCurrent();
  const { q } = useAddress();
  const starter = catalog.timeline ? { window: latestWindow(catalog.timeline) } : firstGroup(catalog, 0);
  if (starter || q) return html`<${Explained} starter=${starter} />`;
  return html`<${Unsuited} icon="ask" title=${t("There are no rows to compare")}>${t("Give the table a date, or a column for filters and groups. Or name the rows in a sentence.")}<//>`;
}
