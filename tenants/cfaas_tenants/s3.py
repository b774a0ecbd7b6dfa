"""Objects in an S3-compatible bucket."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

from obstore.exceptions import BaseError
from obstore.store import S3Store

from cfaas_tenants.errors import Missing, StoreUnavailable


class S3Objects:
    """`url` is `s3://bucket/prefix`. Without a key, the library looks for its host's role."""

    def __init__(self, url: str, **config: Any) -> None:
        with _bucket():
            self._store = S3Store.from_url(
                url,
                config={name: value for name, value in config.items() if value},  # type: ignore[arg-type]
                client_options={
                    "allow_http": (config.get("endpoint") or "").startswith("http://"),
                    "timeout": timedelta(minutes=5),
                },
                retry_config={"max_retries": 4, "retry_timeout": timedelta(seconds=10)},
            )

    def put(self, key: str, data: bytes) -> None:
        # The parts of an unfinished multipart upload are in no listing, so erasure would miss them.
        with _bucket():
            self._store.put(key, data, use_multipart=False)

    def get(self, key: str) -> bytes:
        with _bucket():
            try:
                return bytes(self._store.get(key).bytes())
            except FileNotFoundError:
                raise Missing("The stored table or model no longer exists.") from None

    def delete(self, key: str) -> None:
        with _bucket(), suppress(FileNotFoundError):
            self._store.delete(key)

    def under(self, prefix: str) -> list[str]:
        with _bucket():
            return [entry["path"] for entry in self._store.list(prefix).collect()]


@contextmanager
def _bucket() -> Iterator[None]:
    try:
        yield
    except (BaseError, OSError) as error:
        # The rest is the server's own reply, which may quote the request's credentials.
        cause = str(error).partition("<")[0].splitlines()[0]
        raise StoreUnavailable(f"The object store failed: {cause}") from None
