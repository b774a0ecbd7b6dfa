"""Slows the guessing of keys, without letting a guesser lock anyone out."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import IPv6Address, IPv6Network

from cachetools import LRUCache
from pydantic import SecretStr

from cfaas.errors import Throttled
from cfaas.messages import say
from cfaas.runtime.access import UnknownKey, is_operators

BURST = 60
"""The unknown keys, or the sign-ins, that one address may send at once. It gains one a second."""
MAX_ADDRESSES = 100_000


class _Allowances:
    def __init__(self) -> None:
        self._forgiven_at: LRUCache[str, float] = LRUCache(MAX_ADDRESSES)
        self._lock = threading.Lock()

    def take(self, address: str) -> bool:
        """False if the address has none left."""
        holder = _holder(address)
        with self._lock:
            now = time.monotonic()
            owed = max(self._forgiven_at.get(holder, now) - now, 0) + 1
            if owed <= BURST:
                self._forgiven_at[holder] = now + owed
        return owed <= BURST


class AuthThrottle:
    """A tenant's key always passes: it cannot be guessed, and many may share a proxy's address.

    The operator may have chosen a weak key. So from an address that has no guesses left, that key
    is refused like a wrong one, unless the operator has used the address before.
    """

    def __init__(self, admin_key: SecretStr | None) -> None:
        self._admin_key = admin_key
        self._guesses = _Allowances()
        self._operators: set[str] = set()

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
        if not self._guesses.take(address):
            raise Throttled(
                say("Too many wrong keys have come from this address. Check the key, then retry."),
                code="too_many_failures",
                retry_after=1,
            )


class SignInThrottle:
    """Apart from wrong keys, so that a program with a stale one keeps nobody from signing in."""

    def __init__(self) -> None:
        self._tries = _Allowances()

    def count(self, address: str) -> None:
        if not self._tries.take(address):
            detail = say("Too many sign-ins have come from this address. Try again.")
            raise Throttled(detail, retry_after=1)


def _holder(address: str) -> str:
    """One host may use any address in its IPv6 /64."""
    try:
        parsed = IPv6Address(address)
    except ValueError:
        return address[:64]
    return str(parsed.ipv4_mapped or IPv6Network((int(parsed), 64), strict=False))
