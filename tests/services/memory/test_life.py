"""Random sequences of everything that can happen to a memory. RUNS=50 tries more of them."""

import os
from datetime import UTC, datetime

from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from tests.support.bakery import SPEC, WEEKS, Bakery, frame, week

picks, weeks = st.integers(0, 100), st.integers(5, WEEKS + 6)


def is_eligible(anchor):
    believed = anchor["confirmed"] or anchor["pinned"] or anchor["confidence"] >= 0.6
    return anchor["state"] == "active" and not anchor["muted"] and anchor["weight"] and believed


class Life(RuleBasedStateMachine):
    def __init__(self, operator):
        super().__init__()
        spec = SPEC | {"memory": {"capacity": 2}}
        self.bakery = Bakery(operator.new_tenant(credits=10**9), spec)
        self.weeks, self.listings, self.erased = WEEKS, [], set()

    def pick(self, number):
        anchors = self.bakery.anchors() or [self.bakery.declare("first", 10)]
        return anchors[number % len(anchors)]

    @rule(start=weeks, shape=st.sampled_from(["spike", "shift", None]), typed=st.booleans())
    def declare(self, start, shape, typed):
        self.bakery.declare(f"event {start}", start, shape=shape, type="fair" if typed else None)

    @rule(number=picks, start=weeks)
    def correct(self, number, start):
        self.bakery.patch(self.pick(number), start=week(start), end=None)

    @rule(number=picks, field=st.sampled_from(["muted", "pinned"]))
    def toggle(self, number, field):
        anchor = self.pick(number)
        self.bakery.patch(anchor, **{field: not anchor[field]})

    @rule(rows=st.integers(1, 6))
    def upload(self, rows):
        self.weeks += rows
        self.bakery.append(frame(self.weeks).tail(rows))

    @rule(capacity=st.integers(1, 4))
    def refit(self, capacity):
        self.bakery.do("PUT", "", SPEC | {"memory": {"capacity": capacity}})

    @rule(number=picks, version=picks)
    def roll_back(self, number, version):
        anchor = self.pick(number)
        earlier = {"version": 1 + version % anchor["version"]}
        self.bakery.do("POST", f"/anchors/{anchor['id']}/rollback", earlier)

    @rule(number=picks)
    def delete(self, number):
        self.erased.add(gone := self.pick(number)["id"])
        self.bakery.do("DELETE", f"/anchors/{gone}")

    @invariant()
    def only_eligible_anchors_are_cited_or_add_to_a_forecast(self):
        anchors = self.bakery.anchors()
        eligible = {anchor["id"] for anchor in anchors if is_eligible(anchor)}
        forecast = self.bakery.ask(horizon=8)
        assert {one["id"] for one in forecast["anchors"]} | {*self.bakery.cited()} <= eligible
        idle = [a["id"] for a in anchors if a["id"] not in eligible and a["state"] != "superseded"]
        assert self.bakery.ask(horizon=8, ignore=idle)["baseline"] == forecast["baseline"]
        assert not [a for a in anchors if a["pinned"] and a["state"] == "archived"]

    @invariant()
    def as_of_gives_every_earlier_listing_but_for_erasures(self):
        self.listings.append((datetime.now(UTC).isoformat(), self.bakery.anchors()))
        for moment, listed in self.listings:
            kept = [anchor for anchor in listed if anchor["id"] not in self.erased]
            assert self.bakery.anchors(as_of=moment) == kept


def test_a_memory_keeps_its_rules_whatever_happens_to_it(operator):
    run_state_machine_as_test(
        lambda: Life(operator),
        settings=settings(
            max_examples=int(os.environ.get("RUNS", 2)),
            stateful_step_count=10,
            derandomize=True,
            deadline=None,
            phases=[Phase.generate],
        ),
    )
