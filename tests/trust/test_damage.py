"""Damaged objects, a damaged database, a full disk, and a Ray that does not start."""

import asyncio
import errno
import os
import sys
from contextlib import closing, nullcontext
from types import SimpleNamespace

import polars as pl
import pytest
from sqlalchemy import text
from typer.testing import CliRunner

from cfaas.cli import app as command_line
from cfaas.cli import main
from cfaas.errors import Conflict
from cfaas.runtime import storage
from cfaas.runtime.workers import on_stored
from cfaas.serving import embedded
from cfaas.settings import Settings
from cfaas_tenants import Stale, StoreError, backup
from cfaas_tenants.schema import table_versions
from tests.support import shop
from tests.support.accounts import Account
from tests.support.api import ok, refused

SHOP = "/v1/contexts/shop"


def flip(file):
    data = bytearray(file.read_bytes())
    data[len(data) // 2] ^= 1
    file.write_bytes(data)


DAMAGE = {
    "flipped": flip,
    "cut": lambda file: file.write_bytes(file.read_bytes()[:-1]),
    "missing": lambda file: file.unlink(),
}
damaged = pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)


def run(*arguments):
    return CliRunner().invoke(command_line, list(map(str, arguments)), catch_exceptions=False)


def files(settings, tenant_id, kind="table"):
    return sorted(settings.data_dir.glob(f"objects/{tenant_id}/*/{kind}-*"))


@pytest.fixture
def settings(tmp_path):
    return Settings(data_dir=tmp_path / "live").prepared()


@pytest.fixture
def store(settings):
    with closing(storage.open_store(settings)) as opened:
        opened.migrate()
        yield opened


def publish(store, account):
    contexts = account.store.contexts
    contexts.publish(contexts.stage_model(account.context, b"model", 2), store.queue.claim(1))


def table_of(account):
    return account.store.contexts.read(account.store.contexts.table(account.context))


@damaged
def test_a_lost_table_is_named_and_can_be_replaced(tenant, service, damage):
    damage(*files(service.settings, tenant.tenant_id))
    assert tenant.ask()["rows"] == shop.ROWS
    refused(tenant.upload(shop.table(), method="POST"), 409, "table_damaged")
    erasure = tenant.call("POST", f"{SHOP}/erasures", {"where": {"region": "west"}})
    refused(erasure, 409, "table_damaged")
    for spec in (shop.SPEC | {"constraints": []}, shop.SPEC):
        job = ok(tenant.call("PUT", SHOP, spec))["job"]
        assert tenant.wait(job)["error_code"] == "table_damaged"

    report = tenant.finish(tenant.upload(shop.table(price_effect=3)))["report"]
    assert "not compared" in report["notes"][-1]
    assert tenant.ask()["delta"] == pytest.approx(3, rel=0.1)
    assert tenant.get(SHOP)["status"]["rollback"]["table"] is None


def test_a_lost_table_can_be_rolled_back(tenant, service):
    tenant.finish(tenant.upload(shop.table(price_effect=3)))
    flip(files(service.settings, tenant.tenant_id)[-1])
    assert tenant.finish(tenant.call("POST", f"{SHOP}/rollback", {}))["status"]["rollback"] is None
    assert tenant.ask()["delta"] == pytest.approx(shop.PRICE, rel=0.02)


def test_a_worker_that_finds_its_model_damaged_has_it_fitted_again(store, settings):
    account = Account(store)
    account.upload()
    publish(store, account)
    flip(*files(settings, account.store.id, "model"))
    with pytest.raises(Stale):
        on_stored(store, account.store.contexts.model(account.context), print)
    assert store.queue.unfinished()["queued"] == 1


def test_a_released_table_has_no_checksum_and_is_judged_by_its_size_and_form(store, settings):
    account, data = Account(store), storage.encode_table(pl.read_csv(shop.table()))
    account.upload(data)
    (file,) = files(settings, account.store.id)
    file = file.rename(str(file).rpartition("_")[0])
    with store._database.write() as connection:
        key = file.relative_to(settings.data_dir / "objects").as_posix()
        connection.execute(table_versions.update().values(object=key))
    assert storage.stored_bytes(account.store, account.context) == data
    for broken in (data[:-1], data[:4] + bytes(len(data) - 8) + data[-4:]):
        file.write_bytes(broken)
        with pytest.raises(Conflict, match="damaged"):
            storage.stored_bytes(account.store, account.context)


@damaged
def test_a_backup_saves_the_rest_and_names_what_it_could_not(store, settings, tmp_path, damage):
    hurt, whole, file = Account(store), Account(store), tmp_path / "backup.zip"
    hurt.upload(b"hurt")
    whole.upload(b"whole")
    (table,) = files(settings, hurt.store.id)
    damage(table)
    backed_up = run("backup", file, "--data-dir", settings.data_dir)
    restored = run("restore", file, "--data-dir", tmp_path / "new")
    assert (backed_up.exit_code, restored.exit_code) == (1, 0)
    for told in (backed_up.stderr, restored.stdout):
        assert f"table 1 of the context 'shop' of the tenant {hurt.store.id}" in told
        assert whole.store.id not in told
    with closing(storage.existing_store(Settings(data_dir=tmp_path / "new"))) as new:
        contexts = new.tenant(whole.store.id).contexts
        assert contexts.read(contexts.table(contexts.find("shop"))) == b"whole"
        assert new.find_key(hurt.secret)

    table.write_bytes(b"hurt")
    assert (
        "Left out" not in run("restore", file, "--data-dir", settings.data_dir, "--replace").stdout
    )
    assert table_of(hurt) == b"hurt"


def test_a_backup_that_lacks_only_a_model_succeeds(store, settings, tmp_path):
    account = Account(store)
    account.upload()
    publish(store, account)
    flip(*files(settings, account.store.id, "model"))
    backed_up = run("backup", tmp_path / "backup.zip", "--data-dir", settings.data_dir)
    assert (backed_up.exit_code, "model 1" in backed_up.stderr) == (0, True)


class TestARestoreUnderALiveServer:
    @pytest.fixture(autouse=True)
    def backed_up(self, store, settings, tmp_path):
        """A fit of the table `old` was running at the time."""
        self.account, file = Account(store), tmp_path / "backup.zip"
        self.account.upload(b"old")
        self.lease = store.queue.claim(1)
        run("backup", file, "--data-dir", settings.data_dir)
        self.restore = lambda: run("restore", file, "--data-dir", settings.data_dir, "--replace")

    def replace_the_table(self, store):
        store.queue.skip(self.lease)
        self.account.upload(b"new")
        publish(store, self.account)

    def test_a_deletion_that_was_decided_before_it_takes_nothing(self, store, monkeypatch):
        shelf, decided = self.account.store.shelf, []
        with monkeypatch.context() as slow:
            slow.setattr(shelf, "delete", decided.append)
            self.replace_the_table(store)
        self.restore()
        (key,) = decided
        shelf.delete(key)
        assert table_of(self.account) == b"old"

    def test_a_sweep_at_the_last_moment_takes_nothing(self, store, monkeypatch):
        self.replace_the_table(store)
        copy = backup._copy

        def swept_and_copied(source, target, **options):
            self.account.store.shelf.sweep()
            copy(source, target, **options)

        monkeypatch.setattr(backup, "_copy", swept_and_copied)
        self.restore()
        assert table_of(self.account) == b"old"

    def test_work_that_began_before_it_is_stale_and_the_fit_starts_again(self, store):
        contexts, read = self.account.store.contexts, self.account.context
        staged = contexts.stage_model(read, b"model", 2)
        self.restore()
        with pytest.raises(Stale):
            contexts.publish(staged, self.lease)
        with pytest.raises(Stale):
            self.account.upload(b"new", read)
        assert store.queue.claim(1).job.id == self.lease.job.id

    @pytest.mark.parametrize("spared", [0, 4096], ids=["header", "pages"])
    def test_it_replaces_a_damaged_database(self, store, settings, spared):
        store.close()
        file = storage.sqlite_file(settings)
        file.write_bytes(file.read_bytes()[:spared].ljust(file.stat().st_size, b"x"))
        assert "cannot be known" in self.restore().stdout
        assert table_of(self.account) == b"old"


def test_a_model_is_still_current_after_a_restore(store, settings, tmp_path):
    account = Account(store)
    account.upload()
    publish(store, account)
    run("backup", tmp_path / "backup.zip", "--data-dir", settings.data_dir)
    run("restore", tmp_path / "backup.zip", "--data-dir", settings.data_dir, "--replace")
    context, model = account.store.contexts.answering("shop")
    assert model.revision == context.revision


def test_a_full_disk_is_not_ready_and_refuses_an_upload(operator, monkeypatch):
    def full(**_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    tenant = operator.new_tenant()
    ok(tenant.call("PUT", SHOP, shop.SPEC))
    with monkeypatch.context() as disk:
        disk.setattr("cfaas_tenants.objects.TemporaryFile", lambda dir: open("/dev/full", "wb"))  # noqa: PTH123, SIM115
        disk.setattr("cfaas.api.inputs.TemporaryFile", full)
        unready = operator.http.get("/readyz")
        assert (unready.status_code, unready.json()["code"]) == (503, "store_unavailable")
        refused(tenant.upload(shop.table()), 503, "store_unavailable")
    ok(operator.http.get("/readyz"))


@pytest.mark.parametrize(("version", "cause"), [("0002", "cfaas migrate"), ("9999", "newer")])
@pytest.mark.parametrize("role", ["Gateway", "Estimator"])
def test_a_replica_refuses_another_schema(store, settings, monkeypatch, role, version, cause):
    from cfaas.serving import deployments

    monkeypatch.setattr(os, "nice", lambda _: 0)
    with store._database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = :v"), {"v": version})
    others = (None, None) if role == "Gateway" else ()
    with pytest.raises(StoreError, match=cause):
        asyncio.run(
            getattr(deployments, role).__init__(SimpleNamespace(), lambda: settings, *others)
        )


def test_a_ray_that_is_slow_to_start_is_tried_again_and_then_named_plainly(tmp_path, monkeypatch):
    waits = []

    def slow(**_):
        waits.append(os.environ["RAY_raylet_start_wait_time_s"])  # noqa: SIM112
        raise Exception("The current node timed out during startup.")

    ray = SimpleNamespace(init=slow, shutdown=lambda: None, serve=None)
    monkeypatch.setitem(sys.modules, "ray", ray)
    monkeypatch.setattr(os, "environ", dict(os.environ))
    monkeypatch.setattr(os, "umask", lambda _: 0)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    # This process has other children, which are not the server's to end.
    monkeypatch.setattr(embedded, "_children", set)
    monkeypatch.setattr(embedded, "reaped", nullcontext)
    for name in ("import_module", "use_compile_cache"):
        monkeypatch.setattr(embedded, name, lambda _: None)
    monkeypatch.setattr(sys, "argv", ["cfaas", "serve", "--port=0", f"--data-dir={tmp_path}"])
    with pytest.raises(SystemExit, match=r"^cfaas: Ray did not start\..* timed out during startup"):
        main()
    assert waits == ["60"] * embedded.START_ATTEMPTS
