"""Replies that display in a notebook and convert to a frame."""

from html import escape
from importlib import import_module
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel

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

    def to_polars(self) -> "pl.DataFrame":
        import polars as pl

        return pl.DataFrame(self._records(), infer_schema_length=None, strict=False)

    def to_pandas(self) -> Any:
        """pandas must be installed."""
        return import_module("pandas").DataFrame(self._records())

    def _records(self) -> list[Record]:
        return [_record(labels, figures) for labels, figures in self.parts()]

    def __str__(self) -> str:
        return self.headline()

    def _repr_html_(self) -> str:
        records = self._records()
        rows = [_html_row("th", record) for record in records[:1]]
        rows += [_html_row("td", record.values()) for record in records[:MOST_ROWS_SHOWN]]
        notes = [f"⚠ {caution.detail}" for caution in self.cautions()]
        if len(records) > MOST_ROWS_SHOWN:
            notes.insert(0, f"… {len(records):,} rows in all")
        after = "".join(f"<p>{escape(note)}</p>" for note in notes)
        return f"<p><b>{escape(self.headline())}</b></p><table>{''.join(rows)}</table>{after}"


class Answer(Result, answer.Answer):
    """Its frame has a row for each group; without groups, for each step; or else one row."""

    def headline(self) -> str:
        return self.summary

    def parts(self) -> list[tuple[Record, Figures]]:
        if self.groups:
            return [(group.key, group) for group in self.groups]
        if self.series:
            return [({"time": step.time}, step) for step in self.series]
        return [({"outcome": self.outcome}, self)]

    def cautions(self) -> list[Caution]:
        return self.warnings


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
    """Its frame is one row: the settings and their figures."""

    def headline(self) -> str:
        return f"{self.detail} {self.answer.summary}" if self.answer else self.detail

    def parts(self) -> list[tuple[Record, Figures]]:
        return [(dict(self.settings or {}), self.answer)] if self.answer else []

    def cautions(self) -> list[Caution]:
        return _distinct(self, *filter(None, [self.answer]))


def _distinct(*warned: searches.Searched | Finding) -> list[Caution]:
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
