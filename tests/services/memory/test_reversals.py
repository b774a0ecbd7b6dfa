import pytest

from cfaas.memory.footprints import Footprint
from cfaas.memory.reversals import Shift, reversals
from cfaas_compute.events.shapes import Shape


def shift(name, start, size, series=None, outcome=None, **options):
    return Shift(name, Footprint(Shape("shift", start), series, outcome), size, **options)


def pairs(*shifts):
    return [(ended.id, end.id) for ended, end in reversals(shifts)]


@pytest.mark.parametrize(
    ("size", "ends"), [(-5.9, False), (-6, True), (-20, True), (-20.1, False), (10, False)]
)
def test_a_step_ends_a_shift_if_it_takes_back_about_all_of_it(size, ends):
    assert pairs(shift("fall", 50, size), shift("rise", 10, 10)) == [("rise", "fall")] * ends


def test_a_step_ends_the_latest_open_shift_and_each_ends_once():
    rises = shift("first", 10, 10), shift("second", 20, 10)
    falls = shift("a", 30, -10), shift("b", 40, -10), shift("c", 50, -10)
    assert pairs(*rises, *falls) == [("second", "a"), ("first", "b")]


@pytest.mark.parametrize("size", [-1, -10, -40])
def test_a_recorded_end_stands_whatever_its_size_and_whatever_else_it_would_fit(size):
    rises = shift("first", 10, 10), shift("second", 20, 10)
    assert pairs(*rises, shift("fall", 30, size, recorded_end_of="first")) == [("first", "fall")]


def test_a_recorded_end_does_not_end_a_shift_that_was_moved_past_it():
    assert pairs(shift("rise", 40, 10), shift("fall", 30, -1, recorded_end_of="rise")) == []


@pytest.mark.parametrize("scope", [{"series": frozenset({1})}, {"outcome": "cost"}])
def test_a_step_elsewhere_ends_nothing(scope):
    here = {"series": frozenset({0}), "outcome": "sales"}
    assert pairs(shift("rise", 10, 10, **here), shift("fall", 50, -10, **here | scope)) == []


def test_a_step_may_be_barred_from_either_side_of_a_pair():
    assert pairs(shift("rise", 10, 10), shift("fall", 50, -10, may_end_another=False)) == []
    assert pairs(shift("rise", 10, 10, may_stay_open=False), shift("fall", 50, -10)) == []
