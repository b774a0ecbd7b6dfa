"""The best settings of some levers, their exact answer, and how sure the gain is."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cfaas.engine.searches.budgeting import Budgeting
from cfaas.engine.searches.gain import Rivals, judge_gain
from cfaas.engine.searches.objective import Objective
from cfaas.engine.searches.problem import SearchProblem
from cfaas.engine.searches.remarks import add_remarks
from cfaas.engine.searches.screening import screened
from cfaas.engine.searches.simulating import SimulatedParts
from cfaas.engine.searches.varying import exact_answer, require_shown, varied
from cfaas.engine.wording import amount
from cfaas.messages import template
from cfaas.schemas.answer import Finding
from cfaas.schemas.searches import Optimized, Status, Target
from cfaas_compute.arrays import Floats
from cfaas_compute.scm.counterfactual import Shifter, Stop
from cfaas_compute.searches.rounding import on_steps, tidied
from cfaas_compute.searches.solver import Function, Solution, refine, solve

FEWEST_STEPS = 80
"""An optimization that cannot pay for these does not fit."""
CLOSE = 1e-5
"""A figure this near a target, as a share of how far the levers can move it, has reached it."""
CLOSE_IN_STEPS = 1e-3
"""The same, where settings are whole steps, or the figure is simulated."""
UNMET = {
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
STOPPED = template(
    "The search stopped before it settled. These settings are the best that it had found."
)


def best_sentence(problem: SearchProblem) -> str:
    return problem.plan.say(_BEST[str(problem.goal)])


def optimize(whole: SearchProblem, steps: int, hurry: Stop, should_stop: Stop) -> Optimized:
    """Once `hurry` is true, it finishes with the best so far. The caller fills `interpreted`."""
    problem = screened(whole)
    objective = Objective(problem, should_stop, SimulatedParts(problem, should_stop))
    search, plan = _Search(problem, objective, hurry), problem.plan
    budgeting = Budgeting(problem, search.objective, should_stop) if problem.is_of_totals else None
    solution = search.rounded(search.run(steps, budgeting), steps)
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
        pairs = zip([*search.objective.texts, "budget"], solution.margins, strict=False)
        broken = ", ".join(dict.fromkeys(f"'{text}'" for text, room in pairs if room < 0))
        reply.detail = plan.say(UNMET[reply.status], broken=broken)
        return reply
    point = solution.point
    chosen = varied(plan, problem.intervention(point))
    coded = np.array([lever.coded(its) for lever, its in zip(problem.levers, point, strict=True)])
    for lever, setting in zip(problem.levers, coded, strict=True):
        require_shown(plan.fitted, lever.name, setting)
    finding, rivals = exact_answer(chosen, should_stop), Rivals.of(whole, coded)
    reply.answer, reply.gain = judge_gain(problem, chosen, rivals, finding, should_stop)
    reply.settings, reply.intervention = problem.settings(point), chosen.interpreted["intervention"]
    if budgeting:
        reply.channels = budgeting.channels(point, chosen)
        reply.curve = [] if isinstance(problem.goal, Target) else budgeting.curve(point)
    reply.status, reply.detail = search.outcome(solution, finding)
    reply.warnings = [w for w in reply.answer.warnings if w not in finding.warnings]
    add_remarks(reply, problem, has_groups=False)
    return reply


@dataclass(frozen=True, eq=False)
class _Search:
    problem: SearchProblem
    objective: Objective
    hurry: Stop

    def run(self, steps: int, budgeting: Budgeting | None = None) -> Solution:
        goal, objective, space = self.problem.goal, self.objective, self.problem.space
        if not isinstance(goal, Target):
            sign = 1 if goal == "min" else -1
            rough, exact = self._functions(
                lambda _, found: [sign * found[:, 0], found[:, 1:]],
                lambda _, __, slopes: [sign * slopes[0], slopes[1:]],
            )
            # Shares of a budget have a good start, which spares the survey of many channels.
            spent = 0
            if budgeting and budgeting.steps < steps // 2:
                near = refine(
                    exact, space, budgeting.start, steps // 2 - budgeting.steps, self.hurry
                )
                if near.feasible and near.converged:
                    return replace(near, steps=near.steps + budgeting.steps)
                spent = near.steps + budgeting.steps
            found = solve(rough, exact, space, steps - spent, self.hurry)
            return replace(found, steps=found.steps + spent)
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
        return solve(*self._functions(posed, chained), self.problem.space, steps, self.hurry, known)

    def _functions(
        self,
        posed: Callable[[Floats, Floats], list[Floats]],
        chained: Callable[[Floats, Shifter, Floats], list[Floats]],
    ) -> tuple[Function, Function]:
        """Rough and exact. `posed` makes a loss and margins, and `chained` their derivatives."""
        objective = self.objective

        def function(shifter: Shifter) -> Function:
            return Function(
                lambda points: np.column_stack(posed(points, objective.values(points, shifter))),
                lambda point: np.vstack(
                    chained(point, shifter, objective.jacobian(point, shifter))
                ),
            )

        return function(objective.rough), function(objective.exact)

    def _miss_at(self, point: Floats, shifter: Shifter) -> float:
        return float(self._miss(self.objective.values(point[None], shifter))[0])

    def _miss(self, found: Floats) -> Floats:
        assert isinstance(self.problem.goal, Target)
        return found[:, 0] + (self.objective.recorded - self.problem.goal.target)

    @property
    def _close(self) -> float:
        share = CLOSE_IN_STEPS if self.objective.simulated.has_figure else CLOSE
        return share * self.objective.spread + 1e-12 * abs(self.objective.recorded)

    @cached_property
    def _steps(self) -> Floats:
        return np.array([lever.step for lever in self.problem.levers])

    def rounded(self, solution: Solution, steps: int) -> Solution:
        """In whole steps where levers have them. The other numbers are then searched again."""
        problem, point = self.problem, solution.point
        if solution.feasible and (stepped := self._steps > 0).any():
            point = on_steps(self._figures, problem.space, self._steps, point)
            problem = problem.fixing(stepped, point)
            if problem.space.free.any() and (point != solution.point).any():
                rest = _Search(problem, replace(self.objective, problem=problem), self.hurry)
                again = rest.run(max(steps - solution.steps, FEWEST_STEPS))
                point, solution = (
                    again.point,
                    replace(again, steps=min(solution.steps + again.steps, steps)),
                )
        if solution.feasible:
            point = tidied(self._figures, problem.space, point, self._close / 10)
            return replace(solution, point=point, margins=self._figures(point[None])[0, 1:])
        return solution

    def _figures(self, points: Floats) -> Floats:
        found, goal = self.objective.values(points, self.objective.exact), self.problem.goal
        if isinstance(goal, Target):
            return np.column_stack([np.abs(self._miss(found)), found[:, 1:]])
        return np.column_stack([found[:, 0] * (1 if goal == "min" else -1), found[:, 1:]])

    def outcome(self, solution: Solution, finding: Finding) -> tuple[Status, str]:
        goal, plan = self.problem.goal, self.problem.plan
        if not solution.converged:
            return "not_converged", plan.say(STOPPED)
        if not isinstance(goal, Target):
            return "optimal", best_sentence(self.problem)
        figure = finding.intervention or 0.0
        near = max(2 * self._close, CLOSE_IN_STEPS * self.objective.spread * self._steps.any())
        if abs(figure - goal.target) <= near:
            return "optimal", plan.say("These settings reach the target.")
        target, nearest = (amount(value, finding.unit) for value in (goal.target, figure))
        return "infeasible", plan.say(
            "No allowed setting reaches {target}. The nearest gives {nearest}.",
            target=target,
            nearest=nearest,
        )
