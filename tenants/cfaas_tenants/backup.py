"""A SQLite store and its objects as one zip file, made and put back while servers use them."""

import json
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

from sqlalchemy import func, insert, select, update

from cfaas_tenants.database import Database
from cfaas_tenants.errors import Damaged, Missing, Stale, StoreError, StoreUnavailable
from cfaas_tenants.objects import LocalObjects, Objects
from cfaas_tenants.schema import (
    contexts,
    erasures,
    jobs,
    keys,
    model_versions,
    previous_versions,
    table_versions,
    tenants,
)
from cfaas_tenants.sealing import Keyring
from cfaas_tenants.shelf import KEY, named_objects, verified
from cfaas_tenants.store import Store

DATABASE, OBJECTS, REPLACED = "cfaas.sqlite", "objects", "replaced.sqlite"
LEFT_OUT = "left-out.json"
ATTEMPTS = 10
LEAP = 1_000
"""More than a version can advance while a restore is under way."""


class LeftOut(NamedTuple):
    """An object that a backup could not save."""

    key: str
    tenant_id: str
    context: str
    kind: str
    version: int
    is_data: bool
    """Whether it is its context's current table, which nothing else can replace."""
    cause: str


def pack(database: Path, objects: Objects, archive: ZipFile, scratch: Path) -> list[LeftOut]:
    """A fit that ends meanwhile deletes older objects, and then a later moment is taken.

    An object that the later moment still names, and that still cannot be read, is left out.
    """
    snapshot, packed, failed = scratch / DATABASE, set[str](), set[str]()
    for _ in range(ATTEMPTS):
        _copy(database, snapshot)
        left_out = []
        for key, size in _sizes(snapshot).items():
            if key in packed:
                continue
            try:
                archive.writestr(f"{OBJECTS}/{key}", _whole(objects, key, size))
                packed.add(key)
            except (Missing, Damaged, StoreUnavailable) as fault:
                left_out.append(_left_out(snapshot, key, fault))
        if failed.issuperset(one.key for one in left_out):
            break
        failed.update(one.key for one in left_out)
    archive.write(snapshot, DATABASE)
    archive.writestr(LEFT_OUT, json.dumps([one._asdict() for one in left_out], indent=1))
    return left_out


def left_out_of(archive: ZipFile) -> list[LeftOut]:
    listed = json.loads(archive.read(LEFT_OUT)) if LEFT_OUT in archive.namelist() else []
    return [LeftOut(**one) for one in listed]


def staged(archive: ZipFile, scratch: Path, keyring: Keyring, at_hand: Objects) -> Store:
    """The backup as a store in `scratch`, on the latest schema. Refuses one that cannot serve.

    What the backup left out is taken from the objects `at_hand`, if they have it whole.
    """
    snapshot = scratch / DATABASE
    with archive.open(DATABASE) as packed, snapshot.open("wb") as file:
        shutil.copyfileobj(packed, file)
    with closing(Database(snapshot)) as restored, restored.migrated() as connection:
        keyring.adopt(connection)
        if not all(map(KEY.fullmatch, named_objects(connection))):
            raise StoreError("The backup names an object that no store would hold.")
        # A worker that still has one of these has read the store that is being replaced.
        running = update(jobs).filter_by(state="running")
        connection.execute(running.values(lease=None, leased_until=0))
    objects, absent = LocalObjects(scratch / OBJECTS), {one.key for one in left_out_of(archive)}
    for key, size in _sizes(snapshot).items():
        if key not in absent:
            objects.put(key, verified(key, archive.read(f"{OBJECTS}/{key}")))
            continue
        with suppress(Missing, Damaged):
            objects.put(key, _whole(at_hand, key, size))
    return Store(Database(snapshot), objects, keyring)


def still_lacking(archive: ZipFile, scratch: Path) -> list[LeftOut]:
    """What the staged store names and does not have."""
    lacking = _named(scratch / DATABASE).difference(LocalObjects(scratch / OBJECTS).under(""))
    return [one for one in left_out_of(archive) if one.key in lacking]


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


def retractions(database: Path) -> set[str] | None:
    """The ids of revoked keys and of erasures, or None if the store cannot be read."""
    query = "SELECT id FROM keys WHERE revoked_at IS NOT NULL UNION SELECT id FROM erasures"
    if database.exists():
        with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(database)) as opened:
            return {one for (one,) in opened.execute(query)}
    return None


def install(scratch: Path, database: Path, objects: Objects, known: set[str] | None) -> None:
    """Replace a store by the staged one. Until the transaction that does so, it is as it was.

    Raises `Stale` if its `retractions` are no longer those that are `known`.
    """
    snapshot, source = scratch / DATABASE, LocalObjects(scratch / OBJECTS)
    named = _named(snapshot)
    held = named.intersection(source.under(""))

    def put_back_what_servers_deleted() -> None:
        for key in held.difference(objects.under("")):
            objects.put(key, source.get(key))

    def require_no_more_retractions() -> None:
        if known is not None and retractions(database) != known:
            raise Stale("A key was revoked, or data was erased, during the restore.")

    for key in held:
        _put_unless_there(objects, key, source.get(key))
    if is_damaged(database):
        known = None
        for suffix in ("", "-wal", "-shm"):
            Path(f"{database}{suffix}").unlink(missing_ok=True)
    put_back_what_servers_deleted()
    replaced = set[str]()
    if database.exists():
        _outrun(database, snapshot)
        replaced = _named(database)
    _copy(snapshot, database, once_locked=require_no_more_retractions)
    # From here on no server deletes them, because a deletion asks the database first.
    put_back_what_servers_deleted()
    for key in replaced - named:
        objects.delete(key)


def is_damaged(database: Path) -> bool:
    """True only if SQLite says so. A database that is locked or on a full disk is not damaged."""
    if not database.exists():
        return False
    try:
        with closing(sqlite3.connect(database)) as opened:
            return bool(opened.execute("PRAGMA quick_check(1)").fetchone()[0] != "ok")
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return True
        raise StoreError(f"The database could not be checked: {error}.") from error


def _put_unless_there(objects: Objects, key: str, data: bytes) -> None:
    with suppress(Missing, Damaged):
        if objects.get(key) == data:
            return
    objects.put(key, data)


def _outrun(live: Path, snapshot: Path) -> None:
    """Move past every version that a replica or an ETag may remember, so none is trusted again."""
    revisions = (contexts.c.revision, model_versions.c.revision, previous_versions.c.revision)
    with (
        closing(Database(live)) as old,
        closing(Database(snapshot)) as new,
        old.read() as reading,
        new.write() as writing,
    ):
        for together in [(tenants.c.revision,), (contexts.c.memory_version,), revisions]:
            leap = (reading.scalar(select(func.max(together[0]))) or 0) + LEAP
            for version in together:
                writing.execute(update(version.table).values({version.name: version + leap}))


def _whole(objects: Objects, key: str, size: int | None) -> bytes:
    data = verified(key, objects.get(key))
    if size not in (None, len(data)):
        raise Damaged(f"The object {key} has the wrong size.")
    return data


def _sizes(database: Path) -> dict[str, int | None]:
    """Each named object, with its size if that is recorded."""
    with closing(Database(database)) as opened, opened.read() as connection:
        sizes = {
            key: size
            for versions in (table_versions, model_versions)
            for key, size in connection.execute(select(*versions.c["object", "size"]))
        }
        return {key: sizes.get(key) for key in sorted(named_objects(connection))}


def _left_out(database: Path, key: str, fault: StoreError) -> LeftOut:
    tenant_id, context_id, name = key.split("/")
    kind, version, _ = name.split("-", 2)
    with closing(Database(database)) as opened, opened.read() as connection:
        context = connection.execute(select(contexts).filter_by(id=context_id)).one()
    is_data = kind == "table" and int(version) == context.table_version
    cause = {Missing: "It is missing.", Damaged: "It is damaged."}.get(type(fault), f"{fault}.")
    return LeftOut(key, tenant_id, context.name, kind, int(version), is_data, cause)


def _named(database: Path) -> set[str]:
    with closing(Database(database)) as opened, opened.read() as connection:
        return named_objects(connection)


def _copy(source: Path, target: Path, once_locked: Callable[[], None] | None = None) -> None:
    """`once_locked` runs when no one else can write the target. If it raises, nothing changes."""
    waiting = [once_locked] if once_locked else []

    def after_step(status: int, *_: int) -> None:
        if waiting and status == sqlite3.SQLITE_OK:
            waiting.pop()()

    try:
        with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
            old.backup(new, pages=1 if once_locked else -1, progress=after_step)
    except sqlite3.Error as error:
        raise StoreError(f"The database could not be copied: {error}.") from error
