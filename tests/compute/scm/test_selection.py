"""Filters, groups and formulas give the same on the device as by plain NumPy."""

import numpy as np
import pytest

from cfaas_compute.device import fetch
from cfaas_compute.effects.grouping import Grouping, GroupKey, TooManyGroups, sum_rows
from cfaas_compute.scm.factual import Factual
from cfaas_compute.scm.formula import evaluate, parse
from cfaas_compute.scm.interpreter import interpret
from cfaas_compute.scm.model import CausalModel, Domain
from cfaas_compute.scm.panel import Panel
from cfaas_compute.scm.resident import DeviceTable
from cfaas_compute.scm.selection import Filter, Selection, just_above

ROWS = 12_000
RNG = np.random.default_rng(0)
VALUES = {
    "id": RNG.permutation(ROWS) + 2.0**52,
    "x": RNG.normal(size=ROWS).round(1),
    "kind": RNG.integers(300, size=ROWS) * 1.0,
}
EMPTY = Filter("empty", RNG.random(ROWS) < 0.1, np.array([1.0, 2.0]))
SPAN = slice(100, 11_000)


@pytest.fixture(scope="module")
def batch():
    model = CausalModel(dict.fromkeys(VALUES, Domain()), {})
    factual = Factual(model, Panel(np.zeros(ROWS, int), np.zeros(ROWS, int), 1), VALUES, {}, {})
    return DeviceTable(factual, extra={EMPTY.key: EMPTY.values}).batch(SPAN)


@pytest.mark.parametrize(
    ("name", "listed"),
    [("x", []), ("x", [0.0]), ("x", [-0.1, 0.0, 0.1, 7]), ("id", VALUES["id"][:9000])],
)
def test_a_list_of_any_length_selects_exactly_its_values(batch, name, listed):
    among = Filter.among(name, VALUES[name], np.array(listed, float))
    for one, invert in ((among, False), (among.negated(), True)):
        positive = Filter("x", VALUES["x"], np.array([just_above(-1.0), np.inf]))
        selection = Selection(SPAN, (one, positive))
        passed = np.isin(VALUES[name], listed, invert=invert) & (VALUES["x"] > -1)
        expected = SPAN.start + np.flatnonzero(passed[SPAN])
        np.testing.assert_array_equal(selection.indices, expected)
        np.testing.assert_array_equal(np.flatnonzero(fetch(selection.on(batch))), expected)


def test_groups_of_numbers_and_levels_that_could_be_too_many_are_those_that_occur(batch):
    rows = Selection(SPAN)
    keys = [GroupKey("kind", VALUES["kind"], 300), GroupKey("x", VALUES["x"], missing=EMPTY)]
    grouping = Grouping.of(keys, rows)
    expected = {}
    for kind, x, empty in zip(
        VALUES["kind"][SPAN], VALUES["x"][SPAN], EMPTY.values[SPAN], strict=True
    ):
        key = kind, None if empty else x
        expected[key] = expected.get(key, 0) + 1

    counts = sum_rows(batch, "x", None, rows.on(batch), grouping)[:, -1]
    assert {tuple(grouping.labels(code)): count for code, count in enumerate(counts)} == expected
    np.testing.assert_array_equal(np.bincount(grouping.codes(rows.indices)), counts)
    with pytest.raises(TooManyGroups):
        Grouping.of([GroupKey("id", VALUES["id"])], rows)


@pytest.mark.parametrize(
    "text",
    [
        "if(x > 0 and not kind == 3, log(x) / kind, -abs(x) ** 2)",
        "min(x, 0.5, kind) + max(x, 0) * round(kind / 7) - round(x / 3, 2)",
        "(floor(x) <= ceil(x / 2) or x != 0) + exp(x) % 2 + (x >= 1) - (x < 0)",
    ],
)
def test_the_interpreter_agrees_with_numpy(batch, text):
    found = interpret(batch, parse(text), batch.recorded, Selection(SPAN).on(batch))
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(
            fetch(found.value)[0, :ROWS], evaluate(parse(text), VALUES, np), atol=1e-12
        )
