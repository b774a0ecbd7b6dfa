// Cards, buttons and dialogs that every screen uses.

import { html, useEffect, useId, useRef, useState } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { Icon } from "./icon.js";

export const Card = ({ title, hint, tools, children, ...rest }) =>
  html`<section class="card" ...${rest}>
    ${title &&
    html`<header>
      <div><h2>${title}</h2>${hint && html`<p class="hint">${hint}</p>`}</div>
      ${tools}
    </header>`}
    ${children}
  </section>`;

export const RemoveButton = ({ name, onClick }) =>
  html`<button type="button" class="quiet round" aria-label=${t("Remove {name}", { name })} onClick=${onClick}>
    <${Icon} name="close" />
  </button>`;

/** A button that opens the file chooser. */
export function FileButton({ onFile, kind = "", children }) {
  function choose({ target }) {
    if (target.files[0]) onFile(target.files[0]);
    target.value = "";
  }
  return html`<label class="button ${kind}">
    ${children}<input class="unseen" type="file" onChange=${choose} />
  </label>`;
}

export function Dialog({ title, wide, onClose, children }) {
  const [element, id] = [useRef(), useId()];
  useEffect(() => {
    const opener = document.activeElement;
    element.current.showModal();
    return () => setTimeout(() => opener?.focus());
  }, []);
  return html`<dialog ref=${element} class=${wide && "wide"} aria-labelledby=${id} onClose=${onClose}>
    <h2 id=${id}>${title}</h2>
    <div class="stack">${children}</div>
    <button class="quiet round corner" aria-label=${t("Close")} onClick=${onClose}>
      <${Icon} name="close" />
    </button>
  </dialog>`;
}

/** A button for what cannot be undone, which asks first. */
export function ConfirmButton({ label, title, detail, onConfirm, children }) {
  const [asking, setAsking] = useState(false);
  const close = () => setAsking(false);
  function confirm() {
    close();
    onConfirm();
  }
  return html`<button class="quiet danger" onClick=${() => setAsking(true)}>${label}</button>
    ${asking &&
    html`<${Dialog} title=${title} onClose=${close}>
      <p>${detail}</p>
      ${children}
      <div class="row end">
        <button onClick=${close}>${t("Cancel")}</button>
        <button class="primary danger" onClick=${confirm}>${label}</button>
      </div>
    <//>`}`;
}

/** Browsers give the clipboard only to HTTPS and localhost. Elsewhere the text is shown. */
export function CopyButton({ text, children }) {
  const [state, setState] = useState(null);
  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      setState("copied");
      setTimeout(() => setState(null), 1500);
    } catch {
      setState("shown");
    }
  }
  return html`<button type="button" aria-live="polite" onClick=${copy}>
      ${state === "copied" ? t("Copied") : children}
    </button>
    ${state === "shown" &&
    html`<${Dialog} title=${children} onClose=${() => setState(null)}>
      <textarea readonly rows="8" aria-label=${children} value=${text} onFocus=${(event) => event.target.select()} />
    <//>`}`;
}

export const Secret = ({ value }) =>
  html`<div class="notice good" role="status">
    <${Icon} name="done" />
    <div>
      <strong>${t("Keep this key. It is shown only once.")}</strong>
      <p><code>${value}</code></p>
      <div class="row"><${CopyButton} text=${value}>${t("Copy")}<//></div>
    </div>
  </div>`;

export const Figure = ({ label, note, children }) =>
  html`<div class="figure"><dt>${label}</dt><dd>${children}${note && html`<small>${note}</small>`}</dd></div>`;
