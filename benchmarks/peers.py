"""DoWhy-GCM and EconML, given a spec's graph and asked its questions. They need the `peers` group.

Neither knows lags, so each gets a lagged variable's earlier values as further columns.
"""

from graphlib import TopologicalSorter
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from dowhy import gcm
from econml.dml import LinearDML
from sklearn.ensemble import HistGradientBoostingRegressor

from cfaas.schemas.spec import Spec

gcm.config.disable_progress_bars()
Question = dict[str, Any]


class Setting:
    """A table and its graph, in the form that the peers take."""

    def __init__(self, spec: Spec, table: pd.DataFrame) -> None:
        self.spec, self.table = (
            spec,
            table.sort_values(spec.time_column) if spec.time_column else table,
        )
        self.parents = {
            name: [*spec.parents_of(name), *self._lagged(name)] for name in spec.named("outcome")
        }

    def _lagged(self, name: str) -> dict[str, tuple[str, int]]:
        lags = self.spec.variables[name].lags.items()
        return {f"{cause}@{k}": (cause, k) for cause, most in lags for k in range(1, most + 1)}

    def world(self, changes: dict[str, Any] | None = None, question: Question | None = None) -> Any:
        """The table after `changes`, with its lagged columns."""
        table = self.table.copy()
        for name, given in (changes or {}).items():
            change = given if isinstance(given, dict) else {"set": given}
            acted, values = self.rows((question or {}) | change), table[name]
            if "set" in change:
                table[name] = values.where(~acted, change["set"])
            else:
                moved = values * change.get("scale", 1) + change.get("shift", 0)
                table[name] = moved.where(acted, values)
        series = table.groupby(self.spec.entities or np.zeros(len(table)))
        for outcome in self.parents:
            for column, (cause, steps) in self._lagged(outcome).items():
                table[column] = series[cause].shift(steps).fillna(series[cause].transform("first"))
        return table

    def rows(self, scope: Question) -> Any:
        chosen = pd.Series(True, self.table.index)
        for name, value in scope.get("where", {}).items():
            chosen &= self.table[name] == value
        for end, moment in scope.get("window", {}).items():
            times = self.table[self.spec.time_column]
            times = times.str[: len(moment)] if isinstance(moment, str) else times
            chosen &= times >= moment if end == "start" else times <= moment
        return chosen

    def arms(self, question: Question) -> list[Any]:
        measured = self.rows(question)
        changes = question.get("versus"), question["intervention"]
        return [self.world(arm, question)[measured] for arm in changes]

    def roots_of(self, outcome: str) -> list[str]:
        found = nx.ancestors(nx.DiGraph(self.parents).reverse(), outcome)
        return sorted(found - set(self.parents))


def _aggregated(mean: Any, rows: int, question: Question) -> Any:
    return mean * rows if question["aggregate"] == "sum" else mean


class DoWhy:
    """Mechanisms are assigned automatically, and a counterfactual keeps each row's noise."""

    def __init__(self, setting: Setting) -> None:
        self.setting, graph = setting, nx.DiGraph(setting.parents).reverse()
        self.model = gcm.InvertibleStructuralCausalModel(graph)
        self.data = setting.world()[list(TopologicalSorter(setting.parents).static_order())]
        gcm.util.general.set_random_seed(0)
        gcm.auto.assign_causal_mechanisms(self.model, self.data)
        for name in setting.parents:
            # Its choice for whole numbers rounds, so that no change ever moves a binary outcome.
            chosen = self.model.causal_mechanism(name).prediction_model
            self.model.set_causal_mechanism(name, gcm.AdditiveNoiseModel(chosen))
        gcm.fit(self.model, self.data)

    def delta(self, question: Question, model: Any = None) -> float:
        model, setting, outcome = model or self.model, self.setting, question["outcome"]
        roots = [name for name in self.data if name not in setting.parents]
        noise = gcm._noise.compute_noise_from_data(model, self.data[setting.rows(question)])
        before, after = (
            gcm.counterfactual_samples(
                model, {}, noise_data=noise.assign(**{n: arm[n].to_numpy() for n in roots})
            )[outcome].mean()
            for arm in setting.arms(question)
        )
        return float(_aggregated(after - before, len(noise), question))

    def point(self, outcome: str, lever: str, shift: float) -> float:
        """The shortest way that the library has to a whole-table answer."""
        moved = gcm.counterfactual_samples(self.model, {lever: lambda x: x + shift}, self.data)
        return float(moved[outcome].mean() - self.data[outcome].mean())

    def interval(self, outcome: str, lever: str, shift: float) -> Any:
        """By the library's own bootstrap, with its default of 20 refits."""

        def moved(model: Any) -> Any:
            found = gcm.counterfactual_samples(model, {lever: lambda x: x + shift}, self.data)
            return np.array([found[outcome].mean() - self.data[outcome].mean()])

        return gcm.confidence_intervals(gcm.fit_and_compute(moved, self.model, self.data))[1]


class EconMl:
    """LinearDML for one lever, with boosted trees for both stages. Its effect varies with all
    other causes but the entity, which it only controls for."""

    def __init__(self, setting: Setting, outcome: str, lever: str) -> None:
        roots, data = setting.roots_of(outcome), setting.world()
        self.setting = setting
        self.treatments = [name for name in roots if name.split("@")[0] == lever]
        others = [name for name in roots if name not in self.treatments]
        self._levels = {
            name: pd.CategoricalDtype(sorted(data[name].unique()))
            for name in roots
            if not pd.api.types.is_numeric_dtype(data[name])
        }
        many = [name for name in others if name in self._levels and data[name].nunique() > 8]
        self.modifiers = [name for name in others if name not in many]
        self.model = LinearDML(model_y=_Trees(), model_t=_Trees(), random_state=0)
        controls = self.numbers(data, many) if many else None
        self.model.fit(
            data[outcome].to_numpy(float),
            self.numbers(data, self.treatments),
            X=self.numbers(data, self.modifiers),
            W=controls,
        )

    def numbers(self, table: Any, names: list[str]) -> Any:
        typed = table[names].astype({n: kind for n, kind in self._levels.items() if n in names})
        return pd.get_dummies(typed, drop_first=True).to_numpy(float)

    def delta(self, question: Question) -> tuple[float, list[float]]:
        before, after = self.setting.arms(question)
        found = self.model.ate_inference(
            self.numbers(before, self.modifiers),
            T0=self.numbers(before, self.treatments),
            T1=self.numbers(after, self.treatments),
        )
        figures = np.ravel([found.mean_point, *found.conf_int_mean()])
        delta, *interval = _aggregated(figures, len(before), question).tolist()
        return delta, interval


class _Trees(HistGradientBoostingRegressor):
    """Boosted trees for each column of the target."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> "_Trees":
        self.shape_ = y.shape[1:]
        columns = y.reshape(len(y), -1).T
        self.each_ = [HistGradientBoostingRegressor(random_state=0).fit(X, one) for one in columns]
        return self

    def predict(self, X: Any) -> Any:
        return np.column_stack([one.predict(X) for one in self.each_]).reshape(-1, *self.shape_)
