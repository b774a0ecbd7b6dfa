// What a remembered event is called, and the question that undoes it.

import { amount, moment } from "./format.js";
import { language, t } from "./i18n.js";
import { filterText } from "./phrases.js";
import { hasHours, lastStep, stepAt, usualHorizon, windowOf } from "./timeline.js";
import { edited } from "./values.js";

const DETECTED_NAME = / (spiked|dipped|jumped|dropped|stepped up|stepped down|began to rise|began to fall) by /;

/** The outcome that it was declared for, or else the one that it moved most surely. */
export function outcomeOf({ outcome, effect, effects = {} }) {
  const moved = Object.keys(effects);
  return outcome ?? moved.find((name) => effects[name].size === effect) ?? moved[0];
}

/** A fit names events in English, so another language words them from their figures. */
export function eventName(event) {
  const { name, origin, shape, effect, start, where } = event;
  const outcome = outcomeOf(event);
  if (language === "en" || origin !== "detected" || !outcome || !DETECTED_NAME.test(name)) return name;
  const parts = { outcome, start: moment(start), size: amount(Math.abs(effect)), way: effect > 0 ? t("rose") : t("fell") };
  const told = {
    spike: t("{outcome} {way} by {size} on {start}", parts),
    decay: t("{outcome} {way} by {size} on {start}, then went back gradually", parts),
    shift: t("{outcome} {way} by {size} from {start} on", parts),
    ramp: t("{outcome} {way} by {size} a step from {start} on", parts),
  };
  return [told[shape] ?? name, ...Object.entries(where ?? {}).map(filterText)].join(" · ");
}

/** The name of the event with this id, among `events`. */
export function nameAmong(events, id, otherwise) {
  const event = events?.find((one) => one.id === id);
  return event ? eventName(event) : (otherwise ?? (/^anc_/.test(id) ? t("an event") : id));
}

/** Whether it goes on past its start, with no end given. */
export const goesOn = ({ end, shape }) => (end ?? null) === null && shape !== "spike";

/** What if it had not happened? It is asked of the event's own outcome, rows and span. */
export function undoing(event, timeline, otherOutcome) {
  const [first, last] = [stepAt(timeline, event.start), lastStep(timeline)];
  let final = stepAt(timeline, event.end ?? event.start);
  if (goesOn(event)) final = first > last ? first + usualHorizon(timeline) - 1 : last;
  const window = windowOf(timeline, Math.max(first, 0), Math.min(final, last + timeline.max_horizon));
  // An end that is a date covers that day.
  if (hasHours(timeline) && event.end?.length === 10) window.end = event.end;
  return edited({ outcome: outcomeOf(event) ?? otherOutcome, without: [event.id], window, where: event.where });
}
