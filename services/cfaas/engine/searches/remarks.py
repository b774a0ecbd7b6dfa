"""What a reader of an optimum could otherwise take amiss."""

from cfaas.engine.searches.problem import SearchProblem
from cfaas.engine.wording import amount
from cfaas.messages import SENTENCES, say, translate
from cfaas.schemas.answer import Caution
from cfaas.schemas.searches import Optimized, Target

ROUNDING = 1e-9


def add_remarks(reply: Optimized, problem: SearchProblem, *, has_groups: bool) -> None:
    plan, answer = problem.plan, reply.answer
    if plan.question.group_by and not has_groups:
        detail = plan.say(
            "All the groups share these settings, and 'group_by' only breaks down their answer. For"
            " settings of their own, use 'per'."
        )
        reply.warnings.append(Caution(code="shared_settings", detail=detail))
    if answer is None or answer.delta is None or isinstance(problem.goal, Target):
        return
    gain = answer.delta + (answer.afterwards.delta if answer.afterwards else 0)
    if gain * (1 if problem.goal == "max" else -1) < -ROUNDING * abs(answer.baseline or 0):
        said = [
            say(
                "Yet the baseline, which is not among the settings searched, does better by {gap}.",
                gap=amount(abs(gain), answer.unit),
            )
        ]
        if any(lever.vary == "set" and not lever.has_levels for lever in problem.levers):
            said.append(
                say("To keep its differences within each group, use 'vary: scale'.")
                if has_groups
                else say("To keep its differences between rows, use 'per' or 'vary: scale'.")
            )
        detail = translate(SENTENCES.join(said), plan.language)
        reply.detail = translate(SENTENCES, plan.language).join([reply.detail, detail])
        reply.warnings.append(Caution(code="worse_than_baseline", detail=detail))
