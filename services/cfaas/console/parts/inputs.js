// The inputs of a form. Each shows a value, and passes on the next.

import { html, useEffect, useState } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { hasHours, isCounted } from "../lib/timeline.js";
import { isEmpty, linesOf, same, toggled } from "../lib/values.js";

export const Field = ({ label, children }) =>
  html`<label class="field"><span>${label}</span>${children}</label>`;

/** `options` are [value, text] pairs, or bare values. `onPick` gets the value with its own type. */
export function Select({ options, value, onPick, label, describe = String }) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  const matches = ([option]) => same(option ?? null, value ?? null) || (typeof value !== "object" && String(option) === String(value));
  // A value that a sentence or a link gave is shown, though the list would not offer it.
  if (!isEmpty(value) && !pairs.some(matches)) pairs.push([value, describe(value)]);
  const chosen = Math.max(0, pairs.findIndex(matches));
  const pick = (event) => onPick(pairs[event.target.value][0]);
  return html`<select aria-label=${label} value=${chosen} onChange=${pick}>
    ${pairs.map(([, text], index) => html`<option value=${index}>${text}</option>`)}
  </select>`;
}

/** One choice among a few, all in view. */
export function Segments({ options, value, onPick, label }) {
  return html`<div class="segments" role="group" aria-label=${label}>
    ${options.map(
      ([option, text]) =>
        html`<button type="button" aria-pressed=${option === value} onClick=${() => onPick(option)}>
          ${text}
        </button>`,
    )}
  </div>`;
}

/** While a person types, it shows their own text, whatever becomes of `value`. */
export function Input({ value, onText, tag = "input", ...rest }) {
  const [typed, setTyped] = useState(null);
  const settle = () => setTyped(null);
  useEffect(() => {
    addEventListener("popstate", settle);
    return () => removeEventListener("popstate", settle);
  }, []);
  function type({ target }) {
    setTyped(target.value);
    // A lone minus sign, or half of a date, is on its way to a value.
    if (!target.validity.badInput) onText(target.value);
  }
  return html`<${tag} value=${typed ?? value ?? ""} onInput=${type} onBlur=${settle} ...${rest} />`;
}

/** An empty one gives null. */
export const NumberInput = ({ onNumber, ...rest }) =>
  html`<${Input} type="number" step="any" onText=${(text) => onNumber(text === "" ? null : Number(text))} ...${rest} />`;

export const LinesInput = ({ lines = [], onLines, ...rest }) =>
  html`<${Input} tag="textarea" rows="2" value=${lines.join("\n")} onText=${(text) => onLines(linesOf(text))} ...${rest} />`;

/** What an input for a name takes, so that its form refuses a blank one. */
export const naming = () => ({ required: true, maxlength: 200, pattern: ".*\\S.*", title: t("A name cannot be blank.") });

/** A time on the table's own clock: a whole number, a date, or a date with a time of day. */
export function TimeInput({ timeline, value, isEnd, onTime, ...rest }) {
  if (isCounted(timeline)) return html`<${NumberInput} step="1" value=${value} onNumber=${onTime} ...${rest} />`;
  const hours = hasHours(timeline);
  const withHours = value?.length === 10 ? `${value}T${isEnd ? "23:59" : "00:00"}` : value?.slice(0, 16);
  // A year is typed a digit at a time.
  const type = (text) => text.startsWith("0") || onTime(text || null);
  return html`<${Input} type=${hours ? "datetime-local" : "date"} value=${hours ? withHours : value?.slice(0, 10)} onText=${type} ...${rest} />`;
}

export const Check = ({ checked, onCheck, children, ...rest }) =>
  html`<label class="check"><input type="checkbox" checked=${Boolean(checked)} onChange=${({ target }) => onCheck(target.checked)} ...${rest} />${children}</label>`;

/** Several of `options`, of which at least `fewest` stay chosen. */
export const Choices = ({ label, options, chosen = [], fewest = 0, onChoose }) =>
  html`<fieldset class="choices">
    <legend>${label}</legend>
    ${[...new Set([...options, ...chosen])].map((option) => {
      const checked = chosen.includes(option);
      return html`<${Check} checked=${checked} disabled=${checked && chosen.length <= fewest} onCheck=${() => onChoose(toggled(chosen, option))}>${String(option)}<//>`;
    })}
  </fieldset>`;
