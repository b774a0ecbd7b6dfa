"""No change of values is lost, and none stops a replica before its successor runs."""

import os
import subprocess
import sys
from functools import reduce

import pytest
from ray.serve._private.application_state import get_app_code_version
from ray.serve.schema import ServeApplicationSchema

from tests.support.chart import Rendered, hashed

TOLERATIONS = [{"key": "spot", "operator": "Exists"}]


@pytest.fixture(scope="module")
def before():
    return Rendered(example="production")


def changed(path, value):
    values = reduce(lambda inner, name: {name: inner}, reversed(path.split(".")), value)
    return Rendered(values, example="production")


def restarts(chart):
    """What Ray 2.61 restarts a replica for: see `DeploymentVersion.requires_actor_restart`."""
    code = get_app_code_version(ServeApplicationSchema(**chart.serve["applications"][0]))
    return [
        (code, each["ray_actor_options"], each.get("max_replicas_per_node"))
        for each in chart.deployments.values()
    ]


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("workerGroups.cpu.minReplicas", 4),
        ("workerGroups.cpu.maxReplicas", 21),
        ("workerGroups.cpu.tolerations", TOLERATIONS),
        ("workerGroups.gpu.maxReplicas", 5),
        ("workerGroups.gpu.tolerations", []),
        ("head.tolerations", TOLERATIONS),
        ("gateways.cpus", 2),
        ("gateways.maxPerPod", 2),
        ("estimators.gpus", 0.5),
        ("estimators.gpuMemoryShare", 0.2),
        ("estimators.maxPerPod", 2),
        ("fits.max", 9),
        ("modelCacheBytes", 2**31),
    ],
)
def test_a_change_to_pods_or_settings_starts_a_new_cluster(before, path, value):
    """KubeRay then gives the new Serve config to the new cluster alone."""
    assert hashed(changed(path, value).cluster) != hashed(before.cluster)


@pytest.mark.parametrize("part", ["gateways", "estimators"])
@pytest.mark.parametrize("name", ["minReplicas", "maxReplicas", "targetOngoingRequests"])
def test_a_change_to_scaling_applies_in_place_and_restarts_nothing(before, part, name):
    after = changed(f"{part}.{name}", 5)
    assert after.serve != before.serve
    assert (after.cluster, restarts(after)) == (before.cluster, restarts(before))
    most = after.deployments["Estimator"]["autoscaling_config"]["max_replicas"]
    assert after.deployments["Gateway"]["user_config"] == {"estimators": most}


def test_a_drain_leaves_a_successor_minutes_to_start(before):
    """Ray stops a replica at the drain's deadline less its graceful timeout, successor or none.

    See `DeploymentState._partition_groups_to_stop` and `Node._drain_node_before_shutdown`.
    """
    name = "RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S"
    read = [sys.executable, "-c", f"from ray._private import ray_constants as c; print(c.{name})"]
    drain = float(
        subprocess.check_output(read, env=os.environ | {name: before.environment()[name]})
    )
    graceful = max(each["graceful_shutdown_timeout_s"] for each in before.deployments.values())
    assert drain - graceful >= 180
    for group in before.groups.values():
        pod = group["template"]["spec"]
        _, pause = pod["containers"][0]["lifecycle"]["preStop"]["exec"]["command"]
        assert pod["terminationGracePeriodSeconds"] > int(pause) + drain
