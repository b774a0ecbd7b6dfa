// An answer's figures as tables, for the screen and for a file.

import { moment, percent, share, signed, span } from "../lib/format.js";
import { t } from "../lib/i18n.js";
import { groupText, outlooks } from "../lib/phrases.js";
import { changesNothing } from "../lib/requests.js";
import { barColumn, numberColumn, rangeColumn, textColumn } from "../parts/table.js";
import { baselineName } from "./verdict.js";

export const deltaColumns = () => [
  numberColumn(t("Difference"), ({ delta }) => delta, signed),
  numberColumn("%", ({ delta_pct }) => delta_pct, percent),
  rangeColumn(({ interval }) => interval),
];

/** Some parts of `answer`, each named by the column `first`, with the figures that its question has. */
export function figuresTable(answer, label, first, rows) {
  const baseline = baselineName(answer);
  const ranged = rows.some(({ baseline_interval }) => baseline_interval);
  const changes = [numberColumn(t("What if"), ({ intervention }) => intervention), barColumn(rows, ({ delta }) => delta), ...deltaColumns()];
  const title = changesNothing(answer) ? undefined : `${baseline} (95%)`;
  const columns = [
    first,
    numberColumn(baseline, (row) => row.baseline),
    ...(ranged ? [rangeColumn(({ baseline_interval }) => baseline_interval, span, title)] : []),
    ...(changesNothing(answer) ? [] : changes),
  ];
  return { label, columns, rows };
}

function besides({ also, lost, afterwards }) {
  return [
    ...Object.values(also ?? {}),
    lost && { ...lost, outcome: t("{outcome} turned away by the cap", lost) },
    afterwards && { ...afterwards, outcome: t("Carried past the period") },
  ].filter(Boolean);
}

function assumptions({ assumed }) {
  const sources = { ...Object.fromEntries(outlooks()), assume: t("Given"), forecast: t("Forecast"), calendar: t("The calendar") };
  const [, average, kind] = numberColumn("", ({ mean }) => mean);
  const columns = [
    textColumn(t("Name"), ({ name }) => name),
    [t("Average"), (row) => String(row.level ?? average(row)), kind, [[t("Average"), ({ mean, level }) => level ?? mean]]],
    numberColumn(t("Total"), ({ sum }) => sum),
    textColumn(t("Source"), ({ source }) => sources[source]),
  ];
  return { label: t("What the forecast assumes"), columns, rows: Object.entries(assumed ?? {}).map(([name, its]) => ({ name, ...its })) };
}

export function answerTables(answer) {
  const { groups, series, survival, distribution, anchors } = answer;
  const shares = answer.shares?.length > 1 ? answer.shares : [];
  const outcome = textColumn(t("Outcome"), (row) => row.outcome);
  const quantiles = distribution?.levels.map((step, at) => ({ step, baseline: distribution.baseline[at], intervention: distribution.intervention[at] }));
  const curve = (label, title, rows) => ({
    label,
    rows: rows ?? [],
    columns: [numberColumn(title, ({ step }) => step), numberColumn(baselineName(answer), (row) => row.baseline), numberColumn(t("What if"), (row) => row.intervention)],
  });
  return {
    whole: figuresTable(answer, t("Answer"), outcome, [answer]),
    beside: figuresTable(answer, t("Other figures"), outcome, besides(answer)),
    shares: {
      label: t("Each change's share"),
      rows: shares,
      columns: [
        textColumn(t("Change"), ({ variable }) => variable),
        barColumn(shares, ({ delta }) => delta),
        numberColumn(t("Difference"), ({ delta }) => delta, signed),
        numberColumn(t("Share"), (part) => part.share, share),
      ],
    },
    groups: figuresTable(answer, t("Breakdown"), textColumn(Object.keys(groups[0]?.key ?? {}).join(" · "), groupText), groups),
    series: figuresTable(answer, t("{outcome} over time", answer), textColumn(t("Time"), ({ time }) => moment(time)), series ?? []),
    survival: curve(t("Who stays"), t("Steps"), survival),
    distribution: curve(t("How high it gets"), t("Share of the rows"), quantiles),
    assumed: assumptions(answer),
    events: {
      label: t("Events taken into account"),
      rows: anchors,
      columns: [textColumn(t("Name"), ({ name }) => name), numberColumn(t("Contribution"), ({ contribution }) => contribution)],
    },
  };
}
