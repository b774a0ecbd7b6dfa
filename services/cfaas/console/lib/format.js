// Numbers and times as people read them.

import { language } from "./i18n.js";

const NONE = "–";

function formatted(value, options) {
  if (value === null || value === undefined) return NONE;
  return new Intl.NumberFormat(language, options).format(value).replace("-", "−");
}

const digits = (value) =>
  Math.abs(value) >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 };

export const amount = (value) => formatted(value, digits(value));
export const signed = (value) => formatted(value, { ...digits(value), signDisplay: "exceptZero" });
export const brief = (value, maximumSignificantDigits = 4) => formatted(value, { notation: "compact", maximumSignificantDigits });
export const share = (value) => formatted(value, { style: "percent" });

/** Enough decimals to tell a thousand values apart between `low` and `high`. */
export const placesFor = ([low, high]) => Math.min(Math.max(3 - Math.floor(Math.log10(high - low || 1)), 0), 12);

/** A lever's value, with digits to suit its `range`. With none, it keeps those that a person would type. */
export const setting = (value, range, signDisplay = "negative") =>
  formatted(value, { signDisplay, ...(range ? { maximumFractionDigits: placesFor(range) } : { maximumSignificantDigits: 7 }) });

/** A change that is already in per cent. */
export function percent(value, places = Math.abs(value) < 0.1 ? 2 : 1) {
  const options = { style: "unit", unit: "percent", signDisplay: "exceptZero" };
  return formatted(value, { ...options, maximumFractionDigits: places });
}

export const interval = (ends) => (ends ? ends.map(signed).join(" … ") : NONE);
export const span = (ends) => (ends ? ends.map((end) => amount(end)).join(" … ") : NONE);
export const withUnit = (text, unit) => (unit && text !== NONE ? `${text} ${unit}` : text);

/** A time from the table, as it stands there: no zone is applied. */
export const moment = (time) => String(time).replace(/T(\d\d:\d\d).*/, " $1");

/** A wall-clock time, in the reader's zone. */
export const clock = (time) =>
  new Date(time).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });

/** Drops the tail that binary arithmetic leaves, as in 1.1000000000000001. */
export const tidy = (value) => Number(value.toPrecision(12));
