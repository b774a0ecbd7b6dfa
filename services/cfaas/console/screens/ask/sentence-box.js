// One box for any sentence. It completes the context's names as they are typed.

import { go, link, useAddress } from "../../lib/address.js";
import { completions, vocabulary } from "../../lib/completion.js";
import { useCurrent } from "../../lib/current.js";
import { submitting } from "../../lib/hooks.js";
import { html, useId, useMemo, useRef, useState } from "../../lib/html.js";
import { t } from "../../lib/i18n.js";
import { exampleSentences } from "./beginnings.js";

export function SentenceBox() {
  const { context, catalog, events } = useCurrent();
  const { words, said } = useAddress();
  // Text that is not yet asked is the person's own, and no reply replaces it.
  const [typed, setTyped] = useState(null);
  const [list, setList] = useState({ offers: [] });
  const [input, id] = [useRef(), useId()];
  const names = useMemo(() => vocabulary(catalog, events), [catalog, events]);
  const text = typed ?? words ?? said ?? "";
  const { offers, active = -1, caret } = list;
  const close = () => setList({ offers: [] });

  function type({ target: { value, selectionStart } }) {
    setTyped(value);
    setList({ offers: completions(value.slice(0, selectionStart), names), caret: selectionStart });
  }
  function accept({ name, start }) {
    input.current.setRangeText(name, start, caret, "end");
    setTyped(input.current.value);
    close();
  }
  function press(event) {
    if (!offers.length || event.isComposing) return;
    if (event.key === "ArrowDown") setList({ ...list, active: (active + 1) % offers.length });
    else if (event.key === "ArrowUp") setList({ ...list, active: (active > 0 ? active : offers.length) - 1 });
    else if (event.key === "Escape") close();
    else if ((event.key === "Tab" && !event.shiftKey) || (event.key === "Enter" && active >= 0)) accept(offers[Math.max(active, 0)]);
    else return;
    event.preventDefault();
  }
  function ask() {
    go(link("ask", { context, words: input.current.value.trim() }));
    setTyped(null);
    close();
  }
  const option = (offer, at) =>
    html`<li id="${id}-${at}" role="option" aria-selected=${at === active} onMouseDown=${(event) => event.preventDefault()} onClick=${() => accept(offer)}>
      ${offer.name}<span class="hint">${offer.of}</span>
    </li>`;
  const combobox = { role: "combobox", "aria-autocomplete": "list", "aria-controls": id, "aria-expanded": offers.length > 0, "aria-activedescendant": active < 0 ? null : `${id}-${active}` };
  return html`<form class="query" onSubmit=${submitting(ask)}>
    <input ref=${input} ...${combobox} aria-label=${t("Your question")} autocomplete="off" placeholder=${exampleSentences(catalog)[0] ?? t("Your question")} maxlength="1000" value=${text} onInput=${type} onKeyDown=${press} onBlur=${close} />
    <button class="primary">${t("Ask")}</button>
    <ul id=${id} role="listbox" aria-label=${t("Names")} hidden=${!offers.length}>${offers.map(option)}</ul>
  </form>`;
}
