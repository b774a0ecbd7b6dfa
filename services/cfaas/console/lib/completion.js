// Completing the name that a person has begun to type.

const [MOST, LONGEST_NAME] = [8, 60];
const SPACED_SCRIPT = /[\p{Script=Latin}\p{Script=Cyrillic}\p{Script=Greek}\p{N}_]/u;

/** Every name that a sentence may use, each as [name, what it belongs to]. */
export function vocabulary({ spec, columns }, events) {
  const variables = Object.entries(spec.variables);
  const names = [
    ...[...Object.keys(spec.variables), ...Object.keys(columns)].map((name) => [name, ""]),
    ...variables.flatMap(([name, { aliases, levels }]) => [...(aliases ?? []), ...Object.values(levels ?? {}).flat()].map((alias) => [alias, name])),
    ...Object.entries(columns).flatMap(([name, { levels }]) => levels.filter((level) => typeof level === "string").map((level) => [level, name])),
    ...(events ?? []).filter(({ origin }) => origin === "declared").map(({ name, type }) => [name, type ?? ""]),
  ];
  return [...new Map(names)];
}

/** The names that the longest end of `text` begins, each with the place where it would start. */
export function completions(text, names) {
  for (let start = Math.max(text.length - LONGEST_NAME, 0); start < text.length; start++) {
    const begun = text.slice(start).toLowerCase();
    const spaced = SPACED_SCRIPT.test(begun[0]);
    if (spaced && (begun.length < 2 || SPACED_SCRIPT.test(text[start - 1] ?? " "))) continue;
    const found = names.filter(([name]) => name.toLowerCase().startsWith(begun));
    if (found.length) return found.filter(([name]) => name.length > begun.length).slice(0, MOST).map(([name, of]) => ({ name, of, start }));
  }
  return [];
}
