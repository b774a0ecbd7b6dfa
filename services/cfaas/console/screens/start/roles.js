// A spec seen as one role for each column.

import { t } from "../../lib/i18n.js";
import { edited } from "../../lib/questions.js";

export const roles = () => [
  ["lever", t("I control it")],
  ["outcome", t("A result I care about")],
  ["condition", t("Matters, but I do not control it")],
  ["label", t("Only for filters and groups")],
  ["time", t("The date or period")],
  ["entity", t("Who or where the row is about")],
  ["ignored", t("Leave it out")],
];

export const timesOf = (spec) => [spec.time ?? []].flat();
const entitiesOf = (spec) => [spec.entity ?? []].flat();

export const columnsOf = (spec) => [
  ...new Set([timesOf(spec), entitiesOf(spec), Object.keys(spec.variables)].flat()),
];

export function roleOf(spec, name) {
  if (timesOf(spec).includes(name)) return "time";
  if (entitiesOf(spec).includes(name)) return "entity";
  return spec.variables[name]?.role ?? "ignored";
}

export const withVariable = (spec, name, changes) => ({
  ...spec,
  variables: { ...spec.variables, [name]: edited(spec.variables[name], changes) },
});

/** The variable, with `name` among its causes or not. Default parents need no change. */
function relinked(variable, name, acts) {
  if (acts && (!variable.parents || variable.parents.includes(name))) return variable;
  const others = variable.parents?.filter((parent) => parent !== name);
  if (acts) return { ...variable, parents: [...others, name] };
  return edited(variable, { parents: others, lags: edited(variable.lags, { [name]: null }) });
}

export function withRole(spec, name, role) {
  const { [name]: before = {}, ...rest } = spec.variables;
  const acts = ["lever", "condition", "entity"].includes(role);
  const variables = Object.fromEntries(Object.entries(rest).map(([other, variable]) => [other, relinked(variable, name, acts)]));
  if (!["time", "entity", "ignored"].includes(role)) {
    const { kind, unit, min, max, aliases, levels, positive, blank } = before;
    variables[name] = edited({ role, kind, unit, min, max, aliases, levels, positive, blank });
  }
  const entity = entitiesOf(spec).filter((other) => other !== name);
  if (role === "entity") entity.push(name);
  const times = timesOf(spec).filter((other) => other !== name);
  if (role === "time") times.push(name);
  const time = times.length > 1 ? times : (times[0] ?? null);
  return { ...edited(spec, { time, entity }), variables };
}
