"""What must hold for every question, and what must change no answer."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.asking import ask, fit
from benchmarks.questions import draw_question
from tests.support.models import STORES, media, stores, stores_table

quick = settings(max_examples=15, deadline=None, derandomize=True, database=None)
seeds, methods = st.integers(0, 10**6), st.sampled_from(["jacobian", "exact"])
worlds = st.sampled_from([(stores, "profit"), (stores, "units"), (media, "sales")])
QUESTION = {"outcome": "profit", "intervention": {"price": {"scale": 1.1}, "display": "shelf"}}


def drawn(world, seed):
    fitted = world[0]()
    return fitted, draw_question(fitted, np.random.default_rng(seed)) | {"outcome": world[1]}


@quick
@given(worlds, seeds, methods, st.sampled_from([{"shift": 0}, {"scale": 1}]))
def test_no_change_gives_exactly_zero(world, seed, method, nothing):
    fitted, question = drawn(world, seed)
    same = ask(fitted, **question, versus=question["intervention"], method=method)
    question["intervention"] = {"price" if world[0] is stores else "spend": nothing}
    for found in (ask(fitted, **question, method=method), same):
        assert (found.delta, found.interval, found.verdict) == (0, (0, 0), "no_effect")
        assert found.intervention == found.baseline


@quick
@given(worlds, seeds, methods, st.sampled_from([None, "1mo"]))
def test_groups_add_up(world, seed, method, every):
    fitted, question = drawn(world, seed)
    found = ask(fitted, **question, method=method, group_by=fitted.spec.entities, every=every)
    for figure in ("baseline", "delta", "rows"):
        parts = sum(getattr(group, figure) for group in found.groups)
        assert parts == pytest.approx(getattr(found, figure), abs=1e-6)


@quick
@given(seeds, methods, st.floats(12, 18))
def test_changes_on_disjoint_rows_add_up(seed, method, border):
    fitted, question = drawn((stores, "profit"), seed)
    question.pop("window", None)

    def answer(**scope):
        changes = {name: change | scope for name, change in question["intervention"].items()}
        return ask(fitted, outcome="profit", intervention=changes, method=method)

    whole, parts = answer(), [answer(where={"temp": {side: border}}) for side in ("lt", "gte")]
    size = sum(abs(part.delta) for part in parts)
    admitted = whole.approximation_error + max(part.approximation_error for part in parts)
    assert sum(part.delta for part in parts) == pytest.approx(
        whole.delta, abs=(1e-4 + admitted) * size
    )


@quick
@given(worlds, seeds)
def test_the_interpreted_question_gives_the_same_figures(world, seed):
    fitted, question = drawn(world, seed)
    found = ask(fitted, **question)
    assert ask(fitted, **found.interpreted) == found


def test_the_order_of_rows_columns_and_variables_changes_nothing():
    table = stores_table().sample(fraction=1, shuffle=True, seed=0)
    variables = dict(reversed(STORES["variables"].items()))
    variables["units"] = variables["units"] | {"parents": variables["units"]["parents"][::-1]}
    shuffled = fit(STORES | {"variables": variables}, table.select(table.columns[::-1]))
    found, usual = ask(shuffled, **QUESTION), ask(stores(), **QUESTION)
    assert (found.delta, *found.interval) == pytest.approx((usual.delta, *usual.interval), rel=1e-9)


def test_other_units_give_the_same_answer():
    table = stores_table().with_columns(
        pl.col("price", "cost") * 100, pl.col("units") / 1000, pl.col("temp") * 1.8
    )
    cents = {"price": {"role": "lever", "min": 100, "max": 900}}
    rescaled = fit(STORES | {"variables": STORES["variables"] | cents}, table)
    usual = ask(stores(), **QUESTION).delta
    assert ask(rescaled, **QUESTION).delta * 10 == pytest.approx(usual, rel=0.01)
