// Reading a spec.

import { listOf } from "./values.js";

const LISTED_LEVELS = 500;

export const named = (spec, ...roles) => Object.keys(spec.variables).filter((name) => roles.includes(spec.variables[name].role));

/** The levers that add up over rows, as spend does. */
export const amountsOf = (spec) => named(spec, "lever").filter((name) => spec.variables[name].aggregate === "sum");

/** The outcome that ends an entity's rows. */
export const endingOf = (spec) => named(spec, "outcome").find((name) => spec.variables[name].ends);

/** What acts on a learned outcome within a step. */
export function parentsOf(spec, outcome) {
  const { parents, capped_by } = spec.variables[outcome];
  const others = Object.values(spec.variables).flatMap(({ instruments, duration }) => [...listOf(instruments), duration]);
  const usual = new Set([...named(spec, "lever", "condition"), ...listOf(spec.entity)]);
  return parents ?? [...usual].filter((name) => name !== capped_by && !others.includes(name));
}

/** The variables that act on an outcome, now or from earlier steps. */
export function causesOf(spec, outcome) {
  const { formula, lags, capped_by } = spec.variables[outcome];
  const words = formula?.replace(/'.*?'|".*?"/g, "").match(/`[^`]+`|[\p{L}\p{N}_]+/gu);
  const direct = formula ? (words ?? []).map((word) => word.replaceAll("`", "")) : parentsOf(spec, outcome);
  const causes = new Set([...direct, ...Object.keys(lags ?? {}), capped_by]);
  return [...causes].filter((name) => name !== outcome && Object.hasOwn(spec.variables, name));
}

/** The last outcome that no other depends on. A formula that a draft guessed comes after the rest. */
export function mainOutcome(spec) {
  const sure = named(spec, "outcome").filter((name) => !(spec.variables[name].formula && spec.variables[name].guessed));
  const outcomes = sure.length ? sure : named(spec, "outcome");
  const causes = outcomes.flatMap((outcome) => causesOf(spec, outcome));
  return outcomes.findLast((outcome) => !causes.includes(outcome));
}

export const learnedOutcomes = (spec) => named(spec, "outcome").filter((name) => !spec.variables[name].formula);

/** The columns whose values name groups of rows. */
export function groupings({ spec, columns }, most = LISTED_LEVELS) {
  const names = new Set([...listOf(spec.entity), ...named(spec, "label"), ...(Array.isArray(spec.time) ? spec.time : [])]);
  return [...names].filter((name) => name !== spec.privacy?.subject && columns[name]?.levels.length > 1 && columns[name].levels.length <= most);
}

export const numericLevers = ({ spec, columns }) => named(spec, "lever").filter((name) => columns[name]?.kind === "number");
