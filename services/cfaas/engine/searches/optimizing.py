"""The best settings of some levers, their exact answer, and how sure the gain is."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from cfaas.engine.searches.gain import judge_gain
from cfaas.engine.searches.objective import Objective
from cfaas.engine.searches.problem import SearchProblem
from cfaas.engine.searches.varying import answer, varied
from cfaas.engine.wording import amount
from cfaas.messages import template
from cfaas.schemas.answer import Finding
from cfaas.schemas.searches import Optimized, Status, Target
from cfaas_compute.arrays import Floats
from cfaas_compute.scm.counterfactual import Shifter, Stop
from cfaas_compute.searches.solver import Function, Solution, solve

CLOSE = 1e-5
"""A figure this near a target, as a share of how far the levers can move it, has reached it."""
_UNMET = {
    "infeasible": template(
        "No setting in the searched range meets every constraint. The nearest breaks {broken}."
    ),
    "not_converged": template(
        "The search stopped before any setting met every constraint. The nearest breaks {broken}."
    ),
}
_BEST = {
    "max": template("No allowed setting gives more."),
    "min": template("No allowed setting gives less."),
}


def optimize(problem: SearchProblem, steps: int, hurry: Stop, should_stop: Stop) -> Optimized:
    """Once `hurry` is true, it finishes with the best so far. The caller fills `interpreted`."""
    search, plan = _Search(problem, Objective(problem, should_stop), hurry), problem.plan
    solution = search.run(steps)
    reply = Optimized(
        interpreted={},
        status="infeasible" if solution.converged else "not_converged",
        detail="",
        settings=None,
        answer=None,
        gain=None,
        bounds=problem.bounds,
        steps=solution.steps,
    )
    if not solution.feasible:
        pairs = zip(search.objective.texts, solution.margins, strict=True)
        broken = ", ".join(dict.fromkeys(f"'{text}'" for text, room in pairs if room < 0))
        reply.detail = plan.say(_UNMET[reply.status], broken=broken)
        return reply
    point = search.tidied(solution.point)
    chosen = varied(plan, problem.intervention(point))
    exact = replace(chosen, question=chosen.question.model_copy(update={"method": "exact"}))
    finding = answer(exact, should_stop)
    reply.answer, reply.gain = judge_gain(problem, point, finding, should_stop)
    reply.settings = problem.settings(point)
    reply.status, reply.detail = search.outcome(solution, finding)
    reply.warnings = [w for w in reply.answer.warnings if w not in finding.warnings]
    return reply


@dataclass(frozen=True, eq=False)
class _Search:
    problem: SearchProblem
    objective: Objective
    hurry: Stop

    def run(self, steps: int) -> Solution:
        goal, objective, space = self.problem.goal, self.objective, self.problem.space
        if not isinstance(goal, Target):
            sign = 1 if goal == "min" else -1
            return self._solve(
                lambda _, found: [sign * found[:, 0], found[:, 1:]],
                lambda _, __, slopes: [sign * slopes[0], slopes[1:]],
                steps,
            )
        nearest = self._solve(
            lambda _, found: [self._miss(found) ** 2, found[:, 1:]],
            lambda point, shifter, slopes: [
                2 * self._miss_at(point, shifter) * slopes[0],
                slopes[1:],
            ],
            steps,
        )
        miss = abs(self._miss_at(nearest.point, objective.exact))
        if not (nearest.feasible and miss <= self._close):
            return nearest
        if steps - nearest.steps < nearest.steps // 2:
            return replace(nearest, converged=True)

        # Many settings may reach a target. The one that changes least is the one to give.
        band = miss + self._close / 100

        def change(points: Floats, found: Floats) -> list[Floats]:
            off = self._miss(found)
            return [space.distance(points), found[:, 1:], band - off, band + off]

        least = self._solve(
            change,
            lambda point, _, slopes: [
                space.distance_slopes(point),
                slopes[1:],
                -slopes[0],
                slopes[0],
            ],
            steps - nearest.steps,
            nearest.point,
        )
        point = least.point if least.feasible else nearest.point
        return Solution(point, nearest.margins, True, nearest.steps + least.steps)

    def _solve(
        self,
        posed: Callable[[Floats, Floats], list[Floats]],
        chained: Callable[[Floats, Shifter, Floats], list[Floats]],
        steps: int,
        known: Floats | None = None,
    ) -> Solution:
        """`posed` makes a loss and margins of the objective, and `chained` their derivatives."""
        objective = self.objective

        def function(shifter: Shifter) -> Function:
            return Function(
                lambda points: np.column_stack(posed(points, objective.values(points, shifter))),
                lambda point: np.vstack(
                    chained(point, shifter, objective.jacobian(point, shifter))
                ),
            )

        rough, exact = function(objective.rough), function(objective.exact)
        return solve(rough, exact, self.problem.space, steps, self.hurry, known)

    def _miss_at(self, point: Floats, shifter: Shifter) -> float:
        return float(self._miss(self.objective.values(point[None], shifter))[0])

    def _miss(self, found: Floats) -> Floats:
        assert isinstance(self.problem.goal, Target)
        return found[:, 0] + (self.objective.recorded - self.problem.goal.target)

    @property
    def _close(self) -> float:
        return CLOSE * self.objective.spread + 1e-12 * abs(self.objective.recorded)

    def tidied(self, point: Floats) -> Floats:
        """With as few decimals as keep the constraints and the figure."""
        space, rounded = self.problem.space, np.tile(point, (8, 1))
        for lever, width in zip(np.flatnonzero(space.free), space.width, strict=True):
            first = 2 - int(np.floor(np.log10(width)))
            rounded[:-1, lever] = [round(point[lever].item(), first + more) for more in range(7)]
        rounded = np.clip(rounded, space.low, space.high)
        found = self.objective.values(rounded, self.objective.exact)
        kept = (found[:, 1:] >= 0).all(axis=1)
        kept &= np.abs(found[:, 0] - found[-1, 0]) <= self._close / 10
        return np.asarray(rounded[kept.argmax()]) if kept.any() else point

    def outcome(self, solution: Solution, finding: Finding) -> tuple[Status, str]:
        goal, plan = self.problem.goal, self.problem.plan
        if not solution.converged:
            return "not_converged", plan.say(
                "The search stopped before it settled. These settings are the best that it had"
                " found."
            )
        if not isinstance(goal, Target):
            return "optimal", plan.say(_BEST[goal])
        figure = finding.intervention or 0.0
        if abs(figure - goal.target) <= 2 * self._close:
            return "optimal", plan.say("These settings reach the target.")
        target, nearest = (amount(value, finding.unit) for value in (goal.target, figure))
        return "infeasible", plan.say(
            "No allowed setting reaches {target}. The nearest gives {nearest}.",
            target=target,
            nearest=nearest,
        )
