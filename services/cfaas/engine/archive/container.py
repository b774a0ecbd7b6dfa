"""A JSON tree and its arrays in one safetensors file.

The tensors are the arrays, named by their places in a list; `tree`, which is JSON text; and last
`sha256`, the digest of every byte before it. The header's metadata holds the format number.
"""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

ALIGNMENT = 64
"""On a CPU, `jax.device_put` shares an array that starts on such a boundary, and copies others."""
_DIGEST_BYTES = 32
_LENGTH_BYTES = 8
_KINDS = {"f": "F", "i": "I", "u": "U"}


class Unreadable(ValueError):
    """The model is damaged, or has another format. It must be fitted again from its table."""


def pack(tree: object, arrays: Sequence[NDArray[Any]], format_number: int) -> bytes:
    """The library's writer is not used, because it holds two copies of the file at its peak."""
    # Widest first, as the library has it, so that every tensor starts on a multiple of its width.
    widest_first = sorted(enumerate(arrays), key=lambda item: -item[1].itemsize)
    tensors = {str(place): array for place, array in widest_first}
    tensors["tree"] = np.frombuffer(json.dumps(tree, separators=(",", ":")).encode(), np.uint8)
    header = _header(tensors | {"sha256": np.empty(_DIGEST_BYTES, np.uint8)}, format_number)
    chunks = [header, *map(_little_endian_bytes, tensors.values())]
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return b"".join([*chunks, digest.digest()])


def unpack(data: bytes, format_number: int) -> tuple[Any, list[NDArray[Any]]]:
    """The arrays are read-only and aligned, and do not keep `data` alive."""
    if hashlib.sha256(memoryview(data)[:-_DIGEST_BYTES]).digest() != data[-_DIGEST_BYTES:]:
        raise Unreadable("The model does not end in its checksum: it is damaged, or of format 1.")
    length = int.from_bytes(data[:_LENGTH_BYTES], "little")
    found = json.loads(data[_LENGTH_BYTES : _LENGTH_BYTES + length])["__metadata__"]["format"]
    if found != str(format_number):
        raise Unreadable(f"The model has format {found}, not {format_number}.")
    tensors = safetensors.numpy.load(data)
    del tensors["sha256"]
    tree = json.loads(tensors.pop("tree").tobytes())
    # Each tensor is freed as soon as it is copied, so that only one is ever held twice.
    return tree, [_aligned(tensors.pop(str(place))) for place in range(len(tensors))]


def _header(tensors: dict[str, NDArray[Any]], format_number: int) -> bytes:
    entries: dict[str, object] = {"__metadata__": {"format": str(format_number)}}
    start = 0
    for name, array in tensors.items():
        span = [start, start + array.nbytes]
        entries[name] = {"dtype": _type_name(array), "shape": array.shape, "data_offsets": span}
        start += array.nbytes
    text = json.dumps(entries, separators=(",", ":")).encode()
    text += b" " * (-len(text) % _LENGTH_BYTES)
    return len(text).to_bytes(_LENGTH_BYTES, "little") + text


def _type_name(array: NDArray[Any]) -> str:
    if array.dtype == bool:
        return "BOOL"
    if array.dtype.kind not in _KINDS:
        raise TypeError(f"An array of {array.dtype} cannot be stored.")
    return f"{_KINDS[array.dtype.kind]}{8 * array.itemsize}"


def _little_endian_bytes(array: NDArray[Any]) -> bytes | memoryview:
    dense = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
    return dense.reshape(-1).view(np.uint8).data


def _aligned(array: NDArray[Any]) -> NDArray[Any]:
    room = np.empty(array.nbytes + ALIGNMENT, np.uint8)
    start = -room.ctypes.data % ALIGNMENT
    copy: NDArray[Any] = np.ndarray(array.shape, array.dtype, room, start)
    copy[...] = array
    copy.flags.writeable = False
    return copy
