"""The operator's language model, behind an OpenAI-compatible endpoint."""

import asyncio
import json
import logging
from typing import Any

import httpx

from cfaas.client.loopback import direct_to_loopback
from cfaas.settings import Settings

MOST_AT_ONCE = 4
"""For each process. A refusal is free, so a flood of them must not pile up on the endpoint."""
MOST_BYTES = 65_536
MOST_TOKENS = 400

log = logging.getLogger(__name__)
_asking: set[object] = set()


async def complete(settings: Settings, prompt: dict[str, Any]) -> str | None:
    """The reply's text. None if the endpoint is busy, slow or broken."""
    if len(_asking) >= MOST_AT_ONCE:
        return None
    _asking.add(place := object())
    try:
        async with asyncio.timeout(settings.language_model_seconds):
            reply = json.loads(await _post(settings, prompt))
        content = reply["choices"][0]["message"]["content"]
        return content if isinstance(content, str) else None
    except (TimeoutError, httpx.HTTPError, ValueError, LookupError, TypeError) as error:
        # Only its kind, since the text may quote a tenant's sentence.
        log.warning("The language model gave no reading: %s", type(error).__name__)
        return None
    finally:
        _asking.discard(place)


async def _post(settings: Settings, prompt: dict[str, Any]) -> bytes:
    url, key = (
        f"{str(settings.language_model_url).rstrip('/')}/chat/completions",
        settings.language_model_key,
    )
    headers = {"Authorization": f"Bearer {key.get_secret_value()}"} if key else {}
    body = prompt | {"model": settings.language_model, "temperature": 0, "max_tokens": MOST_TOKENS}
    received = b""
    # Making a client reads the certificates, which is too slow for the event loop.
    client = await asyncio.to_thread(
        httpx.AsyncClient, timeout=None, mounts=direct_to_loopback(url)
    )
    async with client, client.stream("POST", url, json=body, headers=headers) as reply:
        reply.raise_for_status()
        async for chunk in reply.aiter_bytes():
            if len(received := received + chunk) > MOST_BYTES:
                raise ValueError("The reply is too long.")
    return received
