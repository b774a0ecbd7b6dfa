"""Immutable blobs: tables and models. Keys are made of ids, never of users' text."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Protocol

from cfaas_tenants.errors import Damaged, Missing, StoreUnavailable

PROBE_BYTES = 2**20
"""A disk with less room than this is full."""


class Objects(Protocol):
    """An object store. A key is written once, and nothing refers to it until `put` returns."""

    def put(self, key: str, data: bytes) -> None: ...

    def get(self, key: str) -> bytes:
        """Raises `Missing` if there is no such object."""

    def delete(self, key: str) -> None:
        """Does nothing if there is no such object."""

    def under(self, prefix: str) -> list[str]:
        """The keys that start with `prefix` and a slash."""


class LocalObjects:
    """Objects as files under a folder."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def put(self, key: str, data: bytes) -> None:
        path = self._root / key
        with _disk():
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with path.open("wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
            except OSError:
                path.unlink(missing_ok=True)
                raise
            for folder in Path(key).parents:
                _sync(self._root / folder)

    def get(self, key: str) -> bytes:
        with _disk():
            try:
                return (self._root / key).read_bytes()
            except FileNotFoundError:
                raise Missing("The stored table or model no longer exists.") from None
            except OSError as error:
                if error.errno == errno.EIO:
                    raise Damaged(f"The disk cannot read the object {key}.") from error
                raise

    def delete(self, key: str) -> None:
        with _disk():
            (self._root / key).unlink(missing_ok=True)
        with suppress(OSError):  # Only an empty folder goes.
            for folder in Path(key).parents[:-1]:
                (self._root / folder).rmdir()

    def under(self, prefix: str) -> list[str]:
        def unless_gone(error: OSError) -> None:
            if not isinstance(error, FileNotFoundError):
                raise error

        with _disk():
            return [
                Path(folder, name).relative_to(self._root).as_posix()
                for folder, _, names in os.walk(self._root / prefix, onerror=unless_gone)
                for name in names
            ]

    def require_writable(self) -> None:
        require_room(self._root if self._root.exists() else self._root.parent)


def require_room(folder: Path) -> None:
    """It writes, because a count of free blocks misses quotas, inodes and read-only mounts."""
    with _disk(), TemporaryFile(dir=folder) as probe:
        probe.write(bytes(PROBE_BYTES))


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreUnavailable(f"The data folder failed: {error.strerror}") from error
