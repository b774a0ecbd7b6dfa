"""Two ways to reach the service: in this process without Ray, and one real server for all."""

import os
from pathlib import Path

import pytest

from cfaas.settings import use_compile_cache
from tests.support.api import ADMIN_KEY, Api
from tests.support.server import Server

pytest_plugins = ["tests.support.site", "tests.support.stores"]

# Tests run side by side, where idle threads that spin and programs compiled twice cost minutes.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Compiling is most of their time, and is far quicker unoptimised and by the older emitters.
os.environ.setdefault(
    "XLA_FLAGS", "--xla_backend_optimization_level=0 --xla_cpu_use_fusion_emitters=false"
)
use_compile_cache(Path(__file__).parents[1] / ".pytest_cache" / "compiled")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_make_scheduler(config, log):
    """One worker runs all that starts Ray, which gives a node only 30 seconds to come up."""
    from xdist.scheduler import LoadFileScheduling

    class RayTogether(LoadFileScheduling):
        def _split_scope(self, nodeid):
            if nodeid.startswith("tests/console/"):  # They share a browser and their fits.
                return "console"
            starts_ray = nodeid.startswith(("tests/cluster/", "tests/e2e/"))
            return "ray" if starts_ray else super()._split_scope(nodeid)

    return RayTogether(config, log)


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    from cfaas.runtime.service import Service
    from cfaas.settings import Settings

    data_dir = tmp_path_factory.mktemp("service")
    return Service.in_process(Settings(data_dir=data_dir, admin_key=ADMIN_KEY, database_url=None))


@pytest.fixture(scope="session")
def app(service):
    """An HTTP client for the application, with its job runner going."""
    from starlette.testclient import TestClient

    from cfaas.api import create_app

    with TestClient(create_app(service)) as client:
        yield client


@pytest.fixture(scope="session")
def fits():
    return {}


@pytest.fixture
def operator(app, fits, monkeypatch):
    """The operator's view of `app`. A spec and table that any test has fitted are fitted once."""
    from cfaas import engine

    fit_model = engine.fit_model

    def fit_once(spec, table, progress=None, earlier=None, **options):
        key = spec.model_dump_json(), table.write_csv(), repr(options)
        if key not in fits:
            fits[key] = fit_model(spec, table, progress, earlier=earlier, **options)
        return fits[key]

    monkeypatch.setattr(engine, "fit_model", fit_once)
    return Api(app, ADMIN_KEY)


@pytest.fixture
def tenant(operator):
    """A new tenant whose bucket does not refill, with the context `shop` fitted."""
    return operator.new_tenant(refill_per_second=0).load()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """`cfaas serve` with two Gateways. A test that disturbs it waits until it has recovered."""
    running = Server(tmp_path_factory.mktemp("server"), "--gateways=2")
    yield running
    running.stop()
