// Scores: the expected effect of a change on each row or group.

import { api } from "../lib/api.js";
import { useCurrent } from "../lib/current.js";
import { download } from "../lib/exports.js";
import { amount, signed } from "../lib/format.js";
import { useAction } from "../lib/hooks.js";
import { html } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { groupText } from "../lib/phrases.js";
import { edited } from "../lib/values.js";
import { Failure } from "../parts/states.js";
import { barColumn, numberColumn, rangeColumn, TableCard } from "../parts/table.js";
import { Lead } from "./verdict.js";

export function scoresTable({ keys, items }) {
  const columns = [
    [keys.join(" · "), groupText, "", keys.map((name) => [name, ({ key }) => key[name]])],
    barColumn(items, ({ delta }) => delta),
    numberColumn(t("Expected effect"), ({ delta }) => delta, signed),
    rangeColumn(({ interval }) => interval),
  ];
  return { label: t("Scores"), columns, rows: items };
}

export const tables = (reply) => [scoresTable(reply)];

export function View({ reply }) {
  const { context } = useCurrent();
  const { count, items = [], keys = [] } = reply;
  const listing = useAction();
  const whole = { body: edited(reply.interpreted, { limit: null, cursor: null }), headers: { Accept: "text/csv" } };
  const list = () => listing.run(async () => download([context, t("Scores"), reply.outcome], "csv", await api.file("POST", "effects", whole)));
  const tools = html`<button disabled=${listing.busy} onClick=${list}>${t("Download the list")}</button>`;
  const hint = count > items.length && t("These are the first {shown} of {count}, in the table's order. The list has them all.", { shown: amount(items.length), count: amount(count) });
  return html`<${Lead} reply=${reply} />
    <${TableCard} table=${scoresTable({ keys, items })} ...${{ hint, tools }}><${Failure} error=${listing.error} /><//>`;
}
