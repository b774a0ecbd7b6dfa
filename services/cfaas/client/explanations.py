"""An explanation's reply, as a frame and as a waterfall."""

from itertools import accumulate
from typing import Any, NamedTuple

from cfaas.client import plots
from cfaas.client.results import Record, Summarised, cell_text
from cfaas.schemas.explanations import Cause, ExplanationReply

MOST_BARS = 10


class Bar(NamedTuple):
    """One step from the reference to the actual. The smallest causes share one, with no `cause`."""

    label: str
    start: float
    delta: float
    cause: Cause | None


class Explanation(Summarised, ExplanationReply):
    """Its frame has a row for each cause, and its plot is a waterfall."""

    def records(self) -> list[Record]:
        return [
            {"name": one.name, "kind": one.kind, "delta": one.delta}
            | {"low": one.interval[0], "high": one.interval[1], "through": ", ".join(one.through)}
            | {"anchor": one.anchor, "reason": one.reason}
            for one in self.causes
        ]

    def bars(self) -> list[Bar]:
        count = len(self.causes) if len(self.causes) <= MOST_BARS else MOST_BARS - 1
        shown, rest = self.causes[:count], self.causes[count:]
        *starts, end = accumulate((one.delta for one in shown), initial=self.reference)
        bars = [Bar(one.name, at, one.delta, one) for one, at in zip(shown, starts, strict=True)]
        others = Bar(f"{len(rest)} others", end, sum(one.delta for one in rest), None)
        return [*bars, others] if rest else bars

    def plot(self) -> Any:
        bars = self.bars()
        figure, (axes,) = plots._figure(1, rows=len(bars) + 2)
        axes.use_sticky_edges = False
        for row, bar in enumerate(bars, 1):
            axes.barh(row, bar.delta, left=bar.start, color="C0" if bar.delta > 0 else "C1")
            if bar.cause:
                axes.plot([bar.start + end for end in bar.cause.interval], [row, row], "k", lw=1)
        for row, level in ((0, self.reference), (len(bars) + 1, self.actual)):
            axes.axvline(level, color="grey", linewidth=0.8)
            axes.plot(level, row, "ko")
        labels = [f"{bar.label[:40]}  {cell_text(bar.delta)}" for bar in bars]
        plots._name_rows(axes, ["Reference", *labels, "Actual"])
        axes.set_xlabel(self.outcome, parse_math=False)
        return figure
