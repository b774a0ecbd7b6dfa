// Saved: a context's scenarios, to find, compare and report on. The address has the search and those `picked`.

import { amend, link, useAddress } from "../../lib/address.js";
import { api, inContext } from "../../lib/api.js";
import { useCurrent } from "../../lib/current.js";
import { clock } from "../../lib/format.js";
import { useLoaded } from "../../lib/hooks.js";
import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { toggled } from "../../lib/values.js";
import { Card } from "../../parts/controls.js";
import { Check, Input } from "../../parts/inputs.js";
import { Empty, Loaded } from "../../parts/states.js";
import { Recent } from "./recent.js";
import { Reports } from "./reports.js";
import { Badges, Scenario } from "./scenario.js";
import { SideBySide } from "./side-by-side.js";

const gist = ({ latest }) => latest?.result.summary ?? latest?.result.answer?.summary ?? latest?.result.understood;

function Listing({ scenarios }) {
  const { context } = useCurrent();
  const { search = "", picked = [] } = useAddress();
  if (!scenarios.length)
    return html`<${Card}><${Empty} icon="saved" title=${t("Nothing is saved yet")}><p>${t("Press “Save as a scenario” under any result.")}</p><//><//>`;
  const found = scenarios.filter((one) => [one.name, one.note, gist(one)].join(" ").toLowerCase().includes(search.trim().toLowerCase())).toReversed();
  const chosen = picked.map((id) => scenarios.find((one) => one.id === id)).filter(Boolean);
  const entry = (one) =>
    html`<li key=${one.id} class="saved">
      <${Check} aria-label=${t("Choose {name}", one)} checked=${picked.includes(one.id)} onCheck=${() => amend({ picked: toggled(picked, one.id) })} />
      <div class="stack snug">
        <div class="row"><a href=${link("saved", { context, scenario: one.id })}>${one.name}</a><${Badges} scenario=${one} /></div>
        <p class="hint">${[gist(one) ?? one.notice, clock(one.updated_at)].filter(Boolean).join(" · ")}</p>
      </div>
    </li>`;
  const tools = html`<div><${Input} type="search" aria-label=${t("Search")} placeholder=${t("Search")} value=${search} onText=${(text) => amend({ search: text })} /></div>`;
  return html`<${Card} title=${t("Scenarios")} hint=${t("Tick some to compare them, or to make a report.")} tools=${tools}>
      <ul class="list">${found.map(entry)}</ul>
      ${!found.length && html`<p class="hint">${t("Nothing matches.")}</p>`}
      <${Reports} scenarios=${chosen} />
    <//>
    ${chosen.length > 1 && html`<${SideBySide} scenarios=${chosen} />`}`;
}

function All() {
  const { context } = useCurrent();
  const scenarios = useLoaded(() => api.all(inContext(context, "scenarios")), []);
  return html`<${Loaded} state=${scenarios}>${(all) => html`<${Listing} scenarios=${all} />`}<//><${Recent} />`;
}

export function Saved() {
  const { scenario } = useAddress();
  return scenario ? html`<${Scenario} key=${scenario} id=${scenario} />` : html`<${All} />`;
}
