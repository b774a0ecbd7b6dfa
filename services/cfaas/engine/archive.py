"""Trees of dataclasses as JSON and plain arrays. Nothing in an archive is executed.

An archive is a line of JSON, then the arrays' bytes. They are read in place, so are read-only.
NumPy's own format is not used: its reader calls `ast`, which Python 3.11 cannot run in two threads.
"""

import json
import math
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel

FORMAT = 1
ALIGNMENT = 64


class UnknownFormat(ValueError):
    """Another version wrote this archive. Its model must be fitted again from the table."""


def write(tree: object) -> bytes:
    chunks: list[Any] = []
    size = 0

    def encode(value: Any) -> Any:
        nonlocal size
        kind = type(value).__name__
        if isinstance(value, np.ndarray):
            offset, padding = size, -value.nbytes % ALIGNMENT
            chunks.extend([np.ascontiguousarray(value).ravel().view(np.uint8), bytes(padding)])
            size += value.nbytes + padding
            return {"array": offset, "type": value.dtype.str, "shape": value.shape}
        if isinstance(value, BaseModel):
            return {"document": kind, "fields": value.model_dump(mode="json", exclude_unset=True)}
        if is_dataclass(value) or hasattr(value, "_fields"):
            names = getattr(value, "_fields", None) or [field.name for field in fields(value)]
            return {"record": kind, "fields": {n: encode(getattr(value, n)) for n in names}}
        if isinstance(value, dict):
            return {"pairs": [[encode(key), encode(item)] for key, item in value.items()]}
        if isinstance(value, tuple):
            return {"tuple": [encode(item) for item in value]}
        if isinstance(value, list):
            return [encode(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    index = json.dumps({"format": FORMAT, "tree": encode(tree)}).encode()
    return b"".join([index, b" " * (-(len(index) + 1) % ALIGNMENT), b"\n", *chunks])


def read(data: bytes, classes: list[type[Any]]) -> Any:
    """Only `classes` are ever built."""
    known, start = {kind.__name__: kind for kind in classes}, data.index(b"\n") + 1
    index = json.loads(data[:start])
    if index["format"] != FORMAT:
        raise UnknownFormat(f"The model has format {index['format']}, not {FORMAT}.")

    def decode(value: Any) -> Any:
        match value:
            case {"array": offset, "type": kind, "shape": shape}:
                return np.frombuffer(data, kind, math.prod(shape), start + offset).reshape(shape)
            case {"document": kind, "fields": given}:
                return known[kind].model_validate(given)
            case {"record": kind, "fields": given}:
                return known[kind](**{name: decode(item) for name, item in given.items()})
            case {"pairs": pairs}:
                return {decode(key): decode(item) for key, item in pairs}
            case {"tuple": items}:
                return tuple(map(decode, items))
            case list(items):
                return [decode(item) for item in items]
        return value

    return decode(index["tree"])


def array_bytes(tree: Any) -> int:
    if isinstance(tree, np.ndarray):
        return tree.nbytes
    if is_dataclass(tree):
        tree = [getattr(tree, field.name) for field in fields(tree)]
    if isinstance(tree, dict):
        tree = list(tree.values())
    return sum(map(array_bytes, tree)) if isinstance(tree, list | tuple) else 0
