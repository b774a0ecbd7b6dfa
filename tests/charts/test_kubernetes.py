"""The chart, validated, installed and upgraded on a real API server. No pod is run."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.api import eventually
from tests.support.chart import CHART, ROOT, Rendered, hashed
from tests.support.programs import free_port, program, running

DEFINITION = Path(
    os.environ.get("KUBERAY_DEFINITION", ROOT.parent / "shared/kuberay/ray.io_rayservices.yaml")
)
OPERATORS = {"RayService", "PodMonitor", "PrometheusRule"}
ANY_RAY_SERVICE = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "rayservices.ray.io"},
    "spec": {
        "group": "ray.io",
        "scope": "Namespaced",
        "names": {"kind": "RayService", "plural": "rayservices"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "schema": {
                    "openAPIV3Schema": {
                        "type": "object",
                        "x-kubernetes-preserve-unknown-fields": True,
                    }
                },
            }
        ],
    },
}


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
    cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority": "apiserver.crt"}
    config = {
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": home.name}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (home / "config").write_text(json.dumps(config))

    def run(*arguments, objects=(), client="kubectl"):
        text = "\n".join(map(json.dumps, objects))
        command = [program(client), f"--kubeconfig={home}/config", *arguments]
        alone = {"HOME": str(home)}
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
    rest |= {"privateCA": {"configMap": "ca"}}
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


@pytest.fixture(scope="module")
def definition(kubectl):
    """KubeRay's own. Without it, one that accepts any fields."""
    source = DEFINITION if DEFINITION.exists() else "-"
    run = kubectl("create", f"--filename={source}", objects=[ANY_RAY_SERVICE])
    assert run.returncode == 0, run.stderr
    eventually(lambda: kubectl("get", "rayservices").returncode == 0)


@pytest.mark.skipif(
    not DEFINITION.exists(), reason="Set KUBERAY_DEFINITION to KubeRay's ray.io_rayservices.yaml."
)
def test_the_ray_service_is_valid_by_kuberays_definition(kubectl, definition, charts):
    services = [chart.kinds["RayService"] for chart in charts]
    assert complaints(kubectl, services) is None
    misspelt = services[0] | {"spec": services[0]["spec"] | {"upgradeStrategi": {}}}
    assert "upgradeStrategi" in complaints(kubectl, [misspelt])


def end_migration(kubectl, *conditions):
    """As the Job controller would, which does not run here."""
    moment = "2026-01-01T00:00:00Z"
    status = {"conditions": [{"type": name, "status": "True"} for name in conditions]}
    status |= {"startTime": moment} | (
        {"completionTime": moment} if "Complete" in conditions else {}
    )
    patch = "--subresource=status", "--type=merge", f"--patch={json.dumps({'status': status})}"
    eventually(lambda: kubectl("patch", "job", "cfaas-migrate", *patch).returncode == 0, 60)


def test_an_upgrade_replaces_the_cluster_when_a_secret_has_changed(kubectl, definition):
    def release(*flags, migration=()):
        """Helm's exit status, and the cluster as KubeRay would then compare it."""
        command = "upgrade", "--install", "cfaas", CHART, "--set=privateCA.configMap=ca", *flags
        hooks = "--timeout=60s" if migration else "--no-hooks"
        with ThreadPoolExecutor() as beside:
            helm = beside.submit(kubectl, *command, hooks, client="helm")
            if migration:
                end_migration(kubectl, *migration)
        stored = kubectl("get", "rayservice", "cfaas", "--output=json")
        assert stored.returncode == 0, helm.result().stderr
        return helm.result().returncode, hashed(
            json.loads(stored.stdout)["spec"]["rayClusterConfig"]
        )

    def store(kind, name, **values):
        item = {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}}
        item["stringData" if kind == "Secret" else "data"] = values
        assert kubectl("apply", "-f-", objects=[item]).returncode == 0

    store("Secret", "cfaas", **{"admin-key": "first"})
    status, first = release(migration=("SuccessCriteriaMet", "Complete"))
    assert status == 0
    store("Secret", "cfaas", unused="by the chart")
    assert release("--set=estimators.maxReplicas=5") == (0, first)

    store("Secret", "cfaas", **{"admin-key": "second"})
    assert release(migration=("FailureTarget", "Failed")) == (1, first)
    clusters = [first, release()[1]]
    store("ConfigMap", "ca", **{"ca.crt": "new"})
    clusters += [release()[1], release("--set=workerGroups.cpu.maxReplicas=11")[1]]
    assert len({json.dumps(cluster) for cluster in clusters}) == 4
