// The parts of a request, in words.

import { amount, moment, percent, placesFor, setting, signed, withUnit } from "./format.js";
import { t } from "./i18n.js";
import { edited, isEmpty, listOf } from "./values.js";

const SIGNS = { gt: ">", gte: "≥", lt: "<", lte: "≤", ne: "≠" };

/** A variable's changes in their long form. */
export const changesOf = (changes) => listOf(changes).map((change) => (typeof change === "object" ? edited(change) : { set: change }));

export const levelText = (value, range) => (typeof value === "number" ? setting(value, range) : String(value));

/** A setting of one kind of change. `range` is the one that was searched. */
export function settingText(kind, value, range) {
  if (typeof value !== "number") return String(value);
  if (kind === "scale") return percent(100 * (value - 1), range ? Math.max(placesFor(range) - 3, 1) : 3);
  return setting(value, range, kind === "shift" ? "exceptZero" : "negative");
}

function sizeText(change, unit) {
  const { set, shift, scale, formula, set_total, shift_total, each } = change;
  if (each) return t("for each of {count} groups", { count: amount(each.length) });
  if (scale !== undefined) return settingText("scale", scale);
  if (shift !== undefined) return withUnit(settingText("shift", shift), unit);
  if (set_total !== undefined) return t("{size} in total", { size: `= ${withUnit(amount(set_total), unit)}` });
  if (shift_total !== undefined) return t("{size} in total", { size: withUnit(signed(shift_total), unit) });
  return `= ${formula ?? withUnit(levelText(set), typeof set === "number" && unit)}`;
}

export function changeText(changes, unit) {
  const describe = (change) => {
    const limits = scopeText(change);
    return limits ? `${sizeText(change, unit)} (${limits})` : sizeText(change, unit);
  };
  return changesOf(changes).map(describe).join(" → ");
}

export const interventionText = (intervention) =>
  Object.entries(intervention ?? {}).map(([name, changes]) => `${name} ${changeText(changes)}`).join(", ");

export function filterText([name, test]) {
  const values = (given) => listOf(given).map((value) => (typeof value === "number" ? Number(value.toPrecision(7)) : value)).join(", ");
  if (typeof test !== "object" || Array.isArray(test)) return `${name}: ${values(test)}`;
  return `${name} ${Object.entries(edited(test)).map(([kind, value]) => `${SIGNS[kind]} ${values(value)}`).join(", ")}`;
}

export function whenText([part, test]) {
  const parts = { weekday: t("weekday"), hour: t("hour"), day: t("day of the month"), month: t("month") };
  return filterText([parts[part], test]);
}

export function windowText({ start, end }) {
  const ends = { start: moment(start), end: moment(end) };
  if (isEmpty(start)) return t("until {end}", ends);
  if (start === end) return ends.start;
  return isEmpty(end) ? t("from {start}", ends) : t("{start} to {end}", ends);
}

export const scopeText = ({ where, window, when }) =>
  [...Object.entries(where ?? {}).map(filterText), !isEmpty(window) && windowText(window), ...Object.entries(edited(when)).map(whenText)]
    .filter(Boolean)
    .join(", ");

export const groupText = (group) => Object.values(group.key).map(moment).join(" · ");

export function aggregateText(aggregate) {
  const texts = { sum: t("Total"), mean: t("Average"), max: t("Highest"), min: t("Lowest") };
  return aggregate?.quantile ? t("Percentile {share}", { share: setting(100 * aggregate.quantile) }) : texts[aggregate];
}

export const outlooks = () => [
  ["usual", t("Their usual course")],
  ["last", t("Their last values")],
  ["last_year", t("As a year before")],
];
