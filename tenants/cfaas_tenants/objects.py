"""Immutable blobs: tables and models. Keys are made of ids, never of users' text."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

from cfaas_tenants.errors import Missing, StoreUnavailable


class Objects(Protocol):
    """An object store. A key is written once, and nothing refers to it until `put` returns."""

    def put(self, key: str, data: bytes) -> None: ...

    def get(self, key: str) -> bytes:
        """Raises `Missing` if there is no such object."""

    def delete(self, key: str) -> None:
        """Does nothing if there is no such object."""

    def delete_under(self, prefix: str) -> None:
        """Delete every object whose key starts with `prefix` and a slash."""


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

    def get(self, key: str) -> bytes:
        with _disk():
            try:
                return (self._root / key).read_bytes()
            except FileNotFoundError:
                raise Missing("The stored table or model no longer exists.") from None

    def delete(self, key: str) -> None:
        with _disk():
            (self._root / key).unlink(missing_ok=True)

    def delete_under(self, prefix: str) -> None:
        with _disk(), suppress(FileNotFoundError):
            shutil.rmtree(self._root / prefix)


@contextmanager
def _disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreUnavailable(f"The data folder failed: {error.strerror}") from error
