"""A SQLite store and its objects as one zip file, made and put back while servers use them."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

from sqlalchemy import func, select, update

from cfaas_tenants.database import Database
from cfaas_tenants.errors import Missing, StoreError
from cfaas_tenants.objects import Objects
from cfaas_tenants.schema import contexts, tenants
from cfaas_tenants.sealing import Keyring
from cfaas_tenants.shelf import KEY, named_objects

DATABASE = "cfaas.sqlite"
ATTEMPTS = 10
LEAP = 1_000
"""More than a version can advance while a restore is under way."""


def pack(database: Path, objects: Objects, archive: ZipFile, scratch: Path) -> None:
    """A fit that ends meanwhile deletes older objects, and then a later moment is taken."""
    snapshot, packed = scratch / DATABASE, set[str]()
    for _ in range(ATTEMPTS):
        _copy(database, snapshot)
        try:
            for key in sorted(_named(snapshot) - packed):
                archive.writestr(f"objects/{key}", objects.get(key))
                packed.add(key)
        except Missing:
            continue
        return archive.write(snapshot, DATABASE)
    raise StoreError(f"The database names the object {key}, which is missing.")


def staged(archive: ZipFile, scratch: Path, keyring: Keyring) -> Path:
    """The backup's database, on the latest schema. Refuses one that could not be served."""
    snapshot = scratch / DATABASE
    with archive.open(DATABASE) as packed, snapshot.open("wb") as file:
        shutil.copyfileobj(packed, file)
    with closing(Database(snapshot)) as restored, restored.migrated() as connection:
        keyring.adopt(connection)
        if not all(map(KEY.fullmatch, named_objects(connection))):
            raise StoreError("The backup names an object that no store would hold.")
    return snapshot


def unpack(archive: ZipFile, snapshot: Path, database: Path, objects: Objects) -> None:
    """Replace the store. Until the one transaction that does so, it is as it was."""
    named, replaced = _named(snapshot), _named(database) if database.exists() else set()
    _put_missing(archive, objects, named)
    if database.exists():
        _outrun(database, snapshot)
    _copy(snapshot, database)
    _put_missing(archive, objects, named)  # A server may have swept them up before the copy.
    for key in replaced - named:
        objects.delete(key)


def _put_missing(archive: ZipFile, objects: Objects, keys: set[str]) -> None:
    for key in keys:
        data = archive.read(f"objects/{key}")
        try:
            if objects.get(key) == data:
                continue
        except Missing:
            pass
        objects.put(key, data)


def _outrun(live: Path, snapshot: Path) -> None:
    """Move past every version that a replica may remember, so that none is trusted again."""
    with (
        closing(Database(live)) as old,
        closing(Database(snapshot)) as new,
        old.read() as reading,
        new.write() as writing,
    ):
        for version in (tenants.c.revision, contexts.c.memory_version):
            leap = (reading.scalar(select(func.max(version))) or 0) + LEAP
            writing.execute(update(version.table).values({version.name: version + leap}))


def _named(database: Path) -> set[str]:
    with closing(Database(database)) as opened, opened.read() as connection:
        return named_objects(connection)


def _copy(source: Path, target: Path) -> None:
    try:
        with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
            old.backup(new)
    except sqlite3.Error as error:
        raise StoreError(f"The database could not be copied: {error}.") from error
