"""The spec's `experiments`: each is asked of the model, which is then moved towards its result."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cfaas.engine.answer.aggregation import Estimates
from cfaas.engine.answer.resolve import ResolvedQuestion, resolve
from cfaas.engine.fit.checks import Check, check_of
from cfaas.engine.fit.learner import Learner
from cfaas.engine.fitted import Fitted
from cfaas.engine.hidden import owner, part_of
from cfaas.engine.wording import number
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas.schemas.knowledge import Experiment
from cfaas.schemas.question import Question
from cfaas_compute.arrays import DRAWS, Floats, evenly
from cfaas_compute.effects.estimate import EffectEstimator
from cfaas_compute.fit.calibration import (
    CONTRADICTION,
    Update,
    plain_features,
    scatter_for,
    update_for,
    updated,
    within_range,
)
from cfaas_compute.scm.model import CausalModel, DistributedLag, Mechanism

PROBED_ROWS = 2000

Trials = dict[int, Experiment]
"""By their places in the spec."""


class Direction(NamedTuple):
    """One plain coefficient, along which the table may be biased."""

    mechanism: str
    features: Floats
    is_main: bool


def weigh_trials(learner: Learner) -> list[Check]:
    """Trials of the same levers on the same outcome are weighed together."""
    groups: dict[object, Trials] = defaultdict(dict)
    for at, trial in enumerate(learner.frame.spec.experiments):
        groups[trial.outcome, frozenset(trial.levers)][at] = trial
    return [check for trials in groups.values() for check in _Weighing(learner, trials).run()]


@dataclass(frozen=True, eq=False)
class _Weighing:
    learner: Learner
    trials: Trials

    def run(self) -> list[Check]:
        results = np.array([trial.delta for trial in self.trials.values()])
        errors = np.array([np.ptp(trial.interval) / 3.92 for trial in self.trials.values()])
        before = self._answers({})
        gaps, directions = results - before.delta, self._directions()
        pulls = self._pulls(directions)
        is_main = np.array([one.is_main for one in directions])
        shares = np.linalg.svd(pulls * is_main / errors[:, None], full_matrices=False)[2][0]
        bias, scatter = (
            _summed(directions, shares),
            scatter_for(gaps, errors, before.deviations, pulls),
        )
        parts = pulls @ shares, self._drawn(bias), pulls @ scatter
        update = update_for(gaps, errors, before.deviations, *parts)
        for name, drawn in _summed(directions, scatter).items():
            mechanism = self.learner.factual.model.mechanisms[name]
            draws = mechanism.draws._replace(
                single=mechanism.draws.single + np.pad(drawn.T, ((1, 0), (0, 0)))
            )
            self.learner.revise(name, replace(mechanism, draws=draws))
        self._move(bias, update.mean, update.mixing)
        # A link bends, so a long move misses its mark. Newton's steps then reach it.
        main = [one for one in directions if one.is_main]
        for _ in range(2):
            misses = (before.delta + update.moves - self._answers({}).delta) / errors
            step = np.linalg.lstsq(self._pulls(main) / errors[:, None], misses, rcond=0.05)[0]
            self._move(_summed(main, step), np.eye(DRAWS + 1)[-1], np.eye(DRAWS + 1, DRAWS))
        for name in bias:
            for lever in next(iter(self.trials.values())).levers:
                self.learner.collinear_inputs[name].pop(lever, None)
                self.learner.learned[name].strengths.pop(lever, None)
        after = self._answers({}).delta
        figures = zip(self.trials.items(), before.delta.tolist(), after.tolist(), strict=True)
        return [self._check(*pair, table, now, update) for pair, table, now in figures]

    def _directions(self) -> list[Direction]:
        model, levers = self.learner.factual.model, next(iter(self.trials.values())).levers
        return [
            Direction(
                name,
                np.eye(1, draws.single.shape[1], feature)[0],
                not place or feature >= draws.basis.first_level,
            )
            for name, mechanism in model.mechanisms.items()
            for draws in [mechanism.draws]
            for at, source in enumerate(mechanism.inputs)
            if _carries(model, source, levers)
            for place, feature in enumerate(plain_features(mechanism, at))
        ]

    def _pulls(self, directions: list[Direction]) -> Floats:
        """[trial, direction]: how far each moves the answers."""
        each = [{one.mechanism: one.features} for one in directions]
        parts = (each[at : at + DRAWS] for at in range(0, len(each), DRAWS))
        found = [self._answers(self._along(part)).deviations[:, : len(part)] for part in parts]
        pulls = np.hstack([np.zeros((len(self.trials), 0)), *found])
        if not pulls.any(axis=1).all():
            detail = say(
                "Its change moves nothing that the model learns on those rows. If they were"
                " recorded under the trial, give the other arm as 'versus'."
            )
            raise self._refusal([*self.trials][int(pulls.any(axis=1).argmin())], detail)
        return pulls

    def _drawn(self, bias: dict[str, Floats]) -> Floats:
        """[draw]: each as a multiple of the bias, by least squares over the recorded rows."""
        factual, levers = self.learner.factual, next(iter(self.trials.values())).levers
        rows, each = evenly(factual.rows, PROBED_ROWS), []
        for name, features in bias.items():
            mechanism = factual.model.mechanisms[name]
            inputs = np.array([factual.values[source][rows] for source in mechanism.inputs])
            moved = np.array([_carries(factual.model, its, levers) for its in mechanism.inputs])
            each.append(within_range(mechanism, features, inputs, moved))
        swings = np.vstack(each)
        return np.asarray(np.linalg.lstsq(swings[:, :1], swings[:, 1:])[0][0])

    def _along(self, directions: list[dict[str, Floats]]) -> dict[str, Mechanism]:
        """The mechanisms, with these in the place of their draws."""
        found, none = {}, np.zeros((DRAWS + 1, DRAWS))
        for name, mechanism in self.learner.factual.model.mechanisms.items():
            single = mechanism.draws.single
            still = updated(mechanism, 0 * single[0], none[:, 0], none)
            for at, direction in enumerate(directions):
                still.draws.single[1 + at] = direction.get(name, 0)
            found[name] = replace(still, response=mechanism.response)
        return found

    def _move(self, bias: dict[str, Floats], mean: Floats, mixing: Floats) -> None:
        for name, mechanism in self.learner.factual.model.mechanisms.items():
            own = bias.get(name, 0 * mechanism.draws.single[0])
            self.learner.revise(name, updated(mechanism, own, mean, mixing))

    def _answers(self, mechanisms: Mapping[str, Mechanism]) -> Estimates:
        """The model's own, for each trial. The spec's limits on questions do not bind a trial."""
        frame, factual = self.learner.frame, self.learner.factual
        model = CausalModel(factual.model.domains, {**factual.model.nodes, **mechanisms})
        spec = frame.spec.model_copy(update={"constraints": [], "privacy": None})
        draft = Fitted.bare(replace(frame, spec=spec), replace(factual, model=model))
        each = []
        for at, trial in self.trials.items():
            plan = self._plan(draft, at, trial)
            (found,) = EffectEstimator(plan.contrast, [plan.arms[1]]).measure("exact")
            each.append(plan.aggregation.estimates(found.totals))
        parts = ("baseline", "delta", "deviations")
        return Estimates(*(np.concatenate([getattr(its, part) for its in each]) for part in parts))

    def _plan(self, draft: Fitted, at: int, trial: Experiment) -> ResolvedQuestion:
        asked = {name: part for name, part in trial if name in Question.model_fields}
        try:
            plan = resolve(draft, Question(business_context="trial", **asked))
        except InvalidInput as refusal:
            raise self._refusal(at, refusal.detail) from None
        if plan.follows_lives or (plan.is_simulated and plan.outcome not in draft.frame.caps):
            detail = say(
                "Its answer would be simulated. Give its result for a learned outcome's mean."
            )
            raise self._refusal(at, detail)
        return plan

    def _refusal(self, at: int, detail: str) -> InvalidInput:
        said = say("Experiment {number} cannot be used. {detail}", number=at + 1, detail=detail)
        return InvalidInput(said, code="invalid_experiment", pointer=f"/experiments/{at}")

    def _check(self, at: int, trial: Experiment, table: float, now: float, update: Update) -> Check:
        figures = {"trial": trial.delta, "table": table, "value": now}
        words = {name: number(figure, "+") for name, figure in figures.items()}
        detail = say(
            "Experiment {number} found {trial}, and the table alone {table}. They agree, and"
            " together give {value}.",
            number=at + 1,
            **words,
        )
        if update.gap_if_unbent > CONTRADICTION:
            detail = say(
                "Experiment {number} found {trial}, and the table alone {table}. The table hardly"
                " covers that change, so the gap may be its bias or a bend in the curve. Intervals"
                " allow for both. A trial of a smaller change would settle it.",
                number=at + 1,
                **words,
            )
        if update.gap > CONTRADICTION:
            detail = say(
                "Experiment {number} found {trial}, and the table alone {table}. That is beyond"
                " chance, so the trial wins, and the model now gives {value}.",
                number=at + 1,
                **words,
            )
        differs = max(update.gap, update.gap_if_unbent) > CONTRADICTION
        status, outcome = "amber" if differs else "green", trial.outcome
        return check_of("experiment", status, detail, outcome=outcome, experiment=at, **figures)


def _summed(directions: list[Direction], amounts: Floats) -> dict[str, Floats]:
    """For each mechanism [feature, …], from `amounts` [direction, …]."""
    found: dict[str, Floats] = {}
    for (name, features, _), amount in zip(directions, amounts, strict=True):
        found[name] = found.get(name, 0) + np.multiply.outer(features, amount)
    return found


def _carries(model: CausalModel, source: str, levers: set[str]) -> bool:
    """Whether an input is one of the levers, or a lag of one. A decay's derivative is not."""
    node = model.nodes.get(source)
    if isinstance(node, DistributedLag):
        return node.weights.min() >= 0 and _carries(model, node.source, levers)
    return not part_of(source) and owner(source) in levers
