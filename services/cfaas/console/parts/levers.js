// A slider or a list for each thing that a question may change.

import { useCurrent } from "../lib/current.js";
import { setting, tidy } from "../lib/format.js";
import { html, useState } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { changesOf, changeText } from "../lib/phrases.js";
import { named } from "../lib/spec.js";
import { edited } from "../lib/values.js";
import { RemoveButton } from "./controls.js";
import { NumberInput, Select } from "./inputs.js";

export const changeKinds = () => [
  ["scale", t("Change by %")],
  ["shift", t("Add or subtract")],
  ["set", t("Set to")],
];

/** A round step that cuts the recorded range into 20 to 200 parts. */
const stepOf = ({ low, high }) => tidy(10 ** Math.floor(Math.log10((high - low || 1) / 20)));

/** A slider's span, and its value at rest. A scale is shown in per cent. */
function track(kind, column) {
  if (kind === "scale") return { min: -50, max: 50, step: 1, rest: 0 };
  const step = stepOf(column);
  const onStep = (value, round) => tidy(round(tidy(value / step)) * step);
  const reach = onStep((column.high - column.low || 1) / 2, Math.ceil);
  if (kind === "shift") return { min: -reach, max: reach, step, rest: 0 };
  const [min, max] = [onStep(column.low, Math.ceil), onStep(column.high, Math.floor)];
  return { min, max, step, rest: onStep((min + max) / 2, Math.round) };
}

function Slider({ name, column, change, onChange }) {
  const [preferred, prefer] = useState("scale");
  const kind = ["scale", "shift", "set"].find((each) => change && each in change) ?? preferred;
  const { rest, ...span } = track(kind, column);
  const size = change?.[kind];
  const value = size !== undefined && kind === "scale" ? tidy(100 * (size - 1)) : size;
  const recorded = [column.low, column.high].map((end) => setting(end, [column.low, column.high])).join("–");
  function move(next) {
    prefer(kind);
    if (next === null || (kind !== "set" && next === 0)) return onChange(null);
    const { where, window, when, clip } = change ?? {};
    onChange(edited({ where, window, when, clip, [kind]: kind === "scale" ? tidy(1 + next / 100) : next }));
  }
  function switchTo(next) {
    prefer(next);
    onChange(null);
  }
  return html`<input type="range" aria-label=${name} ...${span} value=${value ?? rest} onInput=${({ target }) => move(target.valueAsNumber)} />
    <div class="dial-detail">
      <${Select} label=${t("How {name} changes", { name })} options=${changeKinds()} value=${kind} onPick=${switchTo} />
      <${NumberInput} aria-label=${t("Exact amount for {name}", { name })} placeholder=${kind === "set" ? recorded : "0"} value=${value} onNumber=${move} />
    </div>`;
}

function Lever({ name, changes, onChange }) {
  const { catalog } = useCurrent();
  const column = catalog.columns[name];
  const list = changesOf(changes);
  const change = list.length === 1 ? list[0] : undefined;
  const levels = [[null, t("As it was")], ...(column?.levels ?? []).map((level) => [level, String(level)])];
  const pick = (level) => onChange(level === null ? null : edited({ where: change?.where, window: change?.window, when: change?.when, set: level }));
  return html`<div class="dial">
    <div class="dial-name">
      <strong>${name}</strong>
      ${list.length > 0 &&
      html`<span class="dial-change">${changeText(list, catalog.spec.variables[name]?.unit)}</span>
        <${RemoveButton} name=${name} onClick=${() => onChange(null)} />`}
    </div>
    ${column?.kind === "number" && html`<${Slider} ...${{ name, column, change, onChange }} />`}
    ${levels.length > 1 && html`<${Select} label=${name} options=${levels} value=${change?.set} onPick=${pick} />`}
  </div>`;
}

export function Levers({ intervention = {}, onChange }) {
  const { catalog } = useCurrent();
  const [added, setAdded] = useState([]);
  const shown = [...new Set([...named(catalog.spec, "lever"), ...added, ...Object.keys(intervention)])];
  const others = named(catalog.spec, "condition").filter((name) => !shown.includes(name));
  function change(name, next) {
    setAdded([...new Set([...added, name])]);
    onChange(edited(intervention, { [name]: next }));
  }
  return html`<div class="stack">
    ${shown.map((name) => html`<${Lever} key=${name} name=${name} changes=${intervention[name]} onChange=${(next) => change(name, next)} />`)}
    ${others.length > 0 &&
    html`<${Select} key=${others.length} label=${t("Change a condition too")} options=${[[null, t("Change a condition too")], ...others]} onPick=${(name) => setAdded([...added, name])} />`}
  </div>`;
}
