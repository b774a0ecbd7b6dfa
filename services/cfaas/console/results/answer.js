// The answer to a what-if: its verdict, its course over time, and what it is made of.

import { html } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { Card } from "../parts/controls.js";
import { Message } from "../parts/states.js";
import { TableCard } from "../parts/table.js";
import { Course, Distribution, Survival } from "./answer-charts.js";
import { answerTables } from "./answer-tables.js";
import { Citations } from "./citations.js";
import { Figures, Lead, Verdict } from "./verdict.js";

export const tables = (answer) => Object.values(answerTables(answer));

export function View({ reply: answer }) {
  const { beside, shares, groups, assumed } = answerTables(answer);
  return html`<${Lead} reply=${answer} badge=${html`<${Verdict} answer=${answer} />`}><${Figures} answer=${answer} /><//>
    ${answer.trial && html`<${Card} title=${t("What would settle it")}><p><${Message} text=${answer.trial.detail} /></p><//>`}
    ${answer.survival && html`<${Survival} answer=${answer} />`}
    ${answer.distribution && html`<${Distribution} answer=${answer} />`}
    ${answer.series?.length > 1 && html`<${Course} answer=${answer} />`}
    ${[beside, shares, groups, assumed].map((table) => html`<${TableCard} table=${table} />`)}
    <${Citations} answer=${answer} />`;
}
