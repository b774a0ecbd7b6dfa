// The editor of a spec, for a new table and for a fitted context alike.

import { Provide } from "../../lib/current.js";
import { html } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { Card } from "../../parts/controls.js";
import { Faults, useCheck } from "./checking.js";
import { Column } from "./column.js";
import { Graph } from "./graph.js";
import { Links } from "./links.js";
import { Computed, Rules, WholeTable } from "./options.js";
import { columnsOf } from "./roles.js";
import { Trials } from "./trials.js";

/**
 * `base` is the spec that the edits began from, and `unused` the file's other columns.
 * `above` and `below` flank the columns, and `children` are the form that sends the spec.
 */
export function SpecEditor({ spec, base, reasons, unused = [], asked, hint, above, below, disabled, onSpec, children }) {
  const faults = useCheck(disabled ? null : spec);
  const columns = [...new Set([...columnsOf(base), ...unused, ...columnsOf(spec)])];
  const editing = { spec, faults, onSpec };
  return html`<${Provide} columns=${columns}>
    <fieldset class="halves" disabled=${disabled}>
      <${Card} title=${t("What does each column mean?")} hint=${hint}>
        ${above}
        <ul class="list">${columns.map((name) => html`<${Column} key=${name} ...${{ name, base, asked }} reason=${reasons?.[name]} ...${editing} />`)}</ul>
        <div>
          <${Computed} ...${editing} />
          <${Rules} ...${editing} />
          <${Trials} ...${editing} />
          <${WholeTable} ...${editing} />
          ${below}
        </div>
      <//>
      <div class="stack">
        <${Card} title=${t("What affects what")}><${Graph} spec=${spec} /><${Links} ...${editing} /><//>
        ${!disabled && html`<${Card}><${Faults} faults=${faults} />${children}<//>`}
      </div>
    </fieldset>
  <//>`;
}
