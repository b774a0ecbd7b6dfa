// A spec seen as one role for each column.

import { t } from "../../lib/i18n.js";
import { edited, listOf } from "../../lib/values.js";

export const roles = () => [
  ["lever", t("I control it")],
  ["outcome", t("A result I care about")],
  ["condition", t("Matters, but I do not control it")],
  ["label", t("Only for filters and groups")],
  ["instrument", t("Only moves a lever")],
  ["time", t("The date or period")],
  ["entity", t("Who or where the row is about")],
  ["ignored", t("Leave it out")],
];

export const timesOf = (spec) => listOf(spec.time);
const entitiesOf = (spec) => listOf(spec.entity);

export const columnsOf = (spec) => [
  ...new Set([timesOf(spec), entitiesOf(spec), Object.keys(spec.variables)].flat()),
];

export function roleOf(spec, name) {
  if (timesOf(spec).includes(name)) return "time";
  if (entitiesOf(spec).includes(name)) return "entity";
  return spec.variables[name]?.role ?? "ignored";
}

/** No `parents` means the usual ones, so an empty list of them is kept. */
function changed(variable, changes) {
  const { parents } = { ...variable, ...changes };
  return { ...edited(variable, changes), ...(parents && { parents }) };
}

export const withVariable = (spec, name, changes) => ({ ...spec, variables: { ...spec.variables, [name]: changed(spec.variables[name], changes) } });

/** The variable, once `name` has another role. An outcome keeps it as a parent, and the usual parents need no change. */
function relinked(variable, name, role) {
  const without = (names) => names?.filter((other) => other !== name);
  const instruments = role === "instrument" ? variable.instruments : without(variable.instruments);
  if (role === "outcome") return changed(variable, { instruments });
  if (!["lever", "condition", "entity"].includes(role))
    return changed(variable, { instruments, parents: without(variable.parents), lags: edited(variable.lags, { [name]: null }) });
  return changed(variable, { instruments, parents: variable.parents && variable.role === "outcome" ? [...without(variable.parents), name] : variable.parents });
}

export function withRole(spec, name, role) {
  const { [name]: before = {}, ...rest } = spec.variables;
  const variables = Object.fromEntries(Object.entries(rest).map(([other, variable]) => [other, relinked(variable, name, role)]));
  if (!["time", "entity", "ignored"].includes(role)) {
    const { kind, unit, min, max, aliases, levels, positive, blank, step, meaning } = before;
    variables[name] = edited({ role, kind, unit, min, max, aliases, levels, positive, blank, step, meaning });
  }
  const entity = entitiesOf(spec).filter((other) => other !== name);
  if (role === "entity") entity.push(name);
  const times = timesOf(spec).filter((other) => other !== name);
  if (role === "time") times.push(name);
  const time = times.length > 1 ? times : (times[0] ?? null);
  const order = [...new Set([...Object.keys(spec.variables), name])].filter((other) => other in variables);
  return { ...edited(spec, { time, entity }), variables: Object.fromEntries(order.map((other) => [other, variables[other]])) };
}

/** The columns that a file must hold. */
export const recordedOf = (spec) => columnsOf(spec).filter((name) => !spec.variables[name]?.formula);
