// What matters: each lever alone, across its history.

import { useCurrent } from "../../lib/current.js";
import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { useReply, useRequest } from "../../lib/replies.js";
import { post } from "../../lib/requests.js";
import { named } from "../../lib/spec.js";
import { Card } from "../../parts/controls.js";
import { Choices, Segments } from "../../parts/inputs.js";
import { LiveBench, NoLevers, ScopeCard } from "../bench.js";

/** Enough levels to find a peak between the ends. */
const POINTS = 13;
/** Each lever is charged, so a person chooses any beyond these. */
const MOST_AT_FIRST = 12;

/** One request takes only the levers that the plan's credits reach, so those that it skips follow in another. */
async function exploreAll(context, kind, request) {
  const first = await post(context, kind, request);
  if (!first.skipped.length) return first;
  const rest = await exploreAll(context, kind, { ...request, levers: first.skipped });
  const both = (field) => [...first[field], ...rest[field]];
  return {
    ...rest,
    understood: null,
    scenarios: both("scenarios"),
    refused: both("refused"),
    warnings: both("warnings"),
    interpreted: { ...first.interpreted, levers: [...first.interpreted.levers, ...rest.interpreted.levers] },
    credits: { ...rest.credits, charged: first.credits.charged + rest.credits.charged },
  };
}

const goals = () => [["max", t("Higher is better")], ["min", t("Lower is better")]];

function Explored({ levers }) {
  const [request, edit] = useRequest({ levers: levers.slice(0, MOST_AT_FIRST), goal: "max" });
  const reply = useReply("exploration", { points: POINTS, ...request }, exploreAll);
  return html`<${LiveBench} kind="exploration" ...${{ request, edit, reply }}>
    <${Card} title=${t("Levers to try")} hint=${t("Each lever is tried alone, at levels that it has had before.")}>
      <${Segments} label=${t("Goal")} options=${goals()} value=${request.goal ?? "max"} onPick=${(goal) => edit({ goal })} />
      <${Choices} label=${t("By changing")} options=${levers} chosen=${request.levers ?? levers} fewest=${1} onChoose=${(chosen) => edit({ levers: chosen })} />
    <//>
    <${ScopeCard} ...${{ request, edit }} />
  <//>`;
}

export function Matters() {
  const levers = named(useCurrent().catalog.spec, "lever");
  return levers.length ? html`<${Explored} levers=${levers} />` : html`<${NoLevers} />`;
}
