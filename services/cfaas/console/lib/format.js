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
export const brief = (value) => formatted(value, { notation: "compact", maximumSignificantDigits: 4 });
export const share = (value) => formatted(value, { style: "percent" });

/** A change that is already in per cent. */
export function percent(value) {
  const options = { style: "unit", unit: "percent", signDisplay: "exceptZero" };
  const places = Math.abs(value) < 0.1 ? 2 : 1;
  return formatted(value, { ...options, maximumFractionDigits: places });
}

export const interval = (ends) => (ends ? ends.map(signed).join(" … ") : NONE);
export const withUnit = (text, unit) => (unit && text !== NONE ? `${text} ${unit}` : text);

/** A time from the table, as it stands there: no zone is applied. */
export const moment = (time) => String(time).replace(/T(\d\d:\d\d).*/, " $1");

/** A wall-clock time, in the reader's zone. */
export const clock = (time) =>
  new Date(time).toLocaleString(language, { dateStyle: "medium", timeStyle: "short" });

/** Drops the tail that binary arithmetic leaves, as in 1.1000000000000001. */
export const tidy = (value) => Number(value.toPrecision(12));
