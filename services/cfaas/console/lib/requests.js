// The kinds of request: where each is posted, and which screen shows it.

import { link } from "./address.js";
import { api } from "./api.js";
import { language, t } from "./i18n.js";
import { edited, isEmpty } from "./values.js";

/** A person would rather wait than get only a direction. */
const PATIENCE_MS = 30_000;

export const ROUTES = {
  counterfactual: "counterfactuals",
  explanation: "explanations",
  exploration: "explorations",
  sweep: "sweeps",
  optimization: "optimizations",
  contribution: "contributions",
  effects: "effects",
  policy: "policies",
  backtest: "backtests",
};

export const kindName = (kind) =>
  ({
    counterfactual: t("What if"),
    explanation: t("Why"),
    exploration: t("What matters"),
    sweep: t("Response curve"),
    optimization: t("Best settings"),
    contribution: t("Returns"),
    effects: t("Scores"),
    policy: t("Targeting"),
    backtest: t("Backtest"),
  })[kind];

export const isPeak = ({ aggregate }) => ["max", "min"].includes(aggregate) || Boolean(aggregate?.quantile);

function screenFor(kind, request) {
  if (kind === "counterfactual") return request.within ? "retention" : isPeak(request) ? "peaks" : "ask";
  if (kind === "optimization") return request.per ? "prices" : request.vary === "total" ? "budget" : "seek";
  return { explanation: "why", exploration: "matters", sweep: "curve", contribution: "returns", effects: "scores", policy: "targeting", backtest: "backtest" }[kind];
}

/** These take long, so they run at the press of a button, and their address names the stored reply. */
const isSlow = (kind) => ["optimization", "effects", "policy", "backtest"].includes(kind);

/** The link that shows a request's result. `answer` is the id of a reply to it. */
export const linkToResult = (context, kind, q, { answer, ...more } = {}) =>
  link(screenFor(kind, q), { context, q, ...(isSlow(kind) && { asked: q, answer }), ...more });

/** A reply's `interpreted`, less what the console supplies on each request. */
export function essence(interpreted) {
  const { business_context, deadline_ms, language, output_format, method, ...fields } = interpreted;
  return edited(fields, { method: method === "auto" ? null : method });
}

export const changesNothing = ({ interpreted: { intervention, versus, without } }) => [intervention, versus, without].every(isEmpty);

export const mannerOf = (kind) => (kind === "counterfactual" ? { deadline_ms: PATIENCE_MS, output_format: "full" } : {});

export const post = (context, kind, request) => api.post(ROUTES[kind], { ...mannerOf(kind), ...request, business_context: context, language });

/** `{kind, result}` for a sentence of any kind. */
export const postWords = (context, query, outcome) =>
  api.post("questions", edited({ business_context: context, query, outcome, language, ...mannerOf("counterfactual") }));

export const storedReply = (id) => api.get(`counterfactuals/${encodeURIComponent(id)}`);
