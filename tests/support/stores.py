"""A real PostgreSQL and a real S3-compatible server on loopback, as fixtures.

Endpoints and credentials are always given, so that no client looks for them elsewhere.
"""

import json
import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psycopg
import pytest
from sqlalchemy import make_url

from cfaas_tenants import S3Objects, StoreUnavailable
from tests.support.api import eventually
from tests.support.programs import free_port, free_ports, program, running

MASTER_KEY = "a-master-key-for-tests-and-nothing-else"
PASSWORD = "the-stores-password"


def postgres_program(name):
    """Debian keeps them off the PATH."""
    return next(map(str, Path("/usr/lib/postgresql").glob(f"*/bin/{name}")), None) or program(name)


class Postgres:
    def __init__(self, folder):
        (self.port,), self.data = free_ports(1), folder / "data"
        # PostgreSQL refuses to run as root.
        self.user = "nobody" if os.geteuid() == 0 else None
        self._options = {"user": self.user, "cwd": folder, "stdout": subprocess.DEVNULL}
        (folder / "password").write_text(PASSWORD)
        if self.user:
            shutil.chown(folder, self.user)
        login = ["--username=cfaas", "--pwfile=password", "--auth=scram-sha-256"]
        command = [
            postgres_program("initdb"),
            "--no-sync",
            "--encoding=UTF8",
            "--locale=C",
            *login,
            "data",
        ]
        subprocess.run(command, check=True, **self._options)
        self.start()

    def start(self):
        settings = f"-p {self.port} -h 127.0.0.1 -k '' -F"
        self._control("start", "--log=log", f"--options={settings}")

    def stop(self):
        self._control("stop", "--mode=immediate")

    def url(self, database):
        return f"postgresql://cfaas:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"test_{secrets.token_hex(6)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def _control(self, *arguments):
        command = [postgres_program("pg_ctl"), "--pgdata=data", "--wait", *arguments]
        subprocess.run(command, check=True, **self._options)


@contextmanager
def pgbouncer(postgres, url, connections):
    """The URL of the same database behind PgBouncer in transaction mode."""
    port = free_port()
    command = [shutil.which("pgbouncer", path="/usr/sbin") or program("pgbouncer"), "pgbouncer.ini"]
    pooled = make_url(url).set(port=port).render_as_string(hide_password=False)
    settings = {
        "listen_addr": "127.0.0.1",
        "listen_port": port,
        "unix_socket_dir": "",
        "auth_type": "scram-sha-256",
        "auth_file": "users",
        "pool_mode": "transaction",
        "default_pool_size": connections,
        "server_round_robin": 1,
    }

    def ready():
        assert process.poll() is None, (folder / "log").read_text()
        with suppress(psycopg.OperationalError), psycopg.connect(pooled):
            return True

    with tempfile.TemporaryDirectory(prefix="cfaas-pool-") as name:
        folder = Path(name)
        lines = ["[databases]", f"* = host=127.0.0.1 port={postgres.port}", "[pgbouncer]"]
        lines += [f"{key} = {value}" for key, value in settings.items()]
        (folder / "pgbouncer.ini").write_text("\n".join([*lines, ""]))
        (folder / "users").write_text(f'"cfaas" "{PASSWORD}"\n')
        if postgres.user:
            for path in (folder, *folder.iterdir()):
                shutil.chown(path, postgres.user)
        with running(command, folder / "log", cwd=folder, user=postgres.user) as process:
            eventually(ready)
            yield pooled


class Seaweed:
    def __init__(self, folder):
        names = [
            f"{part}.port{kind}"
            for part in ("master", "volume", "filer", "s3")
            for kind in ("", ".grpc")
        ]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.endpoint = f"http://127.0.0.1:{ports['s3.port']}"
        credentials = [{"accessKey": "cfaas", "secretKey": PASSWORD}]
        identity = {"name": "cfaas", "credentials": credentials, "actions": ["Admin"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        flags = ports | {
            "dir": folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.raftHashicorp": "true",
            "master.electionTimeout": "300ms",
            "master.heartbeatInterval": "100ms",
            "master.volumeSizeLimitMB": 64,
            "volume.minFreeSpace": "100MiB",
            "filer.localSocket": folder / "filer.sock",
            "s3": "true",
            "s3.config": folder / "s3.json",
            "s3.localSocket": folder / "s3.sock",
            "s3.port.iceberg": 0,
        }
        command = [
            program("weed"),
            "server",
            *(f"-{name}={value}" for name, value in flags.items()),
        ]
        with (folder / "log").open("w") as log:
            self.process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        self._bucket = f"http://127.0.0.1:{ports['filer.port']}/buckets/cfaas/"

    def ready(self):
        assert self.process.poll() is None, "SeaweedFS ended before it was ready."
        with suppress(httpx.TransportError, StoreUnavailable):
            httpx.post(self._bucket, trust_env=False)
            self.objects("probe").put("probe", b"probe")
            return True

    def objects(self, prefix, secret=PASSWORD):
        login = {"access_key_id": "cfaas", "secret_access_key": secret, "region": "us-east-1"}
        return S3Objects(f"s3://cfaas/{prefix}", endpoint=self.endpoint, **login)


@pytest.fixture(scope="session")
def postgres():
    # Not under pytest's own folder, which another user cannot enter.
    with tempfile.TemporaryDirectory(prefix="cfaas-pg-") as folder:
        server = Postgres(Path(folder))
        yield server
        server.stop()


@pytest.fixture(scope="session")
def seaweed():
    with tempfile.TemporaryDirectory(prefix="cfaas-s3-") as folder:
        server = Seaweed(Path(folder))
        try:
            eventually(server.ready, 90)
            yield server
        finally:
            server.process.kill()
            server.process.wait()


def new_stores(postgres, seaweed):
    """Fields of `Settings` for an empty database and an empty prefix of the bucket."""
    return {
        "database_url": postgres.new_database(),
        "objects_url": f"s3://cfaas/{secrets.token_hex(6)}",
        "s3_endpoint": seaweed.endpoint,
        "s3_region": "us-east-1",
        "s3_access_key_id": "cfaas",
        "s3_secret_access_key": PASSWORD,
        "master_key": MASTER_KEY,
    }


@pytest.fixture
def real_stores(postgres, seaweed):
    return new_stores(postgres, seaweed)
