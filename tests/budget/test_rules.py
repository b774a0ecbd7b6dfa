import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cfaas_budget import Deadline, Plan, Quote, Work, affordable_dimensions, quote


@pytest.mark.parametrize(
    ("work", "expected"),
    [
        (Work(dimensions=0, rows=10), Quote(20, True)),
        (Work(dimensions=1, rows=999_999), Quote(20, True)),
        (Work(dimensions=1, rows=1_000_000), Quote(21, True)),
        (Work(dimensions=5, rows=10), Quote(100, True)),
        (Work(dimensions=5, rows=1_000_000), Quote(101, False)),
        (Work(dimensions=6, rows=10), Quote(120, False)),
        (Work(dimensions=2, rows=5_000, scenarios=1_000), Quote(45, True)),
        (Work(dimensions=1, rows=1, scenarios=1_001), Quote(20, False)),
        (Work(dimensions=3, rows=1_000, scenarios=10**9), Quote(1_000_060, False)),
    ],
)
def test_prices_under_the_default_plan(work, expected):
    assert quote(work, Plan()) == expected


@given(st.integers(1, 50), st.integers(0, 300), st.integers(0, 60))
def test_affordable_dimensions_is_the_most_that_fit(wanted, ceiling, each):
    plan = Plan(question_credits=ceiling, dimension_credits=each)
    fitting = [count for count in range(1, wanted + 1) if quote(Work(count, 1), plan).fits]
    assert affordable_dimensions(wanted, plan) == max(fitting, default=0)


def test_the_bucket_refills_to_its_size_and_ignores_a_clock_that_runs_back():
    plan = Plan(credits=100, refill_per_second=10)
    assert [plan.refilled(50, seconds) for seconds in (-5, 2, 60)] == [50, 70, 100]


def test_the_wait_for_credits():
    plan = Plan(credits=100, refill_per_second=10)
    assert [plan.seconds_until(5, cost) for cost in (5, 20, 101)] == [0, 1.5, None]
    assert Plan(refill_per_second=0).seconds_until(5, 20) is None


def test_a_new_plan_adds_full_room_and_spills_the_excess():
    earlier = Plan(credits=100)
    assert Plan(credits=150).carried_over(30, earlier) == 80
    assert Plan(credits=50).carried_over(30, earlier) == 30
    assert Plan(credits=10).carried_over(30, earlier) == 10


def test_deadlines():
    assert Deadline.after(-1).passed()
    assert Deadline.after(-1).remaining() == 0
    assert not Deadline.after(60).passed()


@pytest.mark.parametrize(("promised", "left_for_work"), [(0.05, 0.04), (0.2, 0.16), (30, 29.96)])
def test_work_stops_early_enough_to_reply(monkeypatch, promised, left_for_work):
    monkeypatch.setattr(time, "monotonic", lambda: 100.0)
    assert Deadline.for_reply_in(promised).remaining() == pytest.approx(left_for_work)
