// Backtest: how well forecasts would have done in the past.

import { useCurrent } from "../../lib/current.js";
import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { useRequest } from "../../lib/replies.js";
import { usualHorizon } from "../../lib/timeline.js";
import { Card } from "../../parts/controls.js";
import { Check, Field, NumberInput } from "../../parts/inputs.js";
import { Horizon } from "../../parts/scope.js";
import { RunBench, ScopeCard, Unsuited } from "../bench.js";

function Form({ timeline }) {
  const [request, edit] = useRequest({ horizon: usualHorizon(timeline), origins: 3 });
  const about = t("The model is fitted again at past dates, and each forecast is compared with what came. That takes as long as a few fits.");
  return html`<${RunBench} kind="backtest" ...${{ request, edit, about }} action=${t("Run the backtest")} icon="ask" title=${t("Can you trust the forecast?")}>
    <${Card} title=${t("Forecasts to test")}>
      <${Horizon} ...${{ request, edit }} />
      <${Field} label=${t("Number of past forecasts")}><${NumberInput} min="1" max="50" step="1" value=${request.origins} onNumber=${(origins) => edit({ origins })} /><//>
      <${Check} checked=${request.known} onCheck=${(known) => edit({ known: known || null })}>${t("Use the levers and conditions that came")}<//>
    <//>
    <${ScopeCard} ...${{ request, edit }} period="none" />
  <//>`;
}

export function Backtest() {
  const { timeline } = useCurrent().catalog;
  return timeline ? html`<${Form} timeline=${timeline} />` : html`<${Unsuited} icon="ask" title=${t("A backtest needs dates")}>${t("Mark a column as the date or period.")}<//>`;
}
