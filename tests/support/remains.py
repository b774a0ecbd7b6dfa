"""What a store still holds, as someone with its folder and its master key would read it."""

import subprocess
from contextlib import closing, contextmanager

import polars as pl

from cfaas.runtime import storage
from cfaas.settings import Settings
from cfaas_tenants import Missing


@contextmanager
def store_in(data_dir):
    with closing(storage.existing_store(Settings(data_dir=data_dir))) as store:
        yield store


def places_holding(settings, *markers):
    """The files, decoded tables and decrypted records in which any marker is found."""
    return sorted(
        {
            place
            for place, content in _contents(settings)
            if any(form in content for marker in markers for form in _forms(marker))
        }
    )


def _forms(marker):
    if isinstance(marker, bytes):
        return [marker]
    return [marker.encode(), marker.encode("utf-32-le")]  # NumPy's strings are UTF-32.


def _contents(settings):
    for path in settings.data_dir.rglob("*"):
        if path.is_file():
            yield f"file {path.relative_to(settings.data_dir)}", _read(path)
    objects = storage.open_objects(settings)
    for key in objects.under(""):
        try:
            content = objects.get(key)
        except Missing:  # A running server has deleted it since.
            continue
        yield f"object {key}", content
        if "/table-" in key:
            yield f"table {key}", pl.read_parquet(content).write_csv().encode()
    with closing(storage.existing_store(settings)) as store:
        for tenant in store.each_tenant():
            for record in tenant.audit.page(None, 10**6)[0]:
                yield f"record {record.id}", (record.request or b"") + (record.reply or b"")


def _read(path):
    # Closing a file that SQLite has open would drop this process's locks on it.
    if ".sqlite" in path.name:
        return subprocess.run(["cat", path], capture_output=True).stdout
    return path.read_bytes()
