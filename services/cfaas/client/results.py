"""Replies that display in a notebook and convert to a frame."""

from html import escape
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

from cfaas.client import plots
from cfaas.schemas import answer, searches
from cfaas.schemas.answer import Caution, Figures, Finding

if TYPE_CHECKING:
    import polars as pl

Record = dict[str, Any]

MOST_ROWS_SHOWN = 60


class Result(BaseModel):
    """A sentence, a row of figures for each part, and warnings."""

    def headline(self) -> str:
        raise NotImplementedError

    def parts(self) -> list[tuple[Record, Figures]]:
        """What each row is about, and its figures."""
        raise NotImplementedError

    def cautions(self) -> list[Caution]:
        raise NotImplementedError

    def plot(self) -> Any:
        """A matplotlib figure, which a notebook shows. matplotlib must be installed."""
        rows = [
            (", ".join(map(cell_text, labels.values())), figures.delta, figures.interval)
            for labels, figures in self.parts()
        ]
        return plots.intervals("Change, with its 95% interval", rows)

    def to_polars(self) -> "pl.DataFrame":
        import polars as pl

        return pl.DataFrame(self.records(), infer_schema_length=None, strict=False)

    def to_pandas(self) -> Any:
        """pandas must be installed."""
        return import_module("pandas").DataFrame(self.records())

    def records(self) -> list[Record]:
        return [_record(labels, figures) for labels, figures in self.parts()]

    def __str__(self) -> str:
        return self.headline()

    def _repr_html_(self) -> str:
        records = self.records()
        rows = [_html_row("th", record) for record in records[:1]]
        rows += [_html_row("td", record.values()) for record in records[:MOST_ROWS_SHOWN]]
        notes = [f"⚠ {caution.detail}" for caution in self.cautions()]
        if len(records) > MOST_ROWS_SHOWN:
            notes.insert(0, f"… {len(records):,} rows in all")
        after = "".join(f"<p>{escape(note)}</p>" for note in notes)
        return f"<p><b>{escape(self.headline())}</b></p><table>{''.join(rows)}</table>{after}"


class Summarised(Result):
    """One that has its own summary and warnings, and makes its own records and plot."""

    summary: str
    warnings: list[Caution] = []

    def headline(self) -> str:
        return self.summary

    def parts(self) -> list[tuple[Record, Figures]]:
        return []

    def cautions(self) -> list[Caution]:
        return self.warnings


class Answer(Result, answer.Answer):
    """Its frame has a row for each group, or else for each step, or else for each outcome."""

    def headline(self) -> str:
        return self.summary

    def parts(self) -> list[tuple[Record, Figures]]:
        if self.groups:
            return [(group.key, group) for group in self.groups]
        if self.series:
            return [({"time": step.time}, step) for step in self.series]
        outcomes: dict[str, Figures] = {self.outcome: self, **(self.also or {})}
        return [({"outcome": name}, figures) for name, figures in outcomes.items()]

    def cautions(self) -> list[Caution]:
        return self.warnings

    def plot(self) -> Any:
        if self.groups:
            return super().plot()
        if self.survival:
            return plots.survival(self.survival)
        if self.distribution:
            return plots.distribution(self.distribution)
        return plots.course(self) if self.series else super().plot()


class Exploration(Result, searches.ExplorationReply):
    """Its frame has a row for each lever's level, the best first."""

    def headline(self) -> str:
        skipped = f" Credits ran out before {', '.join(self.skipped)}." if self.skipped else ""
        return f"What each lever does to {self.interpreted['outcome']}, the best first.{skipped}"

    def parts(self) -> list[tuple[Record, Figures]]:
        return [({"lever": trial.lever, "value": trial.value}, trial) for trial in self.scenarios]

    def cautions(self) -> list[Caution]:
        refused = [
            Caution(code=trial.code, detail=f"{trial.lever} = {trial.value}: {trial.detail}")
            for trial in self.refused
        ]
        return _distinct(self, *self.scenarios) + refused


class Sweep(Result, searches.SweepReply):
    """Its frame has a row for each combination, and a column for each swept lever."""

    def headline(self) -> str:
        return f"{self.interpreted['outcome']} in {len(self.scenarios):,} scenarios."

    def parts(self) -> list[tuple[Record, Figures]]:
        def levels(scenario: Finding) -> Record:
            changes = scenario.interpreted["intervention"]
            return {lever: _setting(changes[lever]) for lever in self.interpreted["grid"]}

        return [(levels(scenario), scenario) for scenario in self.scenarios]

    def cautions(self) -> list[Caution]:
        return _distinct(self, *self.scenarios)


class Optimization(Result, searches.OptimizationReply):
    """Its frame has a row for each group of a plan, or each channel of a budget; or else one."""

    def headline(self) -> str:
        return f"{self.detail} {self.answer.summary}" if self.answer else self.detail

    def parts(self) -> list[tuple[Record, Figures]]:
        return [(dict(self.settings or {}), self.answer)] if self.answer else []

    def cautions(self) -> list[Caution]:
        return _distinct(self, *filter(None, [self.answer]))

    def records(self) -> list[Record]:
        if self.plan:
            return [
                one.key
                | one.settings
                | {f"{name}_before": its for name, its in one.before.items()}
                | {"at_limit": ", ".join(one.at_limit)}
                for one in self.plan
            ]
        return [_with_ends(channel) for channel in self.channels] or super().records()

    def plot(self) -> Any:
        if not self.channels:
            return super().plot()
        return plots.plan(self.interpreted["outcome"], self.channels, self.curve)


class Contributions(Result, searches.ContributionsReply):
    """Its frame has a row for each lever."""

    def headline(self) -> str:
        return f"What each lever adds to {self.outcome}."

    def parts(self) -> list[tuple[Record, Figures]]:
        return []

    def cautions(self) -> list[Caution]:
        return _distinct(self, *self.items)

    def records(self) -> list[Record]:
        return [_with_ends(item, "spend_interval", "warnings") for item in self.items]

    def plot(self) -> Any:
        """The amounts' returns. If no lever is an amount, the elasticities."""
        amounts = [item for item in self.items if item.spend is not None]
        returns = [(f"{i.lever}, average", i.roi, i.roi_interval) for i in amounts]
        returns += [
            (f"{i.lever}, marginal", i.marginal_roi, i.marginal_roi_interval) for i in amounts
        ]
        if returns:
            return plots.intervals(f"{self.outcome} for each unit spent", sorted(returns))
        elasticities = [(i.lever, i.elasticity, i.elasticity_interval) for i in self.items]
        return plots.intervals(f"Elasticity of {self.outcome}", elasticities)


def _with_ends(item: BaseModel, *left_out: str) -> Record:
    """Each interval as two columns."""
    record: Record = {}
    for name, value in item.model_dump(exclude=set(left_out)).items():
        if (figure := name.removesuffix("_interval")) == name:
            record[name] = value
        else:
            record[f"{figure}_low"], record[f"{figure}_high"] = value or (None, None)
    return record


def _distinct(*warned: searches.Searched | searches.Contribution | Finding) -> list[Caution]:
    return list({caution.detail: caution for each in warned for caution in each.warnings}.values())


def _setting(given: Record | list[Record]) -> Any:
    """A value that is set, or else the changes in words."""
    changes = given if isinstance(given, list) else [given]
    if [list(change) for change in changes] == [["set"]]:
        return changes[0]["set"]
    return ", ".join(f"{kind} {size}" for change in changes for kind, size in change.items())


def _record(labels: Record, figures: Figures) -> Record:
    low, high = figures.interval or (None, None)
    numbers = figures.model_dump(include={"baseline", "intervention", "delta", "delta_pct"})
    numbers |= {"delta_low": low, "delta_high": high}
    if ends := getattr(figures, "baseline_interval", None):
        numbers |= {"baseline_low": ends[0], "baseline_high": ends[1]}
    # A user's column may have a figure's name.
    return {f"{name}_" if name in numbers else name: labels[name] for name in labels} | numbers


def _html_row(tag: str, values: Any) -> str:
    cells = (f"<{tag}>{escape(cell_text(value))}</{tag}>" for value in values)
    return f"<tr>{''.join(cells)}</tr>"


def cell_text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return "–" if value is None else str(value)
