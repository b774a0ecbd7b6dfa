"""Placement, on a node that has one GPU in Ray's books and none in fact."""

import tempfile
from pathlib import Path

from tests.support.api import eventually
from tests.support.chart import Rendered
from tests.support.cluster import Cluster


def test_estimators_share_a_gpu_and_refuse_to_run_without_it(values, stores):
    estimators = {"gpus": 0.5, "minReplicas": 3, "maxReplicas": 3}
    chart = Rendered(
        values
        | {"estimators": estimators, "gateways": {"minReplicas": 1, "maxReplicas": 1}}
        | {"workerGroups": {"gpu": {"enabled": True}}}
    )
    with (
        tempfile.TemporaryDirectory(prefix="cf-", dir="/tmp", ignore_cleanup_errors=True) as home,
        Cluster(Path(home), stores) as cluster,
    ):
        cluster.start_head(chart.cluster["headGroupSpec"])
        cpu, gpu = (cluster.start_worker(chart.groups[name]) for name in ("cpu", "gpu"))
        cluster.deploy(chart.serve)

        eventually(lambda: len(gpu.replicas("Estimator")) == 2 and cpu.replicas("Gateway"), 240)
        assert (cpu.replicas("Estimator"), gpu.replicas("Gateway")) == ([], [])

        def refusal():
            assert len(gpu.replicas("Estimator")) <= 2
            assert cluster.replicas("Estimator") == []
            return "JAX finds none" in cluster.log.read_text()

        eventually(refusal, 240, pause=0.5)
