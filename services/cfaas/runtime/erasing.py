"""Takes rows out of a context, with all that derives from them."""

import asyncio
import hashlib
import json
import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl
from pydantic import BaseModel

from cfaas import engine, telemetry
from cfaas.errors import InvalidInput
from cfaas.memory.subjects import Subject
from cfaas.messages import say
from cfaas.runtime.backlog import compacted
from cfaas.runtime.memory_store import forget_derived
from cfaas.runtime.redaction import redactor
from cfaas.runtime.scenario_erasing import without_subject
from cfaas.runtime.storage import encode_table, stored_table, table_bytes
from cfaas.runtime.turns import turn_at
from cfaas.schemas.common import Comparison, Where
from cfaas.schemas.levels import spelling
from cfaas.schemas.spec import Spec
from cfaas_compute.arrays import Flags
from cfaas_tenants import Context, ErasedRows, Erasure, NewTable, Store, TenantStore


class Fingerprint(BaseModel):
    """An erasure's filter, with its values as salted hashes. It finds the same rows in a backup."""

    salt: str
    hashes: dict[str, set[str]]
    comparisons: dict[str, Comparison]

    @classmethod
    def of(cls, where: Where, erased: list[pl.DataFrame]) -> "Fingerprint":
        found = cls(salt=secrets.token_hex(16), hashes={}, comparisons={})
        for name, test in where.items():
            if isinstance(test, Comparison):
                found.comparisons[name] = test
                continue
            given = map(spelling, test if isinstance(test, list) else [test])
            stored = (one for rows in erased for one in _texts(rows[name]))
            found.hashes[name] = set(map(found._hash, [*given, *stored]))
        return found

    @property
    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)

    @property
    def columns(self) -> list[str]:
        return [*self.hashes, *self.comparisons]

    def matching(self, spec: Spec, table: pl.DataFrame) -> Flags:
        matched = engine.matching_rows(spec, table, dict(self.comparisons))
        for name, hashes in self.hashes.items():
            values = [one for one in _texts(table[name]) if self._hash(one) in hashes]
            text = table[name].alias("").cast(pl.String)
            matched &= text.is_in(values).fill_null(False).to_numpy()
        return matched

    def _hash(self, value: str) -> str:
        return hashlib.sha256((self.salt + value).encode()).hexdigest()[:24]


def erase_where(store: TenantStore, context: Context, where: Where) -> Erasure | None:
    """None if no row matches, and then nothing has changed."""
    spec, context = Spec.model_validate(context.spec), compacted(store, context)
    kept, erased = _split(store, context, lambda table: engine.matching_rows(spec, table, where))
    return _erase(store, context, kept, erased, Fingerprint.of(where, erased))


def erase_again(store: TenantStore, context: Context, fingerprint: Fingerprint) -> Erasure | None:
    spec, context = Spec.model_validate(context.spec), compacted(store, context)

    def matching(table: pl.DataFrame) -> Flags:
        for name in set(fingerprint.columns).difference(table.columns):
            raise InvalidInput(
                say("The table has no column '{name}'.", name=name), code="missing_column"
            )
        return fingerprint.matching(spec, table)

    return _erase(store, context, *_split(store, context, matching), fingerprint)


async def finish_erasure(store: Store, erasure: Erasure) -> Erasure:
    async with turn_at(store.leases, "erasures", erasure.tenant_id):
        erasures = store.tenant(erasure.tenant_id).erasures
        return await asyncio.to_thread(erasures.finish, erasure, redactor)


def _split(
    store: TenantStore, context: Context, matching: Callable[[pl.DataFrame], Flags]
) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
    """The rows that stay, and those that go: of the current table, then of each earlier one."""
    current = stored_table(store, context)
    assert current is not None
    matched = matching(current)
    erased = [current.filter(matched)]
    # The model that answers may still rest on an earlier one, and a rollback may bring one back.
    for earlier in store.contexts.tables(context):
        if earlier.version >= context.table_version:
            continue
        if data := table_bytes(store, context, earlier):
            with suppress(InvalidInput):
                table = pl.read_parquet(data)
                erased.append(table.filter(matching(table)))
                continue
        store.previous.forget_table(context, earlier.version)  # It may hold the rows unseen.
    return current.filter(np.logical_not(matched)), erased


def _erase(
    store: TenantStore,
    context: Context,
    kept: pl.DataFrame,
    erased: list[pl.DataFrame],
    fingerprint: Fingerprint,
) -> Erasure | None:
    if not any(map(len, erased)):
        return None
    spec = Spec.model_validate(context.spec)
    vanished = _vanished(kept, erased, spec, fingerprint.columns)
    # A count that happens to be unique, such as 17 units, names nobody.
    ids = {*spec.entities, *spec.labels, *fingerprint.hashes}
    naming = {n: its for n, its in vanished.items() if n in ids or kept.schema.get(n) == pl.String}
    cased = _told_apart_by_case(naming, kept)
    subject = Subject(naming, cased)
    rows = ErasedRows(
        kept=NewTable(encode_table(kept), kept.height),
        count=erased[0].height,
        subject=json.dumps({"values": naming, "cased": cased}),
        fingerprint=fingerprint.stored,
        spec=spec_without(context.spec, Subject(vanished, cased)),
        also=[forget_derived(store, context, subject), without_subject(store, context.id, subject)],
        traceparent=telemetry.traceparent(),
    )
    return store.contexts.erase_rows(context, rows)


def _vanished(
    kept: pl.DataFrame, erased: list[pl.DataFrame], spec: Spec, filtered: list[str]
) -> dict[str, list[str]]:
    """By column, the names, aliases and ids that only the erased rows held."""
    found: dict[str, set[str]] = {}
    for column in (column for rows in erased for column in rows):
        name, is_name = column.name, column.dtype == pl.String or column.dtype.is_integer()
        if (
            name != spec.time_column
            and name not in spec.time_parts
            and (is_name or name in filtered)
        ):
            left = _texts(kept[name]) if name in kept.columns else column.clear().cast(pl.String)
            values = _texts(column)
            found.setdefault(name, set()).update(values.filter(~values.is_in(left.implode())))
    for name in found.keys() & spec.variables.keys():
        if levels := spec.variables[name].levels:
            gone = levels.keys() - Subject({name: found[name]}).others(name, [*levels])
            found[name].update(alias for level in gone for alias in levels[level])
    return {name: sorted(values) for name, values in found.items()}


def _told_apart_by_case(values: dict[str, list[str]], kept: pl.DataFrame) -> list[str]:
    """Such as 001Ab, where 001aB is someone else."""
    found: list[str] = []
    for name in values.keys() & set(kept.columns):
        ours, left = pl.Series(values[name], dtype=pl.String), _texts(kept[name]).str.to_lowercase()
        found.extend(ours.filter(ours.str.to_lowercase().is_in(left.implode())))
    return found


def _texts(column: pl.Series) -> pl.Series:
    return column.alias("").drop_nulls().unique().cast(pl.String)


def spec_without(spec: dict[str, Any], subject: Subject) -> dict[str, Any]:
    """The spec with no mention of the subject. It picks the same rows of those that are left."""

    def narrowed(scope: dict[str, Any] | None) -> dict[str, Any] | None:
        if not (scope and scope.get("where")):
            return scope
        where = subject.narrowed(scope["where"])
        return None if where is None else scope | {"where": where}

    def renamed(name: str, variable: dict[str, Any]) -> dict[str, Any]:
        if not (levels := variable.get("levels")):
            return variable
        return variable | {"levels": {one: levels[one] for one in subject.others(name, [*levels])}}

    def is_kept(trial: dict[str, Any]) -> bool:
        """A trial's result is a figure of its rows, so it cannot be narrowed."""
        changes = (*trial["intervention"].values(), *(trial.get("versus") or {}).values())
        parts = (part for its in changes for part in (its if isinstance(its, list) else [its]))
        return all(narrowed(its) == its for its in (trial, *parts) if isinstance(its, dict))

    changed = {
        "experiments": [*filter(is_kept, spec.get("experiments", []))],
        "exclude": [scope for scope in map(narrowed, spec.get("exclude", [])) if scope is not None],
        "safe_scope": narrowed(spec.get("safe_scope")),
        "variables": {name: renamed(name, part) for name, part in spec["variables"].items()},
    }
    return {field: changed.get(field, part) for field, part in spec.items()}
