// Step two: confirm what each column means, and send the table.

import { amend, go, here, link, useAddress } from "../../lib/address.js";
import { useCurrent } from "../../lib/current.js";
import { submitting, useAction } from "../../lib/hooks.js";
import { html, useEffect, useRef } from "../../lib/html.js";
import { language, t } from "../../lib/i18n.js";
import { draftOf, putTable } from "../../lib/uploads.js";
import { edited, same } from "../../lib/values.js";
import { FileButton } from "../../parts/controls.js";
import { Field, Input, naming, Select } from "../../parts/inputs.js";
import { Failure, Loading, Message, Notice } from "../../parts/states.js";
import { SpecEditor } from "../spec/editor.js";
import { Reading } from "../spec/reading.js";
import { exampleOf } from "./choose.js";

const columnsIn = ({ grounds }) => Object.keys(grounds?.reasons ?? {});

/** `draft` is the file, with the spec that was guessed for it and the grounds. A reload leaves it empty. */
export function Describe({ draft, onDraft, onSent }) {
  const { contexts, context } = useCurrent();
  const { spec, name = "", example } = useAddress();
  const [reading, sending] = [useAction(), useAction()];
  const { file, grounds } = draft;
  const taken = contexts.value.find((other) => other.name === name.trim());

  // The grounds are in the language in which the file was read.
  const spoken = useRef(language);
  useEffect(() => {
    if (grounds && spoken.current !== language) reading.run(async () => onDraft({ ...draft, grounds: (await draftOf(file, draft.spec.read)).grounds }));
    spoken.current = language;
  }, [language]);

  /** The roles stay, unless the settings bring other columns. */
  const reread = (settings) =>
    reading.run(async () => {
      const next = await draftOf(file, settings);
      const kept = settings.sheet === here().spec.read?.sheet && same(columnsIn(next), columnsIn(draft));
      onDraft({ file, ...next });
      amend({ spec: kept ? edited(here().spec, { read: settings }) : next.spec });
      sending.clear();
    });
  function replace(next) {
    sending.clear();
    onDraft({ ...draft, file: next });
    if (!grounds) reading.run(async () => onDraft({ file: next, ...(await draftOf(next, spec.read)) }));
  }
  const send = (acceptDrift) =>
    sending.run(async () => {
      const table = file ?? (await exampleOf(example)).file;
      const reply = await putTable({ name: name.trim(), spec, file: table, etag: taken?.status.etag, acceptDrift }).finally(contexts.reload);
      onSent(name.trim(), reply);
    });

  const sheets = grounds?.sheets ?? [];
  const above = html`${sheets.length > 1 &&
    html`<${Field} label=${t("Sheet")}><${Select} options=${spec.read?.sheet ? sheets : [[null, t("Automatic")], ...sheets]} value=${spec.read?.sheet} onPick=${(sheet) => reread(edited({ sheet }))} /><//>`}
    ${reading.busy && html`<${Loading}>${t("Reading your file…")}<//>`}
    <${Failure} error=${reading.error} />
    ${grounds?.notes.map((note) => html`<${Notice}><${Message} text=${note} /><//>`)}`;
  const unsure = sending.error?.setting?.startsWith("read.") || ["ambiguous_table", "duplicate_rows"].includes(sending.error?.code);
  const below = html`<${Reading} spec=${spec} onSpec=${(next) => amend({ spec: next })} open=${unsure}>
    ${grounds && html`<button type="button" onClick=${() => reread(spec.read ?? {})}>${t("Read the file again")}</button>`}
  <//>`;
  const hint = t("These are guesses. Keep every column that affects both what you control and the result.");
  const lost = !file && !example;
  return html`<${SpecEditor} ...${{ spec, above, below, hint }} base=${draft.spec ?? spec} reasons=${grounds?.reasons} unused=${columnsIn(draft)} asked=${sending.error?.setting} onSpec=${(next) => amend({ spec: next })}>
    <form class="stack" onSubmit=${submitting(() => send())}>
      <${Field} label=${t("Name this context")}>
        <${Input} ...${naming()} pattern="[^\\/]*[^\\/.\\s][^\\/]*" title=${t("A name cannot be blank, and has no slash.")} value=${name} onText=${(text) => amend({ name: text })} />
      <//>
      ${taken && html`<${Notice} role="status">${t("A context has this name already. Fitting replaces its table and its roles.")}<//>`}
      ${lost && html`<${Notice} role="status">${t("Choose the file again. The roles that you set are kept.")}<//>`}
      <${Failure} error=${sending.error}>
        ${sending.error?.code === "drift" && html`<button type="button" onClick=${() => send(true)}>${t("Store them anyway")}</button>`}
      <//>
      <div class="row end">
        ${!example && html`<${FileButton} kind=${lost || sending.error?.code === "file_changed" ? "" : "quiet"} onFile=${replace}>${t("Choose the file again")}<//>`}
        <button type="button" onClick=${() => go(link("start", { context }))}>${t("Cancel")}</button>
        <button class="primary" disabled=${lost || sending.busy || reading.busy}>${taken ? t("Replace and fit") : t("Fit the model")}</button>
      </div>
    </form>
  <//>`;
}
