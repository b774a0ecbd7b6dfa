// Step one: a file of one's own, or an example.

import { Refusal } from "../../lib/api.js";
import { html, useState } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { FileButton } from "../../parts/controls.js";
import { Empty, Failure, Loading } from "../../parts/states.js";

const examples = () => [
  ["retail", t("Retail pricing"), t("Prices and promotions in eight stores")],
  ["marketing", t("Marketing budget"), t("Three channels whose effects linger")],
  ["shelf", t("Price list"), t("Twelve products, each with its own best price")],
  ["offers", t("Offers"), t("A trial of vouchers and free delivery")],
  ["subscriptions", t("Subscriptions"), t("A price test, and who cancelled")],
  ["hospital", t("Hospital ward"), t("Bookings, beds and the busiest days")],
  ["solar", t("Solar plant"), t("A year of hourly output, tilt and cleaning")],
];

export async function exampleOf(name) {
  const part = (file) => fetch(`console/examples/${encodeURIComponent(name)}/${file}`).catch(() => ({}));
  const [table, spec] = await Promise.all([part("data.csv"), part("spec.json")]);
  if (!table.ok || !spec.ok) throw new Refusal({ code: "unreachable", detail: "" });
  return { file: await table.blob(), spec: await spec.json() };
}

export function Choose({ reading, onFile, onExample }) {
  const [over, setOver] = useState(false);
  function hover(event) {
    event.preventDefault();
    setOver(event.type === "dragover");
  }
  function drop(event) {
    hover(event);
    if (event.dataTransfer.files[0]) onFile(event.dataTransfer.files[0]);
  }
  const tile = ([name, title, about]) => html`<button class="tile" onClick=${() => onExample(name)}><strong>${title}</strong><span class="hint">${about}</span></button>`;
  return html`<div class="drop ${over ? "over" : ""}" onDragOver=${hover} onDragLeave=${hover} onDrop=${drop}>
      ${reading.busy
        ? html`<${Loading}>${t("Reading your file…")}<//>`
        : html`<${Empty} icon="start" title=${t("Drop a spreadsheet here")}>
            <p>${t("CSV, Excel, Parquet or JSON Lines, with a row for each day, store or customer.")}</p>
            <${FileButton} kind="primary" onFile=${onFile}>${t("Choose a file")}<//>
          <//>`}
    </div>
    <${Failure} error=${reading.error} />
    <h2>${t("Or try an example")}</h2>
    <div class="tiles">${examples().map(tile)}</div>`;
}
