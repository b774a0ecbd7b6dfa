// Arithmetic on a table's own clock. Its times are local, so they are reckoned as if in UTC.

const MS = { s: 1e3, m: 6e4, h: 36e5, d: 864e5, w: 6048e5 };
const MONTHS = { mo: 1, y: 12 };

const instant = (time) => Date.parse(`${time.length > 10 ? time.slice(0, 19) : `${time}T00:00`}Z`);
const monthOf = (time) => 12 * time.slice(0, 4) + (time.slice(5, 7) - 1);

function strideOf({ step }) {
  const [, count, unit] = /^(\d+)(\D+)$/.exec(step);
  return unit in MONTHS ? { months: count * MONTHS[unit] } : { ms: count * MS[unit] };
}

export const isCounted = ({ first }) => typeof first === "number";
export const hasHours = (timeline) => !isCounted(timeline) && strideOf(timeline).ms < MS.d;

/** The step that holds `time`, counted from the table's first. */
export function stepAt(timeline, time) {
  const { first, step } = timeline;
  if (isCounted(timeline)) return Math.floor((time - first) / step);
  const { months, ms } = strideOf(timeline);
  const start = hasHours(timeline) ? first : first.slice(0, 10);
  return Math.floor(months ? (monthOf(time) - monthOf(first)) / months : (instant(time) - instant(start)) / ms);
}

/** The window from one step to another. */
export function windowOf(timeline, from, to) {
  const { first, step } = timeline;
  if (isCounted(timeline)) return { start: first + from * step, end: first + to * step };
  const { months, ms } = strideOf(timeline);
  const text = (at) => new Date(at).toISOString().slice(0, hasHours(timeline) ? 19 : 10);
  if (!months) return { start: text(instant(first) + from * ms), end: text(instant(first) + to * ms) };
  // A month's row may be dated on any of its days.
  const day = (steps, later, date) => text(Date.UTC(1970, monthOf(first) - 12 * 1970 + steps * months + later, date));
  return { start: day(from, 0, 1), end: day(to, 1, 0) };
}

export const lastStep = (timeline) => stepAt(timeline, timeline.last);

export const usualHorizon = ({ step, max_horizon }) => Math.min(step === "1h" ? 24 : 12, max_horizon);

/** The table's last day of hours, last week of days, or else its last step. */
export function latestWindow(timeline) {
  const last = lastStep(timeline);
  return windowOf(timeline, Math.max(last - ({ "1h": 23, "1d": 6 }[timeline.step] ?? 0), 0), last);
}
