"""The operator's OpenID Connect provider: its endpoints, its signing keys and its tokens."""

import asyncio
import base64
import hashlib
import json
import logging
import math
import time
from contextlib import suppress
from typing import Annotated, Any, NamedTuple
from urllib.parse import quote_plus

import httpx
import jwt
from pydantic import AfterValidator, BaseModel

from cfaas.errors import Unauthorized, Unavailable
from cfaas.messages import say
from cfaas.runtime.access import UnknownKey
from cfaas.settings import Settings, protected_url

Claims = dict[str, Any]

ALGORITHMS = [
    *(f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)),
    "EdDSA",
]
PAUSE_SECONDS = 10
"""Between two fetches of the keys, whatever callers send and however the last one ended."""
FRESH_SECONDS, USABLE_SECONDS = 300, 3600
"""Older keys are fetched again in the background, and still older ones are no longer trusted."""
LEEWAY_SECONDS = 30
TIMEOUT_SECONDS = 5
MOST_BYTES, MOST_TOKEN_BYTES = 2**20, 2**15
MOST_EXCHANGES = 16

_FAULTS = (TimeoutError, httpx.HTTPError, httpx.InvalidURL, ValueError, jwt.PyJWTError)
_Url = Annotated[str, AfterValidator(protected_url)]

log = logging.getLogger(__name__)


class _Metadata(BaseModel):
    issuer: str
    authorization_endpoint: _Url
    token_endpoint: _Url
    jwks_uri: _Url
    token_endpoint_auth_methods_supported: list[str] = ["client_secret_basic"]


class _KeySet(BaseModel):
    keys: list[dict[str, Any]]


class _TokenReply(BaseModel):
    id_token: str | None = None
    error: str | None = None


class _Published(NamedTuple):
    metadata: _Metadata
    keys: list[jwt.PyJWK]
    at: float

    def keys_for(self, key_id: str | None) -> list[jwt.PyJWK]:
        return [key for key in self.keys if key_id in (None, key.key_id)]


class Provider:
    """Only the configured issuer, and the endpoints that it publishes, are ever called."""

    def __init__(self, settings: Settings) -> None:
        self.settings, self._issuer = settings, str(settings.oidc_issuer)
        self._client_id = str(settings.oidc_client_id)
        self._known: _Published | None = None
        self._fetching: asyncio.Task[None] | None = None
        self._tried_at = -math.inf
        self._exchanges = asyncio.Semaphore(MOST_EXCHANGES)

    async def authorization_url(self, redirect_uri: str, state: str, verifier: str) -> str:
        endpoint = (await self._published()).metadata.authorization_endpoint
        query = {
            "response_type": "code",
            "client_id": self._client_id,
            "redirect_uri": redirect_uri,
            "scope": " ".join(dict.fromkeys(["openid", *self.settings.oidc_scopes])),
            "state": state,
            "nonce": _nonce(verifier),
            "code_challenge": _hashed(verifier),
            "code_challenge_method": "S256",
        }
        return str(httpx.URL(endpoint).copy_merge_params(query))

    async def redeem(self, code: str, verifier: str, redirect_uri: str) -> Claims:
        """The claims of the ID token that an authorization code stands for."""
        metadata = (await self._published()).metadata
        if self._exchanges.locked():
            raise Unavailable(say("The service is overloaded. Try again."), retry_after=1)
        form = {"grant_type": "authorization_code", "code": code, "code_verifier": verifier}
        sent = self._as_client(metadata, form | {"redirect_uri": redirect_uri})
        try:
            async with self._exchanges, asyncio.timeout(TIMEOUT_SECONDS):
                reply = _TokenReply.model_validate(await _call(metadata.token_endpoint, **sent))
        except _FAULTS as fault:
            log.warning("The identity provider did not redeem a code: %s", type(fault).__name__)
            raise _unreachable() from None
        if not reply.id_token:
            cause = (reply.error or "no id_token")[:100]
            raise Unauthorized(
                say("The identity provider refused ({cause}). Sign in again.", cause=cause)
            )
        claims = await self._verified(reply.id_token, self._client_id)
        is_ours = claims.get("azp", self._client_id) == self._client_id
        if not is_ours or claims.get("nonce") != _nonce(verifier):
            raise Unauthorized(say("The code belongs to another sign-in. Sign in again."))
        return claims

    async def claims(self, token: str) -> Claims:
        """Of a bearer token."""
        return await self._verified(token, self.settings.oidc_audience or self._client_id)

    def _as_client(self, metadata: _Metadata, form: dict[str, str]) -> dict[str, Any]:
        if not self.settings.oidc_client_secret:
            return {"data": form | {"client_id": self._client_id}}
        secret = self.settings.oidc_client_secret.get_secret_value()
        if "client_secret_basic" in metadata.token_endpoint_auth_methods_supported:
            return {"data": form, "auth": (quote_plus(self._client_id), quote_plus(secret))}
        return {"data": form | {"client_id": self._client_id, "client_secret": secret}}

    async def _verified(self, token: str, audience: str) -> Claims:
        try:
            if len(token) > MOST_TOKEN_BYTES:
                raise jwt.DecodeError("It is over 32 KiB")
            key_id = jwt.get_unverified_header(token).get("kid")
            keys = (await self._published(key_id)).keys_for(key_id)
            return await asyncio.to_thread(self._decoded, token, keys, audience)
        except jwt.ExpiredSignatureError:
            raise Unauthorized(say("The token has expired. Get a new one.")) from None
        except jwt.PyJWTError as fault:
            cause = str(fault)[:100].encode(errors="replace").decode()
            raise UnknownKey(say("The token is not accepted: {cause}.", cause=cause)) from None

    def _decoded(self, token: str, keys: list[jwt.PyJWK], audience: str) -> Claims:
        for key in keys:
            with suppress(jwt.InvalidSignatureError, jwt.InvalidAlgorithmError):
                claims = jwt.decode(
                    token,
                    key,
                    ALGORITHMS,
                    {"require": ["exp", "sub"]},
                    audience=audience,
                    issuer=[self._issuer],
                    leeway=LEEWAY_SECONDS,
                )
                if not claims["sub"]:
                    raise jwt.MissingRequiredClaimError("sub")
                return claims
        raise jwt.InvalidSignatureError("None of the provider's keys signed it")

    async def _published(self, key_id: str | None = None) -> _Published:
        """Callers share one fetch, and wait for it only if what is known cannot serve them."""
        known = self._younger_than(USABLE_SECONDS)
        lacking = known is None or not known.keys_for(key_id)
        wanted = lacking or not self._younger_than(FRESH_SECONDS)
        if wanted and not self._fetching and time.monotonic() - self._tried_at >= PAUSE_SECONDS:
            self._fetching = asyncio.create_task(self._fetch())
        if lacking and self._fetching:
            await asyncio.shield(self._fetching)
        if known := self._younger_than(USABLE_SECONDS):
            return known
        raise _unreachable()

    def _younger_than(self, seconds: float) -> _Published | None:
        return self._known if self._known and time.monotonic() - self._known.at < seconds else None

    async def _fetch(self) -> None:
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                discovery = f"{self._issuer.rstrip('/')}/.well-known/openid-configuration"
                metadata = _Metadata.model_validate(await _call(discovery))
                if metadata.issuer != self._issuer:
                    raise ValueError(f"CFAAS_OIDC_ISSUER must be exactly {metadata.issuer}")
                listed = _KeySet.model_validate(await _call(metadata.jwks_uri)).keys
            signing = [key for key in listed if key.get("use", "sig") == "sig"]
            keys = await asyncio.to_thread(jwt.PyJWKSet, signing)
            self._known = _Published(metadata, keys.keys, time.monotonic())
        except _FAULTS as fault:
            log.warning("The identity provider's keys were not fetched: %r", fault)
        finally:
            self._fetching, self._tried_at = None, time.monotonic()


async def _call(url: str, **sent: Any) -> Any:
    """A GET, or a POST of what is `sent`, whose refusal is JSON too. No redirect is followed."""
    # Making a client reads the certificates, which is too slow for the event loop. Plain HTTP is
    # for loopback alone, which no proxy serves.
    proxied, received = url.startswith("https:"), b""
    client = await asyncio.to_thread(httpx.AsyncClient, timeout=None, trust_env=proxied)
    async with client, client.stream("POST" if sent else "GET", url, **sent) as reply:
        if not (sent and reply.is_client_error):
            reply.raise_for_status()
        async for chunk in reply.aiter_bytes():
            if len(received := received + chunk) > MOST_BYTES:
                raise ValueError("The reply is too long.")
    return json.loads(received)


def _hashed(text: str) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).rstrip(b"=").decode()


def _nonce(verifier: str) -> str:
    """It ties the ID token to the browser that began, even where a provider ignores PKCE."""
    return _hashed(f"nonce {verifier}")


def _unreachable() -> Unavailable:
    detail = say("The identity provider cannot be used just now. Try again.")
    return Unavailable(detail, code="provider_unavailable", retry_after=PAUSE_SECONDS)
