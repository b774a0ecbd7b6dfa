"""What a context's memory keeps beside its anchors. Each note is stored under its own name."""

from collections.abc import Mapping
from typing import Any

from pydantic import BaseModel

from cfaas.memory.drift import Alarm
from cfaas.memory.earnings import Earnings
from cfaas.memory.tombstones import Tombstone
from cfaas.schemas.report import Conventions

TOMBSTONE = "tombstone"
"""Starts the name of each one, so that two deletions never write the same note."""


class Notes(BaseModel):
    drift: list[Alarm] = []
    redefined: list[str] = []
    """Fields whose meaning the spec has changed since the last upload, so they may differ."""
    data_at: float | None = None
    """When new rows last arrived."""
    conventions: Conventions = Conventions()
    """How the stored rows were written, as far as their files proved it."""
    tastes: dict[str, float] = {}
    """What the last fit learned from feedback: a weight for each type. Stores hold this name."""
    earnings: Earnings = Earnings()
    tombstones: list[Tombstone] = []

    @classmethod
    def of(cls, stored: Mapping[str, Any]) -> "Notes":
        stones = [body for name, body in stored.items() if name.startswith(TOMBSTONE)]
        return cls.model_validate({**stored, "tombstones": stones})
