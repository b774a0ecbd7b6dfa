"""The chart's init container and variables, against servers whose authority is private."""

import os
import shutil
import ssl
import subprocess
from contextlib import suppress
from pathlib import Path

import certifi
import psycopg
import pytest

import cfaas
from cfaas_tenants import S3Objects, StoreUnavailable
from tests.support.api import eventually
from tests.support.chart import Rendered
from tests.support.programs import program
from tests.support.stand_ins import answering


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """It has the authority's `ca.crt`, and `server.crt` and `server.key` for 127.0.0.1."""
    home = tmp_path_factory.mktemp("authority")
    new = [program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes"]
    authority = ["-addext", "keyUsage=keyCertSign"]
    server = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "subjectAltName=IP:127.0.0.1"]
    server += ["-addext", "basicConstraints=CA:FALSE"]
    for name, options in (("ca", authority), ("server", server)):
        files = ["-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.crt"]
        subprocess.run([*new, *files, *options], cwd=home, check=True, capture_output=True)
    return home


@pytest.fixture(scope="module")
def variables(home):
    """Those that a private authority adds, once the init container has run in `home`."""
    chart, plain = Rendered({"privateCA": {"configMap": "ca"}}), Rendered().environment()
    added = {name: value for name, value in chart.environment().items() if name not in plain}
    for pod in (*chart.ray_pods(), chart.kinds["Job"]["spec"]["template"]):
        (init,), (main,) = pod["spec"]["initContainers"], pod["spec"]["containers"]
        assert all({"name": name, "value": added[name]} in main["env"] for name in added)

    def local(text):
        text = text.replace("/tmp/", f"{home}/").replace("/private-ca/", f"{home}/")
        return text.replace("/etc/ssl/certs/ca-certificates.crt", certifi.where())

    subprocess.run(list(map(local, init["command"])), check=True)
    return {name: local(value) for name, value in added.items()}


def test_the_public_authorities_are_kept(variables):
    assert Path(certifi.where()).read_text() in Path(variables["SSL_CERT_FILE"]).read_text()


def test_the_object_store_and_other_https_servers_are_trusted(home, variables, monkeypatch):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(home / "server.crt", home / "server.key")
    login = {"access_key_id": "id", "secret_access_key": "key", "region": "us-east-1"}
    with answering(lambda _: 7, tls) as port:
        url = f"https://127.0.0.1:{port}"
        with pytest.raises(cfaas.Unavailable, match="CERTIFICATE_VERIFY_FAILED"):
            cfaas.Client(url, "key", retries=0).request("GET", "/")
        with pytest.raises(StoreUnavailable):
            S3Objects("s3://bucket", endpoint=url, **login).get("key")
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        assert cfaas.Client(url, "key").request("GET", "/") == 7
        assert S3Objects("s3://bucket", endpoint=url, **login).get("key") == b"7"


def test_the_database_is_reached_only_over_checked_tls(home, variables, postgres, monkeypatch):
    def set_tls(state):
        with psycopg.connect(url, autocommit=True, sslmode="disable") as connection:
            connection.execute(f"ALTER SYSTEM SET ssl = {state}")
            connection.execute("SELECT pg_reload_conf()")

    def is_encrypted():
        with suppress(psycopg.OperationalError), psycopg.connect(url) as connection:
            return connection.pgconn.ssl_in_use

    url, owner = postgres.url("postgres"), postgres.data.stat()
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(psycopg.OperationalError, match="SSL was required"):
        psycopg.connect(url)
    for name in ("server.crt", "server.key"):
        os.chown(shutil.copy(home / name, postgres.data), owner.st_uid, owner.st_gid)
    set_tls("on")
    try:
        eventually(is_encrypted, 30)
    finally:
        set_tls("off")
