"""Charts of replies. They need matplotlib, which is loaded only when one is drawn."""

from collections.abc import Sequence
from datetime import datetime
from importlib import import_module
from typing import Any

from cfaas.errors import InvalidInput
from cfaas.schemas.answer import Distribution, Finding, Survival
from cfaas.schemas.backtests import Origin
from cfaas.schemas.searches import BudgetPoint, Channel, Interval

Estimate = tuple[str, float | None, Interval | None]
"""A label, a figure and its 95% interval."""
_ARMS = ("baseline", "Baseline"), ("intervention", "What if")


def intervals(title: str, estimates: Sequence[Estimate]) -> Any:
    figure, (axes,) = _figure(1, rows=len(estimates))
    for row, (_, value, ends) in enumerate(estimates):
        if ends:
            axes.plot(ends, [row, row], color="C0")
        if value is not None:
            axes.plot(value, row, "o", color="C0")
    axes.axvline(0, color="grey", linewidth=0.8)
    _name_rows(axes, [label for label, _, _ in estimates])
    axes.set_xlabel(title, parse_math=False)
    return figure


def course(finding: Finding) -> Any:
    """The baseline and the what-if, step by step."""
    figure, (axes,) = _figure(1)
    steps = finding.series or []
    times = [_moment(step.time) for step in steps]
    axes.plot(times, [step.baseline for step in steps], label="Baseline")
    if all(bands := [step.baseline_interval for step in steps]):
        axes.fill_between(times, *zip(*filter(None, bands), strict=True), alpha=0.2)
    if any(step.delta for step in steps):
        axes.plot(times, [step.intervention for step in steps], label="What if")
    axes.set_ylabel(finding.outcome, parse_math=False)
    axes.legend()
    figure.autofmt_xdate()
    return figure


def survival(curve: Sequence[Survival]) -> Any:
    figure, (axes,) = _figure(1)
    for name, label in _ARMS:
        shares = [getattr(point, name) for point in curve]
        axes.step([point.step for point in curve], shares, where="post", label=label)
    axes.set(xlabel="Steps", ylabel="Share still there", ylim=(0, 1.02))
    axes.legend()
    return figure


def distribution(found: Distribution) -> Any:
    """The chance of passing each value, before and after."""
    figure, (axes,) = _figure(1)
    for name, label in _ARMS:
        axes.plot(getattr(found, name), [1 - level for level in found.levels], label=label)
    axes.set_xlabel(found.outcome, parse_math=False)
    axes.set(ylabel="Share of rows above", ylim=(0, 1))
    axes.legend()
    return figure


def plan(outcome: str, channels: Sequence[Channel], curve: Sequence[BudgetPoint]) -> Any:
    """Each channel before and after, beside the best gain for each budget."""
    figure, (left, *right) = _figure(1 + bool(curve), rows=len(channels))
    for offset, name in ((-0.2, "before"), (0.2, "after")):
        totals = [getattr(channel, name) for channel in channels]
        left.barh([row + offset for row in range(len(totals))], totals, 0.4, label=name.title())
    _name_rows(left, [channel.lever for channel in channels])
    left.set_xlabel("Total")
    left.legend()
    for axes in right:
        budgets = [point.budget for point in curve]
        axes.plot(budgets, [point.delta for point in curve], "o-")
        axes.fill_between(budgets, *zip(*(p.interval for p in curve), strict=True), alpha=0.2)
        axes.set_xlabel("Budget")
        axes.set_ylabel(f"Change in {outcome}", parse_math=False)
    return figure


def backtest(outcome: str, origins: Sequence[Origin]) -> Any:
    """What happened, beside the forecasts from each origin."""
    figure, (axes,) = _figure(1)
    for origin in origins:
        times = [_moment(step.time) for step in origin.steps]
        for name, style in (("naive", "C7:"), ("actual", "k.-"), ("forecast", "C0.-")):
            label = name.title() if origin is origins[0] else None
            axes.plot(times, [getattr(step, name) for step in origin.steps], style, label=label)
    axes.set_ylabel(outcome, parse_math=False)
    axes.legend()
    figure.autofmt_xdate()
    return figure


def _figure(panels: int, rows: int = 0) -> tuple[Any, Any]:
    try:
        pyplot = import_module("matplotlib.pyplot")
    except ModuleNotFoundError:
        raise InvalidInput("A plot needs matplotlib. Run: pip install matplotlib") from None
    size = 3 + 4 * panels, max(3.5, 0.3 * rows)
    figure, axes = pyplot.subplots(1, panels, figsize=size, layout="constrained", squeeze=False)
    pyplot.close(figure)  # A notebook shows what is returned, and would show it twice.
    return figure, axes[0]


def _name_rows(axes: Any, labels: Sequence[str]) -> None:
    axes.set_yticks(range(len(labels)), labels, parse_math=False)
    axes.invert_yaxis()


def _moment(time: int | str) -> int | datetime:
    return time if isinstance(time, int) else datetime.fromisoformat(time)
