// Step three: the fit's progress, and how the file was read.

import { api } from "../../lib/api.js";
import { amount } from "../../lib/format.js";
import { link, useLoaded } from "../../lib/hooks.js";
import { html, useState } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { Card, Table } from "../../parts/controls.js";
import { Empty, Failure, JobProgress } from "../../parts/states.js";

export function kindText(kind) {
  const texts = {
    number: t("Numbers"),
    binary: t("Two values"),
    category: t("Categories"),
    date: t("Dates"),
    datetime: t("Dates and times"),
    step: t("Numbered periods"),
  };
  return texts[kind] ?? t("Names");
}

function Report({ report }) {
  const columns = [
    [t("Column"), ({ header }) => header],
    [t("Read as"), ({ read_as, levels }) => kindText(read_as) + (read_as === "category" ? ` (${amount(levels)})` : "")],
    [t("Empty cells"), ({ missing }) => amount(missing), "number"],
    [t("Notes"), ({ notes }) => notes.join(" ")],
  ];
  const facts = [t("{count} rows", { count: amount(report.rows) }), report.format, report.encoding, report.sheet];
  const notes = [
    ...report.notes,
    report.dropped_rows > 0 && t("Empty rows, totals and footnotes left out: {count}.", { count: report.dropped_rows }),
    report.dropped_columns.length > 0 && t("Columns left out: {names}.", { names: report.dropped_columns.join(", ") }),
  ];
  return html`<${Card} title=${t("How your file was read")} hint=${facts.filter(Boolean).join(" · ")}>
    <${Table} label=${t("How your file was read")} columns=${columns} rows=${report.columns} />
    ${notes.filter(Boolean).map((note) => html`<p class="hint">${note}</p>`)}
  <//>`;
}

export function Fit({ name, job, report, onDone, onBack }) {
  const [state, setState] = useState(null);
  const fit = useLoaded(() => api.finish(job, setState).then(onDone), [job]);
  return html`<${Card}>
      ${fit.busy && html`<${JobProgress} job=${state} />`}
      <${Failure} error=${fit.error}><button onClick=${onBack}>${t("Go back")}</button><//>
      ${!fit.busy && !fit.error &&
      html`<${Empty} icon="done" title=${t("{name} is ready", { name })}>
        <a class="button primary" href=${link("ask", name)}>${t("Ask a question")}</a>
      <//>`}
    <//>
    <${Report} report=${report} />`;
}
