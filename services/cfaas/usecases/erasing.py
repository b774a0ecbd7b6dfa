"""Erases rows, with all that derives from them."""

from dataclasses import asdict
from typing import Any

import polars as pl

from cfaas import engine, telemetry
from cfaas.errors import Conflict
from cfaas.runtime.access import Caller
from cfaas.runtime.lookup import find_context
from cfaas.runtime.memory_store import forget_derived
from cfaas.runtime.storage import encode_table, stored_table
from cfaas.schemas.audit import ErasureReceipt
from cfaas.schemas.common import Where
from cfaas.schemas.spec import Spec
from cfaas.usecases.contexts import retried
from cfaas.usecases.preconditions import check_match, etag
from cfaas_tenants import Erasure


def erase_rows(caller: Caller, name: str, where: Where, if_match: str | None) -> Erasure:
    """It runs even if no row matches, since an older table or answer may still hold some."""
    store = caller.store

    def write() -> Erasure:
        context = find_context(store, name)
        check_match(if_match, etag(context.id, context.revision))
        if (table := stored_table(store, context)) is None:
            raise Conflict(f"'{name}' has no table, and so no rows to erase.", code="no_table")
        matched = engine.matching_rows(Spec.model_validate(context.spec), table, where)
        kept, erased = table.filter(~matched), table.filter(matched)
        return store.contexts.erase_rows(
            context,
            encode_table(kept),
            kept.height,
            erased.height,
            telemetry.traceparent(),
            also=forget_derived(store, context, where),
            spec=_without(context.spec, _vanished(kept, erased, context.spec)),
        )

    return retried(write)


def receipt(erasure: Erasure) -> ErasureReceipt:
    state = "done" if erasure.finished_at else "running"
    return ErasureReceipt.model_validate(asdict(erasure) | {"state": state, "job": erasure.job_id})


def _vanished(
    kept: pl.DataFrame, erased: pl.DataFrame, spec: dict[str, Any]
) -> dict[str, set[str]]:
    """By column, the names and ids that only the erased rows held."""
    return {
        column.name: set(
            column.filter(~column.is_in(kept[column.name].implode())).unique().cast(pl.String)
        )
        for column in erased
        if (column.dtype == pl.String or column.dtype.is_integer())
        and column.name != spec.get("time")
    }


def _without(spec: dict[str, Any], vanished: dict[str, set[str]]) -> dict[str, Any]:
    """The spec with no mention of those values. It picks the same rows of those that are left."""

    def left(name: str, values: Any) -> list[Any]:
        listed = values if isinstance(values, list) else [values]
        return [value for value in listed if str(value) not in vanished.get(name, ())]

    def narrowed(scope: dict[str, Any] | None) -> dict[str, Any] | None:
        if not (scope and scope.get("where")):
            return scope
        where: dict[str, Any] = {}
        for name, test in scope["where"].items():
            if isinstance(test, dict):
                where[name] = test | ({"ne": left(name, test["ne"])} if "ne" in test else {})
            elif values := left(name, test):
                where[name] = values if isinstance(test, list) else test
            else:
                return None
        return scope | {"where": where}

    def renamed(name: str, variable: dict[str, Any]) -> dict[str, Any]:
        if not (levels := variable.get("levels")):
            return variable
        return variable | {"levels": {level: levels[level] for level in left(name, list(levels))}}

    changed = {
        "exclude": [scope for scope in map(narrowed, spec.get("exclude", [])) if scope is not None],
        "safe_scope": narrowed(spec.get("safe_scope")),
        "variables": {name: renamed(name, part) for name, part in spec["variables"].items()},
    }
    return {field: changed.get(field, part) for field, part in spec.items()}
