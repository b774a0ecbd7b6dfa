"""The manifests, put to a real API server with strict validation. No pod is run."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.api import eventually
from tests.support.chart import ROOT, Rendered
from tests.support.programs import free_port, program, running

DEFINITION = Path(
    os.environ.get("KUBERAY_DEFINITION", ROOT.parent / "shared/kuberay/ray.io_rayservices.yaml")
)
OPERATORS = {"RayService", "PodMonitor", "PrometheusRule"}


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    from cryptography.hazmat.primitives import serialization as form
    from cryptography.hazmat.primitives.asymmetric import ec

    home = tmp_path_factory.mktemp("kubernetes")
    key = ec.generate_private_key(ec.SECP256R1())
    layout = form.Encoding.PEM, form.PrivateFormat.TraditionalOpenSSL, form.NoEncryption()
    (home / "key").write_bytes(key.private_bytes(*layout))
    (home / "tokens").write_text(f"{home.name},admin,1,system:masters\n")
    store, peers, port = *(f"http://127.0.0.1:{free_port()}" for _ in range(2)), free_port()
    etcd = [program("etcd"), f"--data-dir={home}/etcd", f"--listen-peer-urls={peers}"]
    etcd += [f"--listen-client-urls={store}", f"--advertise-client-urls={store}"]
    etcd += [f"--initial-advertise-peer-urls={peers}", f"--initial-cluster=default={peers}"]
    server = [program("kube-apiserver"), f"--etcd-servers={store}", f"--secure-port={port}"]
    server += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", f"--cert-dir={home}"]
    server += ["--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24"]
    server += [f"--token-auth-file={home}/tokens", "--service-account-issuer=test"]
    server += [f"--service-account-{use}-file={home}/key" for use in ("key", "signing-key")]
    server += ["--disable-admission-plugins=ServiceAccount"]
    client = [program("kubectl"), f"--server=https://127.0.0.1:{port}", f"--token={home.name}"]
    client += [f"--certificate-authority={home}/apiserver.crt", f"--cache-dir={home}/cache"]

    def run(*arguments, objects=()):
        text = "\n".join(map(json.dumps, objects))
        command, alone = [*client, *arguments], {"HOME": str(home)}
        return subprocess.run(command, input=text, env=alone, capture_output=True, text=True)

    with running(etcd, home / "etcd.log"), running(server, home / "server.log"):
        eventually(lambda: run("get", "--raw=/readyz").returncode == 0)
        restricted = "pod-security.kubernetes.io/enforce=restricted"
        eventually(lambda: run("label", "namespace", "default", restricted).returncode == 0)
        yield run


def complaints(kubectl, objects):
    run = kubectl("apply", "--dry-run=server", "--validate=strict", "-f-", objects=objects)
    return run.stderr if run.returncode else None


@pytest.fixture(scope="module")
def charts():
    rest = {"networkPolicy": {"egress": [{"ports": [{"port": 5432}]}]}, "rayAuth": {"secret": "s"}}
    rest |= {"image": {"pullSecrets": ["s"]}, "head": {"nodeSelector": {"pool": "a"}}}
    return [Rendered(), Rendered(example="small"), Rendered(rest, example="production")]


def test_built_in_objects_are_valid_and_every_pod_is_unprivileged(kubectl, charts):
    objects = [item for chart in charts for item in chart.objects if item["kind"] not in OPERATORS]
    production = charts[-1]
    pods = [
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"}, "spec": template["spec"]}
        for template in (*production.ray_pods(), production.kinds["Job"]["spec"]["template"])
    ]
    assert complaints(kubectl, objects + pods) is None
    as_root = pods[0] | {"spec": pods[0]["spec"] | {"securityContext": {}}}
    assert "violates PodSecurity" in complaints(kubectl, [as_root])


@pytest.mark.skipif(
    not DEFINITION.exists(), reason="Set KUBERAY_DEFINITION to KubeRay's ray.io_rayservices.yaml."
)
def test_the_ray_service_is_valid_by_kuberays_definition(kubectl, charts):
    assert kubectl("apply", "--server-side", f"--filename={DEFINITION}").returncode == 0
    eventually(lambda: kubectl("get", "rayservices").returncode == 0)
    services = [chart.kinds["RayService"] for chart in charts]
    assert complaints(kubectl, services) is None
    misspelt = services[0] | {"spec": services[0]["spec"] | {"upgradeStrategi": {}}}
    assert "upgradeStrategi" in complaints(kubectl, [misspelt])
