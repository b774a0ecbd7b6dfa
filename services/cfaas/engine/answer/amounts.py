"""Says whether a change to an amount is in total or for each row, since the two are far apart."""

from collections.abc import Iterator

from cfaas.engine.answer.resolve import ResolvedQuestion
from cfaas.engine.wording import amount

MOST_NAMED = 3
"""A plan for more channels is summed up in one sentence."""


def amount_sentences(plan: ResolvedQuestion) -> Iterator[str]:
    changes, spec = plan.question.intervention or {}, plan.fitted.spec
    pairs = [
        pair
        for name, listed in changes.items()
        for pair in zip(listed, (a for a in plan.arms[1].stages[-1] if a.name == name), strict=True)
    ]
    totals = [action for change, action in pairs if change.is_total]
    if len(totals) > MOST_NAMED:
        yield plan.say("The amounts are totals over the rows acted on.")
    for change, action in pairs:
        name, unit = action.name, spec.variables[action.name].unit
        if change.is_total and len(totals) <= MOST_NAMED:
            words = {"name": name, "rows": f"{action.on.count:,}"}
            if change.set_total is not None:
                total = amount(change.set_total, unit)
                yield plan.say(
                    "{name} is {total} in total, over {rows} rows.", total=total, **words
                )
            else:
                total = amount(change.shift_total or 0, unit, "+")
                yield plan.say(
                    "{name} changes by {total} in total, over {rows} rows.", total=total, **words
                )
        elif not change.is_total and name in spec.amounts and action.kind in ("set", "shift"):
            sign, each = "+" * (action.kind == "shift"), action.line[1]
            if each:
                rows = f"{action.on.count:,}"
                yield plan.say(
                    "The {each} of {name} is for each of {rows} rows, or {total} in total.",
                    each=amount(each, unit, sign),
                    name=name,
                    rows=rows,
                    total=amount(each * action.on.count, unit, sign),
                )
