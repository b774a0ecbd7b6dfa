// Every screen, by the section of the navigation that holds it. A section opens on its first screen.
// One that `needs` a "context" or a "model" is shown once there is one, and `asks` adds the box for a sentence.

import { t } from "../lib/i18n.js";
import { Admin } from "./admin/admin.js";
import { Backtest } from "./ask/backtest.js";
import { Peaks, Retention, WhatIf } from "./ask/what-if.js";
import { Why } from "./ask/why.js";
import { Compare } from "./decide/compare.js";
import { Curve } from "./decide/curve.js";
import { GoalSeek } from "./decide/goal-seek.js";
import { Matters } from "./decide/matters.js";
import { Alerts } from "./memory/alerts.js";
import { Memory } from "./memory/memory.js";
import { Model } from "./model/model.js";
import { Budget, Returns } from "./plan/budget.js";
import { Prices } from "./plan/prices.js";
import { Scores, Targeting } from "./plan/targeting.js";
import { Saved } from "./saved/saved.js";
import { Start } from "./start/start.js";

export const sections = () => [
  { title: t("Start"), lead: t("Bring a table, and say what its columns mean."), screens: { start: [Start] } },
  {
    title: t("Ask"),
    lead: t("Type a question or move a slider."),
    needs: "model",
    asks: true,
    screens: {
      ask: [WhatIf, t("What if")],
      why: [Why, t("Why")],
      peaks: [Peaks, t("Peaks")],
      retention: [Retention, t("Retention")],
      backtest: [Backtest, t("Backtest")],
    },
  },
  {
    title: t("Decide"),
    lead: t("Compare your options and find the best."),
    needs: "model",
    asks: true,
    screens: {
      decide: [Compare, t("Compare")],
      matters: [Matters, t("What matters")],
      curve: [Curve, t("Response curve")],
      seek: [GoalSeek, t("Goal seek")],
    },
  },
  {
    title: t("Plan"),
    lead: t("Share out a budget, set prices, and choose who gets what."),
    needs: "model",
    asks: true,
    screens: {
      returns: [Returns, t("Returns")],
      budget: [Budget, t("Budget")],
      prices: [Prices, t("Price list")],
      targeting: [Targeting, t("Targeting")],
      scores: [Scores, t("Scores")],
    },
  },
  { title: t("Saved"), lead: t("Find a scenario again, compare several, and make a report."), needs: "model", screens: { saved: [Saved] } },
  {
    title: t("Memory"),
    lead: t("The events behind your numbers, and how much each counts."),
    needs: "model",
    screens: { memory: [Memory, t("Events")], alerts: [Alerts, t("Alerts")] },
  },
  { title: t("Model"), lead: t("Change what the columns mean, add rows, and check the fit."), needs: "context", screens: { model: [Model] } },
  { title: t("Admin"), lead: t("Keys, usage and the audit trail."), screens: { admin: [Admin] } },
];
