"""The Helm chart, rendered."""

import json
import subprocess
from copy import deepcopy
from pathlib import Path

import yaml

from tests.support.programs import program

ROOT = Path(__file__).parents[2]
CHART = ROOT / "charts" / "cfaas"
LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


def helm(*arguments, values=None):
    command = [program("helm"), *map(str, arguments), "--values=-"]
    return subprocess.run(command, input=json.dumps(values or {}), capture_output=True, text=True)


def hashed(cluster):
    """What KubeRay 1.7 compares to decide on a new cluster. No other change reaches the old one.

    See GenerateHashWithoutReplicasAndWorkersToDelete, and its pull requests 2172 and 4569.
    """
    cluster = deepcopy(cluster)
    for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"]):
        for name in ("replicas", "minReplicas", "maxReplicas"):
            group.pop(name, None)
        for name in ("tolerations", "schedulingGates"):
            group["template"]["spec"].pop(name, None)
    return cluster


class Rendered:
    def __init__(self, values=None, example=None, release="cfaas"):
        flags = [f"--values={CHART}/examples/{example}.yaml"] if example else []
        run = helm("template", release, CHART, *flags, values=values)
        assert run.returncode == 0, run.stderr
        self.objects = [item for item in yaml.load_all(run.stdout, LOADER) if item]
        self.kinds = {item["kind"]: item for item in self.objects}
        self.service = self.kinds["RayService"]["spec"]
        self.cluster = self.service["rayClusterConfig"]
        self.groups = {group["groupName"]: group for group in self.cluster["workerGroupSpecs"]}
        self.serve = yaml.safe_load(self.service["serveConfigV2"])
        self.deployments = {d["name"]: d for d in self.serve["applications"][0]["deployments"]}

    def ray_pods(self):
        return [g["template"] for g in (self.cluster["headGroupSpec"], *self.groups.values())]

    def container(self, group="cpu"):
        return self.groups[group]["template"]["spec"]["containers"][0]

    def environment(self):
        """A worker's variables. One from a Secret is given as the Secret's name and key."""
        return {
            item["name"]: item["value"] if "value" in item else item["valueFrom"]["secretKeyRef"]
            for item in self.container()["env"]
        }
