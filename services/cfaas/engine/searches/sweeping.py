"""A finding for each combination of a grid, as each would get on its own."""

import json
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby

from cfaas.engine.answer.estimate import answer_all
from cfaas.engine.answer.resolve import ResolvedQuestion, check_arm
from cfaas.engine.searches.grid import Grid
from cfaas.errors import InvalidInput
from cfaas.messages import say
from cfaas.schemas.answer import Finding
from cfaas_compute.effects.contrast import Contrast, scenarios_at_once
from cfaas_compute.scm.counterfactual import Stop


def sweep(grid: Grid, should_stop: Stop, places: range | None = None) -> list[Finding]:
    """Of the `places`, or of all. A combination that has no answer refuses the whole sweep."""
    plans = {}
    for place in places or range(grid.size):
        if should_stop():
            raise TimeoutError
        with _naming(grid, place):
            plans[place] = grid.question(place)
            check_arm(grid.plan.fitted, plans[place].arms[1])

    def structure(place: int) -> Hashable:
        plan = plans[place]
        return plan.arms[1].structure, plan.presummed, plan.contrast.has_stored_draws(plan.arms[1])

    findings: list[Finding] = []
    for _, alike in groupby(list(plans), structure):
        run, size = list(alike), scenarios_at_once()
        # They share their rows, their sample and their baseline.
        contrast = replace(plans[run[0]].contrast, scenarios=size)
        for start in range(0, len(run), size):
            some = {place: plans.pop(place) for place in run[start : start + size]}
            findings += _together(grid, some, contrast, should_stop)
    return findings


def _together(
    grid: Grid, plans: dict[int, ResolvedQuestion], contrast: Contrast, should_stop: Stop
) -> list[Finding]:
    try:
        return answer_all(list(plans.values()), contrast, should_stop)
    except InvalidInput:
        for place, plan in plans.items():
            with _naming(grid, place):
                answer_all([plan], contrast, should_stop)
        raise


@contextmanager
def _naming(grid: Grid, place: int) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        picked = zip(grid.interpreted.items(), grid.picks(place), strict=True)
        changes = json.dumps({lever: its[at] for (lever, its), at in picked}, ensure_ascii=False)
        detail = say(
            "Scenario {place} is {changes}. {detail}",
            place=place,
            changes=changes,
            detail=error.detail,
        )
        extra = error.extra | {"scenario": place}
        raise InvalidInput(detail, code=error.code, pointer="/grid", **extra) from None
