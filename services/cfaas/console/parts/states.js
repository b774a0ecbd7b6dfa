// Empty, loading and failed states.

import { share } from "../lib/format.js";
import { html } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { Icon } from "./icon.js";

export const Loading = ({ children }) =>
  html`<div class="loading" role="status"><span class="spinner" />${children ?? t("Loading…")}</div>`;

export const Empty = ({ icon, title, children }) =>
  html`<div class="empty">
    <span class="emblem"><${Icon} name=${icon} /></span>
    <h2>${title}</h2>
    ${children}
  </div>`;

function headline({ code, status }) {
  const byCode = {
    unreachable: t("The service cannot be reached"),
    unclear_query: t("Part of the question is unclear"),
    ambiguous_outcome: t("Which outcome do you mean?"),
    ambiguous_table: t("The file can be read in more than one way"),
    constraint_violated: t("That breaks one of your rules"),
    over_budget: t("That question is too large for your plan"),
    credits_exhausted: t("You are out of credits for now"),
    group_too_small: t("That group is too small to show"),
    job_failed: t("The model could not be fitted"),
    overloaded: t("The service is busy"),
    unauthorized: t("That key is not valid"),
    forbidden: t("Your key may not do that"),
  };
  return byCode[code] ?? (status < 500 ? t("That cannot be used as it is") : t("Something went wrong"));
}

/** Shows nothing without an error. `children` are ways to mend it. */
export const Failure = ({ error, retry, children }) =>
  error &&
  html`<div class="notice bad" role="alert">
    <${Icon} name="warning" />
    <div>
      <strong>${headline(error)}</strong>
      <p>${error.message}</p>
      ${error.status >= 500 && html`<p class="small">${t("Trace")} ${error.trace_id}</p>`}
      <div class="row">
        ${children}
        ${retry && error.status !== 422 && html`<button onClick=${retry}>${t("Try again")}</button>`}
      </div>
    </div>
  </div>`;

/** `children(value)` once a `useLoaded` has its value. */
export function Loaded({ state, children }) {
  if (state.error) return html`<${Failure} error=${state.error} retry=${state.reload} />`;
  return state.value ? children(state.value) : html`<${Loading} />`;
}

export function JobProgress({ job }) {
  const stage = job?.state === "running" ? t("Learning from your data…") : t("Waiting to start…");
  return html`<div class="job" role="status">
    <div class="row spread"><span>${stage}</span><span>${share(job?.progress ?? 0)}</span></div>
    <progress value=${job?.progress ?? 0} aria-label=${stage} />
  </div>`;
}
