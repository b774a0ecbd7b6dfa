"""The moment after which work is abandoned."""

import time
from dataclasses import dataclass

REPLY_SHARE, REPLY_SECONDS = 0.2, 0.04


@dataclass(frozen=True, slots=True)
class Deadline:
    """A moment on this process's monotonic clock. Send `remaining()` to another process."""

    at: float

    @classmethod
    def after(cls, seconds: float) -> "Deadline":
        return cls(time.monotonic() + seconds)

    @classmethod
    def for_reply_in(cls, seconds: float) -> "Deadline":
        """Early enough that a reply which gives up on the work still arrives in time."""
        return cls.after(seconds - min(REPLY_SHARE * seconds, REPLY_SECONDS))

    def remaining(self) -> float:
        return max(self.at - time.monotonic(), 0.0)

    def passed(self) -> bool:
        return time.monotonic() >= self.at
