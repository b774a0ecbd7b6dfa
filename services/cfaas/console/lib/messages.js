// The service's messages name fields of the API. Here they come to name the controls on the screen.

import { t } from "./i18n.js";

const controls = () => ({
  timezone: t("Time zone"),
  date_order: t("Dates"),
  decimal: t("Decimal mark"),
  missing: t("Marks for a missing value"),
  encoding: t("Encoding"),
  sheet: t("Sheet"),
  header_row: t("Row with the column names"),
  wide: t("Periods run across the columns"),
  variable_column: t("Column that names each row's variable"),
  transactions: t("Each row is an order or an event"),
  time: t("The date or period"),
  entity: t("Who or where the row is about"),
  lever: t("I control it"),
  "role: outcome": t("A result I care about"),
  instrument: t("Only moves a lever"),
  guessed: t("A guess"),
  kind: t("Holds"),
  "kind: category": t("Categories"),
  unit: t("Unit"),
  min: t("Lowest allowed"),
  max: t("Highest allowed"),
  positive: t("The value to count"),
  blank: t("An empty cell means"),
  formula: t("Formula"),
  parents: t("What affects what"),
  lags: t("Earlier steps"),
  capped_by: t("Cannot exceed"),
  instruments: t("Instruments"),
  direction: t("Known direction"),
  spillover: t("Spills over across"),
  ends: t("It ends the entity's rows"),
  duration: t("Column with the time observed"),
  holidays: t("Country of the holidays"),
  privacy: t("Column that names people"),
  experiments: t("Trials"),
  constraints: t("Rules"),
  interval: t("Likely range (95%)"),
  delta: t("Difference"),
  outcome: t("Outcome"),
  where: t("What to measure"),
  window: t("Period"),
  start: t("From"),
  end: t("To"),
  name: t("Name"),
  horizon: t("Steps ahead"),
  assume: t("Assume"),
  outlook: t("Levers follow"),
  within: t("Steps from each one's start"),
  group_by: t("Split by group"),
  every: t("Split by time"),
  intervention: t("What if…"),
  versus: t("Compared with"),
  against: t("Compared with"),
  clip: t("Hold it to its limits"),
  narrower: t("Ask a narrower question"),
  levers: t("By changing"),
  set: t("Set to"),
  shift: t("Add or subtract"),
  "vary: scale": t("Change by %"),
  per: t("For each"),
  budget: t("Budget"),
  max_change: t("Largest change (%)"),
  extrapolate: t("Allow levels that history has not seen"),
  origins: t("Number of past forecasts"),
  options: t("Options"),
  capacity: t("Most rows to target"),
  using: t("Rules may test"),
  "accept_drift=true": t("Store them anyway"),
});

/** Chinese sets a field's name off by its script, and so often has no quotes. */
const BARE_IN_CHINESE = /(?<=^|\p{Script=Han}|[，。；：、]) ?([a-z_.]+(?:: [a-z]+|=true)?) ?(?=\p{Script=Han}|[，。；：、])/gu;

const labelOf = (labels, field) => [field, field.replace(/^read\.|: (true|entity)$/g, "")].map((key) => Object.hasOwn(labels, key) && labels[key]).find(Boolean);

/** `columns` are the user's own names, which stay as they are. */
export function inScreenTerms(text, columns = []) {
  const labels = controls();
  const control = (quoted, field) => (!columns.includes(field) && labelOf(labels, field) ? `“${labelOf(labels, field)}”` : quoted);
  return (text ?? "")
    .replace(/['“]([a-z_.]+(?:: [a-z]+|=true)?)['”]/g, control)
    .replace(BARE_IN_CHINESE, control)
    .replace(/POST \/v1\/effects/g, `“${t("Scores")}”`)
    .replace(/(GET )?\/v1\/jobs\/\w+/g, `“${t("Your contexts")}”`)
    .replace(/\bPUT( \/v1\/contexts\/.*?\/data)?/g, `“${t("Choose a file")}”`);
}

/** A refusal's text. Each fault in a document is placed by its column and control, not by its pointer. */
export function refusalText({ message, errors }, columns) {
  if (!errors?.some(({ pointer }) => pointer && message.includes(`${pointer}: `))) return inScreenTerms(message, columns);
  return errors.map((fault) => faultText(fault, columns)).join(" ");
}

export function faultText({ pointer, detail }, columns) {
  const [top, ...inner] = pointer.split("/").slice(1).map((part) => part.replaceAll("~1", "/").replaceAll("~0", "~"));
  const labels = controls();
  const label = (field) => field && labelOf(labels, field);
  const place = top === "variables" ? [inner[0], label(inner[1])] : [label(top), ["read", "window", "experiments"].includes(top) && label(inner.at(-1))];
  return [place.filter(Boolean).join(" · "), inScreenTerms(detail, columns)].filter(Boolean).join(": ");
}
