// Admin: usage for everyone; keys and the audit trail for administrators.

import { api } from "../../lib/api.js";
import { useCurrent } from "../../lib/current.js";
import { amount } from "../../lib/format.js";
import { useLoaded } from "../../lib/hooks.js";
import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { Card, Figure } from "../../parts/controls.js";
import { Empty, Loaded } from "../../parts/states.js";
import { Audit } from "./audit.js";
import { Keys, People } from "./keys.js";

const Usage = ({ usage: { balance, plan, spent, answers } }) =>
  html`<dl class="figures">
    <${Figure} label=${t("Credits left")} note=${t("of {count}", { count: amount(plan.credits) })}>${amount(balance)}<//>
    <${Figure} label=${t("Refill")} note=${t("credits a second")}>${amount(plan.refill_per_second)}<//>
    <${Figure} label=${t("Limit for one question")} note=${t("credits")}>${amount(plan.question_credits)}<//>
    <${Figure} label=${t("Answers so far")} note=${t("{count} credits", { count: amount(spent) })}>${amount(answers)}<//>
  </dl>`;

function Administration() {
  const keys = useLoaded(() => api.all("keys"), []);
  const people = useLoaded(() => api.all("people"), []);
  return html`<${Keys} keys=${keys} /><${People} people=${people} /><${Audit} keys=${keys.value} people=${people.value} />`;
}

export function Admin() {
  const { account } = useCurrent();
  const usage = useLoaded(() => api.get("usage"), []);
  return html`<${Card} title=${t("Usage")}>
      <${Loaded} state=${usage}>${(value) => html`<${Usage} usage=${value} />`}<//>
    <//>
    ${account.role === "admin"
      ? html`<${Administration} />`
      : html`<${Card}><${Empty} icon="admin" title=${t("Keys and the audit trail need an admin key")} /><//>`}`;
}
