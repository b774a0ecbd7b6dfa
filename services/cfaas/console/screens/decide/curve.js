// Response curve: a sweep of one lever.

import { useCurrent } from "../../lib/current.js";
import { placesFor } from "../../lib/format.js";
import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { changesOf } from "../../lib/phrases.js";
import { useReply, useRequest } from "../../lib/replies.js";
import { post } from "../../lib/requests.js";
import { named } from "../../lib/spec.js";
import { Card } from "../../parts/controls.js";
import { Field, NumberInput, Select } from "../../parts/inputs.js";
import { LiveBench, NoLevers, ScopeCard } from "../bench.js";

const POINTS = 13;

function spaced(low, high) {
  const between = (at) => Number((low + ((high - low) * at) / (POINTS - 1)).toFixed(placesFor([Math.min(low, high), Math.max(low, high)])));
  return [low, ...Array.from({ length: POINTS - 2 }, (_, at) => between(at + 1)), high];
}

/** A sweep is refused whole, at no charge, for a level that breaks a rule. That level is then left out. */
async function sweepAllowed(context, kind, request, refused = []) {
  try {
    return { ...(await post(context, kind, request)), refused };
  } catch (error) {
    const [[lever, levels], another] = Object.entries(request.grid);
    const place = error.scenario ?? error.errors?.[0].pointer.match(/^\/grid\/[^/]+\/(\d+)/)?.[1];
    if (error.code !== "constraint_violated" || place === undefined || another) throw error;
    // The reason follows the scenario's number and JSON, which mean nothing on the screen.
    const detail = error.message.replace(/^.*\}[.。] ?/, "");
    if (levels.length === 1) throw Object.assign(error, { message: detail });
    return sweepAllowed(context, kind, { ...request, grid: { [lever]: levels.toSpliced(place, 1) } }, [...refused, { detail }]);
  }
}

function Swept({ levers }) {
  const { columns } = useCurrent().catalog;
  const gridOf = (name, { low, high, levels } = columns[name]) => ({ [name]: levels.length ? levels : spaced(low, high) });
  const [request, edit] = useRequest({ grid: gridOf(levers[0]) });
  const reply = useReply("sweep", request, sweepAllowed);
  const [[lever, levels]] = Object.entries(request.grid);
  const [low, high] = [levels[0], levels.at(-1)].map((changes) => changesOf(changes)[0].set);
  const end = (label, value, span) =>
    html`<${Field} label=${label}><${NumberInput} value=${value} onNumber=${(next) => next !== null && edit({ grid: { [lever]: span(next) } })} /><//>`;
  return html`<${LiveBench} kind="sweep" ...${{ request, edit, reply }}>
    <${Card} title=${t("Levels to try")}>
      <${Field} label=${t("Lever")}><${Select} options=${levers} value=${lever} onPick=${(next) => edit({ grid: gridOf(next) })} /><//>
      ${columns[lever].kind === "number" && Number.isFinite(low + high) &&
      html`<div class="pair">${end(t("Lowest"), low, (next) => spaced(next, high))}${end(t("Highest"), high, (next) => spaced(low, next))}</div>`}
    <//>
    <${ScopeCard} ...${{ request, edit }} />
  <//>`;
}

export function Curve() {
  const { spec, columns } = useCurrent().catalog;
  const levers = named(spec, "lever").filter((name) => columns[name]);
  return levers.length ? html`<${Swept} levers=${levers} />` : html`<${NoLevers} />`;
}
