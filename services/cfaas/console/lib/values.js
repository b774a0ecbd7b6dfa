// Plain values, as JSON holds them.

export const isEmpty = (value) =>
  value === undefined || value === null || value === "" || (typeof value === "object" && !Object.keys(value).length);

/** `fields` with `changes` laid over them, less those that end up empty. */
export const edited = (fields, changes = {}) =>
  Object.fromEntries(Object.entries({ ...fields, ...changes }).filter(([, value]) => !isEmpty(value)));

export const picked = (fields, names) => edited(Object.fromEntries(names.map((name) => [name, fields?.[name]])));

const inOrder = (_, value) =>
  value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort(([one], [other]) => (one < other ? -1 : 1))) : value;

/** The same text for equal values, whatever the order of their keys. */
export const canonical = (value) => JSON.stringify(value, inOrder);
export const same = (one, other) => canonical(one) === canonical(other);

/** Absent, one name or several, as a list. */
export const listOf = (value) => [value ?? []].flat();

export const toggled = (items, item) => (items.includes(item) ? items.filter((other) => other !== item) : [...items, item]);

export const linesOf = (text) => text.split("\n").map((line) => line.trim()).filter(Boolean);

/** A typed value, as a number if it is one. */
export const valueOf = (text) => (text.trim() && Number.isFinite(Number(text)) ? Number(text) : text.trim());
