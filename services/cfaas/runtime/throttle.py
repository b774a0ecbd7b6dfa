"""Slows the guessing of keys, without letting a guesser lock anyone out."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from cachetools import LRUCache
from pydantic import SecretStr

from cfaas.errors import Throttled
from cfaas.messages import say
from cfaas.runtime.access import UnknownKey, is_operators

BURST = 60
"""The unknown keys that one address may send at once. It gets one more each second."""
MAX_ADDRESSES = 100_000


class AuthThrottle:
    """A tenant's key always passes: it cannot be guessed, and many may share a proxy's address.

    The operator may have chosen a weak key. So from an address that has no guesses left, that key
    is refused like a wrong one, unless the operator has used the address before.
    """

    def __init__(self, admin_key: SecretStr | None) -> None:
        self._admin_key = admin_key
        self._forgiven_at: LRUCache[str, float] = LRUCache(MAX_ADDRESSES)
        self._operators: set[str] = set()
        self._lock = threading.Lock()

    @contextmanager
    def attempt(self, address: str, secret: str) -> Iterator[None]:
        """Wrap all that may tell the caller whether `secret` is a key."""
        try:
            yield
        except UnknownKey:
            self._count(address)
            raise
        self._admit(address, secret)

    def _admit(self, address: str, secret: str) -> None:
        if is_operators(self._admin_key, secret) and address not in self._operators:
            self._count(address)
            self._operators.add(address)

    def _count(self, address: str) -> None:
        with self._lock:
            now = time.monotonic()
            owed = max(self._forgiven_at.get(address, now) - now, 0) + 1
            if owed > BURST:
                raise Throttled(
                    say(
                        "Too many wrong keys have come from this address. Check the key, then"
                        " retry."
                    ),
                    code="too_many_failures",
                    retry_after=1,
                )
            self._forgiven_at[address] = now + owed
