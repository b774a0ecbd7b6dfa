"""Which of two words counts as 1, what an empty cell stands for, and whose rows a name finds."""

import pytest

from cfaas.engine import matching_rows
from cfaas.engine.frame import read_frame
from cfaas.errors import InvalidInput
from cfaas.schemas.draft import DraftHints
from cfaas.schemas.spec import Spec
from cfaas.tables import append_rows, check_scale, draft_spec, read_table
from tests.support.file_forms import text


def stored(name, cells, variable, **fields):
    variables = {name: variable, "y": {"role": "outcome"}}
    spec = Spec.model_validate({"time": "t", "variables": variables} | fields)
    data = text([[step, cell, 1] for step, cell in enumerate(cells)], ["t", name, "y"])
    return spec, read_table(data, spec).table


def levels_of(name, cells, **variable):
    frame, _, values = read_frame(*stored(name, cells, variable))
    assert not frame.missing
    return [frame.level(name, code) for code in values[name]], frame.columns[name].levels


@pytest.mark.parametrize(
    ("name", "cells", "positive"),
    [
        ("churn", ["Churned", "Stayed"], None),
        ("status", ["Churned", "Stayed"], "churned"),
        ("invoice", ["paid", "unpaid"], None),
        ("day", ["Holiday", "No Holiday"], None),
        ("是否流失", ["流失", "留存"], None),
        ("answer", [1, 2], 1),
        ("stayed", ["no", "yes"], False),
    ],
)
def test_the_positive_level_counts_as_one(name, cells, positive):
    assert levels_of(name, cells, role="outcome", positive=positive)[1] == cells[::-1]


@pytest.mark.parametrize(("positive", "words"), [(None, "which counts as 1"), ("Left", "Give one")])
def test_words_that_settle_nothing_are_refused(positive, words):
    with pytest.raises(InvalidInput, match=words):
        stored("status", ["Churned", "Stayed"], {"role": "outcome", "positive": positive})


@pytest.mark.parametrize(
    ("name", "cells", "role", "blank", "filled"),
    [
        ("promo", ["flyer", "coupon", ""], "lever", "none", "none"),
        ("tv_spend", [*range(800, 830), ""], "lever", 0, 0),
        ("x", [3, 4, ""], "lever", "none", 0),
        ("offer", ["yes", "yes", ""], "lever", "none", "no"),
        ("holiday", ["Easter", "Easter", ""], "condition", "none", "none"),
        ("bought", [1, 1, ""], "outcome", 0, 0),
    ],
)
def test_an_empty_cell_that_may_mean_none_is_asked_about(name, cells, role, blank, filled):
    with pytest.raises(InvalidInput) as caught:
        stored(name, cells, {"role": role})
    assert caught.value.extra["setting"] == f"variables.{name}.blank"
    assert levels_of(name, cells, role=role, blank=blank)[0] == [*cells[:-1], filled]
    assert name in read_frame(*stored(name, cells, {"role": role, "blank": "unknown"}))[0].missing


@pytest.mark.parametrize(
    ("name", "cells"), [("price", [3, 4, ""]), ("spend", [0, 4, ""]), ("promo", ["none", "tv", ""])]
)
def test_an_empty_cell_that_cannot_mean_none_is_missing(name, cells):
    assert stored(name, cells, {"role": "lever"})[1][name].null_count() == 1


@pytest.mark.parametrize("odd", ["^{}$", "^.*{}$"])
def test_names_that_look_like_patterns_get_as_far_as_a_fit(odd):
    names = [odd.format(name) for name in ("date", "store", "promo", "price", "churn", "note")]
    rows = [
        [f"2024-03-{1 + n // 2:02}", "AB"[n % 2], n % 3, n + 0.5, "NY"[n % 2], "x"]
        for n in range(20)
    ]
    data = text(rows, names)
    spec = draft_spec(data, hints=DraftHints(outcome=names[4])).spec
    assert (spec.time, spec.entity) == tuple(names[:2])
    old = read_table(data, spec).table
    del spec.variables[names[5]]
    table = append_rows(old, read_table(data, spec, like=old.schema).table, spec)
    check_scale(old, table, spec)
    assert read_frame(spec, table)[0].columns[names[1]].levels == ["A", "B"]
    assert matching_rows(spec, table, {names[1]: "a", names[0]: "2024-03-02"}).sum() == 1


def test_a_code_for_a_lost_value_never_becomes_the_blank():
    with pytest.raises(InvalidInput, match="Row 3"):
        stored("spend", [5, -999, ""], {"role": "lever", "blank": 0}, read={"missing": ["-999"]})


@pytest.mark.parametrize(
    ("cells", "erased", "private", "matched"),
    [
        (["Ann@x.org", "Ann@x.org", "ann@x.org", "bo@x.org"], "ann@x.org", False, 3),
        (["Ann@x.org", "Ann@x.org", "bo@x.org"], "ann@x.org", True, 2),
        (["Ann Lee", "Ann Lee", "ann  lee.", "Bo"], "ann  lee.", False, 3),
        (["Ann", "Annie", "Bo"], "Annie", False, 2),
        (["001aB", "001Ab", "001Ab"], "001aB", False, 1),
        (["001Ab", "x"], "001aB", False, 0),
        (["Ann", "Bo"], "ann", True, 0),
    ],
)
def test_erasure_finds_every_spelling_that_was_merged(cells, erased, private, matched):
    variable = {"role": "label", "levels": {"Ann": ["Annie"]}}
    privacy = {"subject": "who"} if private else None
    spec, table = stored("who", cells, variable, entity="who", privacy=privacy)
    assert matching_rows(spec, table, {"who": erased}).sum() == matched
