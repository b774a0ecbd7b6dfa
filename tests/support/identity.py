"""A real OpenID Connect provider on loopback: `oidc-provider`, from npm."""

import json
import os
import secrets
import socket
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from cfaas.settings import Settings
from tests.support.api import eventually
from tests.support.programs import free_port, program, running

FOLDER = Path(__file__).with_name("provider")
AUDIENCE, SECRET = "urn:cfaas", "a secret: 100% + more"


class IdentityProvider:
    """Its clients are `public` and `private`, which return to `redirect_uri`, and `program`.

    Its page asks only for an account. It has no password.
    """

    def __init__(self, folder, redirect_uri):
        if not (FOLDER / "node_modules").exists():
            stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            stop("The identity provider is not installed. Run .ci/install-provider.")
        self.port, self.redirect_uri, self._accounts = free_port(), redirect_uri, {}
        self.issuer = f"http://127.0.0.1:{self.port}"
        self._file, self._log = folder / "provider.json", folder / "provider.log"
        self._process = ExitStack()
        self.start()

    def start(self):
        """With a new signing key."""
        self._key, self._key_id = rsa.generate_private_key(65537, 2048), secrets.token_hex(4)
        self._save()
        command = [program("node"), FOLDER / "serve.mjs", self._file]
        node = self._process.enter_context(running(command, self._log))
        eventually(lambda: self._up(node))

    def stop(self):
        self._process.close()

    def settings(self, **changes):
        return Settings(**{"oidc_issuer": self.issuer, "oidc_client_id": "public"} | changes)

    def set_account(self, account, **claims):
        self._accounts[account] = claims
        self._save()

    def authorize(self, url, account):
        """What a browser brings back from `url`, once `account` has signed in there."""
        with httpx.Client(base_url=self.issuer, trust_env=False) as browser:
            page = browser.get(url).headers["location"]
            resume = browser.post(page, data={"account": account}).headers["location"]
            return httpx.URL(browser.get(resume).headers["location"]).params

    def access_token(self):
        """For the account `program`, by the client credentials grant."""
        form = {"grant_type": "client_credentials", "resource": AUDIENCE}
        form |= {"client_id": "program", "client_secret": SECRET}
        return httpx.post(f"{self.issuer}/token", data=form, trust_env=False).json()["access_token"]

    def token(self, key=None, key_id=None, algorithm="RS256", **claims):
        """One that the provider itself may refuse to issue. A claim of None is left out."""
        usual = {"iss": self.issuer, "aud": "public", "sub": "one", "exp": time.time() + 600}
        kept = {name: value for name, value in (usual | claims).items() if value is not None}
        key = None if algorithm == "none" else key or self._key
        return jwt.encode(kept, key, algorithm, {"kid": key_id or self._key_id})

    def calls(self, request):
        return self._log.read_text().splitlines().count(request)

    def _up(self, node):
        assert node.poll() is None, self._log.read_text()
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def _save(self):
        pages = {"redirect_uris": [self.redirect_uri]}
        clients = [
            pages | {"client_id": "public", "token_endpoint_auth_method": "none"},
            pages | {"client_id": "private", "client_secret": SECRET},
            {"client_id": "program", "client_secret": SECRET, "response_types": []}
            | {"grant_types": ["client_credentials"]}
            | {"token_endpoint_auth_method": "client_secret_post"},
        ]
        key = jwt.algorithms.RSAAlgorithm.to_jwk(self._key, as_dict=True)
        key = {name: its for name, its in key.items() if name != "key_ops"} | {"kid": self._key_id}
        given = {"port": self.port, "audience": AUDIENCE, "accounts": self._accounts}
        self._file.write_text(json.dumps(given | {"clients": clients, "keys": [key]}))
