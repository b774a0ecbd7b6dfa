// A context's table: add rows to it, or undo the last change.

import { api, inContext } from "../../lib/api.js";
import { useCurrent } from "../../lib/current.js";
import { amount, clock } from "../../lib/format.js";
import { useAction } from "../../lib/hooks.js";
import { html, useState } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { addRows } from "../../lib/uploads.js";
import { Card, ConfirmButton, Figure, FileButton } from "../../parts/controls.js";
import { Failure, Loading } from "../../parts/states.js";
import { Status } from "../start/contexts.js";

function Undo({ rollback: { parts, table, spec }, onConfirm }) {
  const ofTable = parts.includes("table");
  const label = ofTable ? t("Undo the upload") : t("Undo the last edit");
  const detail = [
    ofTable && t("The table goes back to the {count} rows that it had until {time}.", { count: amount(table.rows), time: clock(table.replaced_at) }),
    parts.includes("spec") && t("The roles and formulas go back to those of before {time}.", { time: clock(spec.replaced_at) }),
    t("The model is then fitted again. Undoing once more brings the change back."),
  ];
  return html`<${ConfirmButton} label=${label} title=${label} detail=${detail.filter(Boolean).join(" ")} onConfirm=${onConfirm} />`;
}

/** `onChange` gets the reply to each change. */
export function Rows({ onChange, children }) {
  const { context, stored, mayEdit } = useCurrent();
  const { status } = stored;
  const [file, setFile] = useState(null);
  const change = useAction();
  function add(chosen, acceptDrift) {
    setFile(chosen);
    change.run(async () => onChange(await addRows({ name: context, file: chosen, acceptDrift })));
  }
  const undo = () => change.run(async () => onChange(await api.post(inContext(context, "rollback"), {}, { headers: { "If-Match": status.etag } })));
  return html`<${Card} title=${t("Table")}>
    <div class="stack snug start"><${Status} ...${stored} /></div>
    <dl class="figures">
      <${Figure} label=${t("Rows")} note=${clock(status.updated_at)}>${amount(status.rows)}<//>
      <${Figure} label=${t("Model version")}>${amount(status.model_version || null)}<//>
    </dl>
    ${children}
    ${mayEdit && status.rows > 0 &&
    html`<div class="row"><${FileButton} onFile=${add}>${t("Add rows")}<//>${status.rollback && html`<${Undo} rollback=${status.rollback} onConfirm=${undo} />`}</div>`}
    ${change.busy && html`<${Loading} />`}
    <${Failure} error=${change.error}>${change.error?.code === "drift" && html`<button onClick=${() => add(file, true)}>${t("Store them anyway")}</button>`}<//>
  <//>`;
}
