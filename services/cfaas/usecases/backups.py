"""Backups of an embedded store, and the rotation of its master key."""

import os
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import BadZipFile, ZipFile

from cfaas.errors import Conflict, InvalidInput
from cfaas.runtime.retrying import on_conflict
from cfaas.runtime.storage import existing_store, open_objects, sqlite_file
from cfaas.settings import Settings, make_private, new_secret, save_secrets
from cfaas.usecases.reapplying import reapply
from cfaas_tenants import Damaged, Keyring, Store, StoreError, backup
from cfaas_tenants.backup import LeftOut

MASTER_KEY, ADMIN_KEY = "master.key", "admin.key"


def back_up(settings: Settings, target: Path) -> list[LeftOut]:
    """Keys that the server generated go into the file. Those that it was given do not."""
    _require_embedded(settings)
    existing_store(settings).close()
    if target.exists():
        raise Conflict(f"{target} exists. Name a new file.")
    with TemporaryDirectory(prefix=".cfaas-", dir=target.parent) as scratch:
        (draft := Path(scratch, "draft.zip")).touch(mode=0o600)
        before = _lines(settings.generated_master_key_file)
        with ZipFile(draft, "w") as archive:
            objects = open_objects(settings)
            left_out = backup.pack(sqlite_file(settings), objects, archive, Path(scratch))
            # A rotation may have fallen on either side of the snapshot.
            masters = dict.fromkeys(_lines(settings.generated_master_key_file) + before)
            archive.writestr(MASTER_KEY, "\n".join(masters))
            archive.writestr(ADMIN_KEY, "\n".join(_lines(settings.admin_key_file)))
        with draft.open("rb") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    return left_out


def describe_loss(lost: LeftOut) -> str:
    mend = "Upload the table again." if lost.is_data else ""
    mend = "It is fitted again when needed." if lost.kind == "model" else mend
    return (
        f"Left out: {lost.kind} {lost.version} of the context {lost.context!r} of the tenant"
        f" {lost.tenant_id} ({lost.key}). {lost.cause} {mend}"
    ).strip()


def restore(settings: Settings, source: Path, *, replace: bool) -> list[str]:
    """Returns what people must know: of what the backup lacks, and of what has happened since."""
    _require_embedded(settings)
    if sqlite_file(settings).exists() and not replace:
        raise Conflict(
            f"{settings.data_dir} holds a store. Name another --data-dir, or add --replace to"
            " lose all that has happened there since the backup."
        )
    try:
        with ZipFile(source) as archive:
            if damaged := archive.testzip():
                raise BadZipFile(damaged)
            return _restore(settings, archive)
    except (BadZipFile, KeyError, Damaged):
        raise InvalidInput(f"{source} is damaged, or 'cfaas backup' did not write it.") from None


def rotate_master_key(settings: Settings) -> int:
    """Put the first master key in force, after making a new one if the server made the last."""
    with closing(existing_store(settings)) as store:
        if file := settings.generated_master_key_file:
            save_secrets(file, new_secret(), *settings.master_keys())
        tenants = store.rotate_master_key()
        if file:
            save_secrets(file, settings.master_keys()[0])
    return tenants


@on_conflict
def _restore(settings: Settings, archive: ZipFile) -> list[str]:
    masters, admins = (archive.read(name).decode().split() for name in (MASTER_KEY, ADMIN_KEY))
    make_private(settings.data_dir)
    file = settings.generated_master_key_file
    if file and not masters:
        raise InvalidInput(
            "The backup's server was given its master key. Give the same in CFAAS_MASTER_KEY or"
            " CFAAS_MASTER_KEY_FILE."
        )
    if file:
        save_secrets(file, *dict.fromkeys(masters + _lines(file)))
    if admins and not settings.admin_key_file.exists():
        save_secrets(settings.admin_key_file, *admins)
    with TemporaryDirectory(prefix=".restore-", dir=settings.data_dir) as scratch:
        keyring, objects = Keyring(settings.master_keys), open_objects(settings)
        known = backup.retractions(sqlite_file(settings))
        with closing(backup.staged(archive, Path(scratch), keyring, objects)) as restored:
            told = _catch_up(restored, sqlite_file(settings), Path(scratch), keyring)
        told += map(describe_loss, backup.still_lacking(archive, Path(scratch)))
        backup.install(Path(scratch), sqlite_file(settings), objects, known)
    make_private(settings.data_dir)
    return told


def _catch_up(restored: Store, database: Path, scratch: Path, keyring: Keyring) -> list[str]:
    unknown = "so revocations and erasures since the backup cannot be known. Repeat them."
    if not database.exists():
        return [f"There was no store here, {unknown}"]
    is_damaged = backup.is_damaged(database)
    restart = ["The database was damaged. Restart any server that uses it."] if is_damaged else []
    unreadable = [f"The store that was here cannot be read, {unknown}", *restart]
    try:
        replaced = backup.copied(database, scratch, keyring)
    except StoreError:
        return unreadable
    try:
        with closing(replaced):
            told = reapply(replaced, restored)
        backup.carry_over(scratch)
    except StoreError:
        if not is_damaged:
            raise
        return unreadable
    return told + restart


def _require_embedded(settings: Settings) -> None:
    if settings.database_url:
        raise InvalidInput("This is for SQLite. Use pg_dump for PostgreSQL, and copy the bucket.")


def _lines(file: Path | None) -> list[str]:
    return file.read_text().split() if file and file.exists() else []
