// Step three: the fit's progress, and how the file was read.

import { link } from "../../lib/address.js";
import { api } from "../../lib/api.js";
import { useCurrent } from "../../lib/current.js";
import { amount } from "../../lib/format.js";
import { useLoaded } from "../../lib/hooks.js";
import { html, useState } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { Card } from "../../parts/controls.js";
import { Empty, Failure, JobProgress, Message } from "../../parts/states.js";
import { Table } from "../../parts/table.js";
import { Warnings } from "../../results/verdict.js";
import { kindText } from "../spec/column.js";

/** The reply to an upload. */
export function Report({ accepted: { report, warnings } }) {
  const columns = [
    [t("Column"), ({ header }) => header],
    [t("Read as"), ({ read_as, levels }) => kindText(read_as) + (read_as === "category" ? ` (${amount(levels)})` : "")],
    [t("Empty cells"), ({ missing }) => amount(missing), "number"],
    [t("Notes"), ({ notes }) => html`<${Message} text=${notes.join(" ")} />`],
  ];
  const facts = [t("{count} rows", { count: amount(report.rows) }), report.format, report.encoding, report.sheet];
  const notes = [
    ...report.notes,
    report.dropped_rows > 0 && t("Empty rows, totals and footnotes left out: {count}.", { count: report.dropped_rows }),
    report.dropped_columns.length > 0 && t("Columns left out: {names}.", { names: report.dropped_columns.join(", ") }),
  ];
  return html`<${Card} title=${t("How your file was read")} hint=${facts.filter(Boolean).join(" · ")}>
    <${Warnings} warnings=${warnings} />
    <${Table} label=${t("How your file was read")} columns=${columns} rows=${report.columns} />
    ${notes.filter(Boolean).map((note) => html`<p class="hint"><${Message} text=${note} /></p>`)}
  <//>`;
}

/** Follows a job, if there is one, and then calls `onEnd`. */
export function useJob(job, onEnd) {
  const [state, setState] = useState(null);
  return { ...useLoaded(() => job && api.finish(job, setState).finally(onEnd), [job]), state };
}

export function Fit({ name, job, accepted }) {
  const fit = useJob(job, useCurrent().contexts.reload);
  return html`<${Card}>
      ${fit.busy && html`<${JobProgress} job=${fit.state} />`}
      <${Failure} error=${fit.error}><a class="button" href=${link("model", { context: name })}>${t("Open the model")}</a><//>
      ${!fit.busy && !fit.error &&
      html`<${Empty} icon="done" title=${t("{name} is ready", { name })}>
        <a class="button primary" href=${link("ask", { context: name })}>${t("Ask a question")}</a>
      <//>`}
    <//>
    ${accepted && html`<${Report} accepted=${accepted} />`}`;
}
