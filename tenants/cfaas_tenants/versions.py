"""A context, the versions of its table and model, and the changes that make new ones."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from cfaas_tenants.anchors import MemoryChange, Rider

UNREADABLE = 0

Part = Literal["spec", "table"]


@dataclass(frozen=True, slots=True)
class Context:
    """A context as it stood when read. A version of 0 means that there is none yet."""

    id: str
    tenant_id: str
    name: str
    spec: dict[str, Any]
    revision: int
    """Counts changes to the spec and the table."""
    table_version: int
    model_version: int
    memory_version: int
    created_at: float
    updated_at: float
    lacks: list[str]
    """The columns that the spec names, and that the table does not have."""
    data_version: int = 0
    """Counts batches of streamed rows."""


@dataclass(frozen=True, slots=True)
class Table:
    version: int
    object: str
    size: int
    rows: int
    created_at: float
    data_version: int
    """The last batch of streamed rows that it holds, or has replaced."""


@dataclass(frozen=True, slots=True)
class Model:
    tenant_id: str
    context_id: str
    version: int
    object: str
    """Unique across tenants, contexts and versions, so it also names the model in caches."""
    size: int
    revision: int
    """The revision of the context that it was fitted on."""
    table_version: int
    created_at: float
    format: int
    """The number of its stored format, or `UNREADABLE`."""
    data_version: int = 0
    """The last batch of streamed rows that it answers with."""

    @property
    def readable(self) -> bool:
        """False once a replica has found that it is not."""
        return self.format != UNREADABLE


@dataclass(frozen=True, slots=True)
class Previous:
    """A part of a context as it was until `replaced_at`."""

    part: Part
    body: dict[str, Any]
    """The spec, or what was noted about the table."""
    table_version: int | None
    revision: int
    """The context's last revision that had it."""
    replaced_at: float


class NewTable(NamedTuple):
    data: bytes
    rows: int


@dataclass(frozen=True, slots=True)
class ContextChange:
    """A spec, a table or both. With neither, the context is only fitted again."""

    spec: dict[str, Any] | None = None
    table: NewTable | None = None
    lacks: Sequence[str] = ()
    withdraw: bool = False
    """Whether no earlier model may answer until the next one does."""
    reshapes: bool = False
    """Whether rows that were read for the present spec and table could not join the new ones."""
    memory: Sequence[MemoryChange] = ()
    also: Sequence[Rider] = ()
    """These run after the changes to memory."""
    keeps: Mapping[Part, dict[str, Any]] = field(default_factory=dict)
    """The parts that it replaces and that a rollback may bring back, each with its `body`."""
    rolls_back: Sequence[Part] = ()
    max_contexts: float = math.inf
    max_bytes: float = math.inf
    traceparent: str | None = None


@dataclass(frozen=True, slots=True)
class ErasedRows:
    kept: NewTable
    count: int
    subject: str
    """What the audit trail must no longer mention: JSON, for the `Redactor`."""
    fingerprint: Any = None
    spec: dict[str, Any] | None = None
    also: Sequence[Rider] = ()
    """They remove, in the same transaction, whatever else derives from the rows."""
    traceparent: str | None = None
