"""A SQLite store and its objects as one zip file, made and put back while servers use them."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

from sqlalchemy import func, insert, select, update

from cfaas_tenants.database import Database
from cfaas_tenants.errors import Missing, StoreError
from cfaas_tenants.objects import LocalObjects, Objects
from cfaas_tenants.schema import contexts, erasures, keys, tenants
from cfaas_tenants.sealing import Keyring
from cfaas_tenants.shelf import KEY, named_objects
from cfaas_tenants.store import Store

DATABASE, OBJECTS, REPLACED = "cfaas.sqlite", "objects", "replaced.sqlite"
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
                archive.writestr(f"{OBJECTS}/{key}", objects.get(key))
                packed.add(key)
        except Missing:
            continue
        return archive.write(snapshot, DATABASE)
    raise StoreError(f"The database names the object {key}, which is missing.")


def staged(archive: ZipFile, scratch: Path, keyring: Keyring) -> Store:
    """The backup as a store in `scratch`, on the latest schema. Refuses one that cannot serve."""
    snapshot = scratch / DATABASE
    with archive.open(DATABASE) as packed, snapshot.open("wb") as file:
        shutil.copyfileobj(packed, file)
    with closing(Database(snapshot)) as restored, restored.migrated() as connection:
        keyring.adopt(connection)
        if not all(map(KEY.fullmatch, named_objects(connection))):
            raise StoreError("The backup names an object that no store would hold.")
    objects = LocalObjects(scratch / OBJECTS)
    for key in _named(snapshot):
        objects.put(key, archive.read(f"{OBJECTS}/{key}"))
    return Store(Database(snapshot), objects, keyring)


def copied(database: Path, scratch: Path, keyring: Keyring) -> Store:
    """A store as it is now, without its objects, on the latest schema."""
    _copy(database, copy := scratch / REPLACED)
    with closing(Database(copy)) as opened, opened.migrated() as connection:
        keyring.adopt(connection)
    return Store(Database(copy), LocalObjects(scratch / "none"), keyring)


def carry_over(scratch: Path) -> None:
    """Give the staged store the copied one's newer receipts, and the keys that people now use."""
    with (
        closing(Database(scratch / REPLACED)) as old,
        closing(Database(scratch / DATABASE)) as new,
        old.read() as reading,
        new.write() as writing,
    ):
        held, owners = (set(writing.scalars(select(table.c.id))) for table in (keys, tenants))
        for key in reading.execute(select(keys)):
            if key.id not in held and key.tenant_id in owners:
                writing.execute(insert(keys).values(key._asdict()))
        known = set(writing.scalars(select(erasures.c.id)))
        for row in reading.execute(select(erasures)):
            if row.id not in known:
                done = {"unscrubbed": 0, "mentions": None}
                writing.execute(insert(erasures).values(row._asdict() | done))


def install(scratch: Path, database: Path, objects: Objects) -> None:
    """Replace a store by the staged one. Until the transaction that does so, it is as it was."""
    snapshot, source = scratch / DATABASE, LocalObjects(scratch / OBJECTS)
    named, replaced = _named(snapshot), _named(database) if database.exists() else set()
    _put_missing(source, objects, named)
    if database.exists():
        _outrun(database, snapshot)
    _copy(snapshot, database)
    _put_missing(source, objects, named)  # A server may have swept them up before the copy.
    for key in replaced - named:
        objects.delete(key)


def _put_missing(source: Objects, objects: Objects, keys: set[str]) -> None:
    for key in keys:
        data = source.get(key)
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
