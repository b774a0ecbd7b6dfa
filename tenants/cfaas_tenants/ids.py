"""Identifiers."""

import secrets
import time


def new_id(kind: str) -> str:
    """An unguessable id that sorts by time, so that it also serves as a cursor."""
    return f"{kind}_{time.time_ns() // 1000:014x}{secrets.token_hex(8)}"


def age_of(identifier: str) -> float:
    """In seconds."""
    return time.time() - int(identifier.partition("_")[2][:14], 16) / 1e6


def id_after(kind: str, last: str | None) -> str:
    """A new id that sorts after `last`, even where that came from a clock that runs ahead."""
    fresh = new_id(kind)
    if last is None or fresh > last:
        return fresh
    return f"{kind}_{int(last.partition('_')[2][:14], 16) + 1:014x}{secrets.token_hex(8)}"
