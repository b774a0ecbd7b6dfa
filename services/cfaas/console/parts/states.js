// Empty, loading and failed states.

import { useCurrent } from "../lib/current.js";
import { share } from "../lib/format.js";
import { html } from "../lib/html.js";
import { t } from "../lib/i18n.js";
import { inScreenTerms, refusalText } from "../lib/messages.js";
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
    drift: t("These rows look unlike the stored ones"),
    file_changed: t("The file has changed since you chose it"),
    not_found: t("That was not found"),
    sign_on_failed: t("Signing in did not work"),
    forbidden: t("Your key may not do that"),
  };
  if (status === 412) return t("Someone else got there first");
  return byCode[code] ?? (status < 500 ? t("That cannot be used as it is") : t("Something went wrong"));
}

/** One of the service's messages, in the terms of the screen. */
export const Message = ({ text }) => inScreenTerms(text, useCurrent().columns);

export const Notice = ({ kind = "caution", title, children, ...rest }) =>
  html`<div class="notice ${kind}" ...${rest}>
    <${Icon} name=${kind === "good" ? "done" : "warning"} />
    <div>${title && html`<strong>${title}</strong>`}${children}</div>
  </div>`;

/** Shows nothing without an error. `children` are ways to mend it. */
export function Failure({ error, retry, children }) {
  const { columns } = useCurrent();
  if (!error) return null;
  return html`<${Notice} kind="bad" role="alert" title=${headline(error)}>
    <p>${refusalText(error, columns)}</p>
    ${error.status >= 500 && error.trace_id && html`<p class="small">${t("Trace")} ${error.trace_id}</p>`}
    <div class="row">
      ${children}
      ${retry && ![404, 422].includes(error.status) && html`<button type="button" onClick=${retry}>${t("Try again")}</button>`}
    </div>
  <//>`;
}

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
    ${job?.unreachable && html`<p class="hint">${t("The connection was lost. The fit goes on, and this page keeps trying.")}</p>`}
  </div>`;
}

/** Over figures that a newer request is about to replace. */
export const Updating = () => html`<p class="updating" role="status"><span class="spinner" />${t("Updating…")}</p>`;
