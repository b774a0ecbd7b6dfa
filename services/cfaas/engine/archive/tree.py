"""Objects as a JSON tree and a list of arrays, under a table of tags and keys."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

_SCALARS = {type(None), bool, int, float, str}


class Codec:
    """Only the listed classes are stored or built. A table that misses a field is a TypeError."""

    def __init__(
        self, records: Mapping[str, tuple[type, str]], documents: Mapping[str, type[BaseModel]]
    ) -> None:
        self._records = {
            tag: (kind, _attributes(kind, keys)) for tag, (kind, keys) in records.items()
        }
        self._documents = documents
        self._record_tags = {kind: tag for tag, (kind, _) in records.items()}
        self._document_tags = {kind: tag for tag, kind in documents.items()}

    def encode(self, root: object) -> tuple[Any, list[NDArray[Any]]]:
        arrays: list[NDArray[Any]] = []
        places: dict[int, int] = {}

        def encode(value: Any) -> Any:
            if (kind := type(value)) in _SCALARS:
                return value
            if tag := self._record_tags.get(kind):
                named = self._records[tag][1].items()
                return {"record": tag, "keys": {k: encode(getattr(value, a)) for k, a in named}}
            if tag := self._document_tags.get(kind):
                return {"document": tag, "json": value.model_dump(mode="json", exclude_unset=True)}
            if kind is list:
                return [encode(item) for item in value]
            if kind is tuple:
                return {"tuple": [encode(item) for item in value]}
            if isinstance(value, dict):
                return {"pairs": [[encode(key), encode(item)] for key, item in value.items()]}
            if isinstance(value, np.generic):
                return value.item()
            if hasattr(value, "__array__"):
                if id(value) not in places:  # An array that is shared is stored and loaded once.
                    places[id(value)] = len(arrays)
                    arrays.append(np.asarray(value))
                return {"array": places[id(value)]}
            raise TypeError(f"{kind.__qualname__} has no tag, so it cannot be stored.")

        return encode(root), arrays

    def decode(self, tree: Any, arrays: Sequence[NDArray[Any]]) -> Any:
        """Raises LookupError or ValueError for a tree that was written under another table."""

        def decode(node: Any) -> Any:
            if type(node) in _SCALARS:
                return node
            match node:
                case {"array": place}:
                    return arrays[place]
                case {"record": tag, "keys": stored}:
                    kind, named = self._records[tag]
                    if stored.keys() != named.keys():
                        raise KeyError(f"'{tag}' has the keys {list(stored)}, not {list(named)}.")
                    return kind(**{named[key]: decode(item) for key, item in stored.items()})
                case {"document": tag, "json": document}:
                    return self._documents[tag].model_validate(document)
                case {"pairs": pairs}:
                    return {decode(key): decode(item) for key, item in pairs}
                case {"tuple": items}:
                    return tuple(map(decode, items))
            return [decode(item) for item in node]

        return decode(tree)


def _attributes(kind: type, keys: str) -> dict[str, str]:
    """Each stored key's attribute. Together they must be the class's fields."""
    pairs = (word.partition("=") for word in keys.split())
    named = {key: attribute or key for key, _, attribute in pairs}
    listed, actual = sorted(named.values()), sorted(_field_names(kind))
    if listed != actual:
        raise TypeError(
            f"The table of tags lists {listed} for {kind.__qualname__}, whose fields are {actual}."
        )
    return named


def _field_names(kind: Any) -> list[str]:
    if issubclass(kind, BaseModel):
        return list(kind.model_fields)
    return [field.name for field in fields(kind)] if is_dataclass(kind) else list(kind._fields)
