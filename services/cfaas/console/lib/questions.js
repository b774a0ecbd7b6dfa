// Reading, editing and wording structured questions.

import { api } from "./api.js";
import { amount, moment, percent, signed, withUnit } from "./format.js";
import { language, t } from "./i18n.js";

/** A person would rather wait than get only a direction. */
const PATIENCE_MS = 30_000;
const SIGNS = { gt: ">", gte: "≥", lt: "<", lte: "≤", ne: "≠" };

export function ask(context, question, route = "counterfactuals") {
  const manner = { business_context: context, language };
  if (route === "counterfactuals") manner.deadline_ms = PATIENCE_MS;
  return api.post(route, { ...question, ...manner });
}

export const named = (spec, ...roles) =>
  Object.keys(spec.variables).filter((name) => roles.includes(spec.variables[name].role));

/** What acts on an outcome, now or from earlier steps. */
export function causesOf(spec, outcome) {
  const { formula, parents, lags } = spec.variables[outcome];
  const words = formula?.replace(/'.*?'|".*?"/g, "").match(/`[^`]+`|[\p{L}\p{N}_]+/gu);
  const direct = words?.map((word) => word.replaceAll("`", "")) ?? parents;
  const causes = new Set([...(direct ?? named(spec, "lever", "condition")), ...Object.keys(lags ?? {})]);
  return [...causes].filter((name) => name !== outcome && Object.hasOwn(spec.variables, name));
}

/** The last outcome that no other depends on. A formula that a draft guessed comes after the rest. */
export function mainOutcome(spec) {
  const sure = named(spec, "outcome").filter((name) => !(spec.variables[name].formula && spec.variables[name].guessed));
  const outcomes = sure.length ? sure : named(spec, "outcome");
  const causes = outcomes.flatMap((outcome) => causesOf(spec, outcome));
  return outcomes.findLast((outcome) => !causes.includes(outcome));
}

const isEmpty = (value) =>
  value === undefined ||
  value === null ||
  value === "" ||
  (typeof value === "object" && !Object.keys(value).length);

/** `fields` with `changes` laid over them, less those that end up empty. */
export const edited = (fields, changes = {}) =>
  Object.fromEntries(Object.entries({ ...fields, ...changes }).filter(([, value]) => !isEmpty(value)));

/** An answer's `interpreted`, less what the console supplies on each request. */
export function essence(interpreted) {
  const { business_context, deadline_ms, language, output_format, method, ...fields } = interpreted;
  return edited(fields, { method: method === "auto" ? null : method });
}

/** A variable's changes in their long form. */
export const changesOf = (changes) =>
  [changes ?? []].flat().map((change) => (typeof change === "object" ? edited(change) : { set: change }));

export const levelText = (value) => (typeof value === "number" ? amount(value) : String(value));

export function changeText(changes, unit) {
  const describe = ({ set, shift, scale, formula, where, window }) => {
    const scope = [...Object.entries(where ?? {}).map(filterText), window && windowText(window)];
    const limits = scope.filter(Boolean).join(", ");
    let size = `= ${formula ?? withUnit(levelText(set), typeof set === "number" && unit)}`;
    if (shift !== undefined) size = withUnit(signed(shift), unit);
    if (scale !== undefined) size = percent(100 * (scale - 1));
    return limits ? `${size} (${limits})` : size;
  };
  return changesOf(changes).map(describe).join(" → ");
}

export const interventionText = (intervention, spec) =>
  Object.entries(intervention ?? {})
    .map(([name, changes]) => `${name} ${changeText(changes, spec.variables[name]?.unit)}`)
    .join(", ");

export function filterText([name, test]) {
  if (typeof test !== "object" || Array.isArray(test)) return `${name}: ${[test].flat().join(", ")}`;
  const tests = Object.entries(edited(test)).map(([kind, value]) => `${SIGNS[kind]} ${value}`);
  return `${name} ${tests.join(", ")}`;
}

export function windowText({ start, end }) {
  const ends = { start: moment(start), end: moment(end) };
  if (isEmpty(start)) return t("until {end}", ends);
  return isEmpty(end) ? t("from {start}", ends) : t("{start} to {end}", ends);
}

export const groupText = (group) => Object.values(group.key).map(moment).join(" · ");

export const linesOf = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);
