"""Lists, a page at a time."""

from collections.abc import Callable, Sequence
from typing import Generic, Protocol, TypeVar

from pydantic import BaseModel, Field


class _Identified(Protocol):
    @property
    def id(self) -> str: ...


Item = TypeVar("Item")
Row = TypeVar("Row", bound=_Identified)


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next_cursor: str | None = Field(description="Pass it as `cursor` for the next page.")


class Paging(BaseModel):
    """Which page of a list is wanted."""

    cursor: str | None = Field(None, pattern=r"^[a-z]{1,9}_[0-9a-f]{1,64}$")
    limit: int = Field(100, ge=1, le=1000)

    def fetch(
        self, read: Callable[[str | None, int], Sequence[Row]], show: Callable[[Row], Item]
    ) -> Page[Item]:
        """`read(after, limit)` gives rows in the order of their ids."""
        rows = read(self.cursor, self.limit + 1)
        kept = rows[: self.limit]
        cursor = kept[-1].id if len(rows) > self.limit else None
        return Page(items=[show(row) for row in kept], next_cursor=cursor)
