"""Identifiers."""

import secrets
import time


def new_id(kind: str) -> str:
    """An unguessable id that sorts by time, so that it also serves as a cursor."""
    return f"{kind}_{time.time_ns() // 1000:014x}{secrets.token_hex(8)}"


def age_of(identifier: str) -> float:
    """In seconds."""
    return time.time() - int(identifier.partition("_")[2][:14], 16) / 1e6
