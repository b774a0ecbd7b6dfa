"""Keeps requests for this machine away from any proxy that the environment names."""

from contextlib import suppress
from ipaddress import ip_address

import httpx


def direct_to_loopback(url: str) -> dict[str, None] | None:
    """httpx's `mounts`. A proxy would read the key, and then call its own loopback."""
    with suppress(ValueError, httpx.InvalidURL):
        host = httpx.URL(url).host
        named = host.removesuffix(".").rpartition(".")[2] == "localhost"
        if named or ip_address(host).is_loopback or ip_address(host).is_unspecified:
            return dict.fromkeys(("http://", "https://", "all://"))
    return None
