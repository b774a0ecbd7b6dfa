"""A tenant's limits, and the rules of its bucket of credits."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Plan:
    """What a tenant may spend and keep. `credits` is the size of its bucket."""

    credits: int = 10_000
    refill_per_second: float = 1_000
    question_credits: int = 100
    dimension_credits: int = 20
    max_anchors: int = 50
    max_scenarios: int = 1_000
    deadline_ms: float = 200
    max_contexts: int = 1_000
    max_rows: int = 5_000_000
    max_bytes: int = 20 * 2**30
    max_audit_bytes: int = 50 * 2**30
    max_saved_scenarios: int = 1_000
    max_saved_bytes: int = 128 * 2**20
    max_fit_seconds: float = 3_600

    def refilled(self, balance: float, seconds: float) -> float:
        """The balance after `seconds`. A clock that runs backwards takes nothing away."""
        return min(self.credits, balance + self.refill_per_second * max(seconds, 0))

    def seconds_until(self, balance: float, cost: int) -> float | None:
        """How long until the bucket holds `cost`, or None if it never will."""
        if balance >= cost:
            return 0
        if cost > self.credits or not self.refill_per_second:
            return None
        return (cost - balance) / self.refill_per_second

    def carried_over(self, balance: float, earlier: "Plan") -> float:
        """The balance on moving to this plan: added room comes full, and the excess spills."""
        return min(self.credits, balance + max(self.credits - earlier.credits, 0))
