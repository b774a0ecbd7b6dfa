"""Trees of dataclasses as JSON and plain arrays. Nothing in an archive is executed."""

import io
import json
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel

FORMAT = 1


class UnknownFormat(ValueError):
    """Another version wrote this archive. Its model must be fitted again from the table."""


def write(tree: object) -> bytes:
    arrays: list[Any] = []

    def encode(value: Any) -> Any:
        kind = type(value).__name__
        if isinstance(value, np.ndarray):
            arrays.append(value)
            return {"array": len(arrays)}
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
    buffer = io.BytesIO()
    np.savez(buffer, np.frombuffer(index, np.uint8), *arrays, allow_pickle=False)
    return buffer.getvalue()


def read(data: bytes, classes: list[type[Any]]) -> Any:
    """Only `classes` are ever built."""
    known, arrays = {kind.__name__: kind for kind in classes}, np.load(io.BytesIO(data))
    index = json.loads(arrays["arr_0"].tobytes())
    if index["format"] != FORMAT:
        raise UnknownFormat(f"The model has format {index['format']}, not {FORMAT}.")

    def decode(value: Any) -> Any:
        match value:
            case {"array": number}:
                return arrays[f"arr_{number}"]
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
