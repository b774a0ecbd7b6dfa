"""One cluster for all these tests: a head and two workers, on PostgreSQL and object storage."""

import tempfile
from pathlib import Path

import pytest

from tests.support.chart import Rendered
from tests.support.cluster import Cluster
from tests.support.collector import collecting
from tests.support.stores import new_stores


@pytest.fixture(scope="module")
def collector():
    with collecting() as running:
        yield running


@pytest.fixture(scope="module")
def stores(postgres, seaweed):
    return new_stores(postgres, seaweed)


@pytest.fixture(scope="module")
def values(stores, collector):
    prompt = {"OTEL_BSP_SCHEDULE_DELAY": "200", "OTEL_METRIC_EXPORT_INTERVAL": "1000"}
    return {
        "objects": {"url": stores["objects_url"], "endpoint": stores["s3_endpoint"]},
        "gateways": {"minReplicas": 2, "maxReplicas": 2},
        "estimators": {"minReplicas": 2, "maxReplicas": 2, "maxPerPod": 1},
        "fits": {"shards": 2},
        "telemetry": {"otlp": {"endpoint": collector.endpoints["http/protobuf"], "metrics": True}},
        "extraEnv": [{"name": name, "value": value} for name, value in prompt.items()],
    }


@pytest.fixture(scope="module")
def chart(values):
    return Rendered(values)


@pytest.fixture(scope="module")
def cluster(chart, stores):
    # Not under pytest's own folder, whose path is too long for Ray's sockets.
    with (
        tempfile.TemporaryDirectory(prefix="cf-", dir="/tmp", ignore_cleanup_errors=True) as home,
        Cluster(Path(home), stores) as running,
    ):
        running.callback(lambda: print(running.log.read_text()[-20_000:]))
        running.start_head(chart.cluster["headGroupSpec"])
        migration = running.run(chart.kinds["Job"]["spec"]["template"]["spec"]["containers"][0])
        assert migration.returncode == 0, migration.stderr
        for _ in range(chart.groups["cpu"]["replicas"]):
            running.start_worker(chart.groups["cpu"])
        running.deploy(chart.serve)
        running.wait_until_running()
        yield running
