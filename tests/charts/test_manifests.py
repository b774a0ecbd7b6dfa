"""What each of the chart's switches renders."""

import re

import pytest

from tests.support.chart import CHART, ROOT, Rendered, helm

GPUS = {"estimators": {"gpus": 0.25}, "workerGroups": {"gpu": {"enabled": True}}}


@pytest.fixture(scope="module")
def default():
    return Rendered()


@pytest.fixture(scope="module")
def production():
    return Rendered(example="production")


@pytest.mark.parametrize("examples", [[], *([path] for path in sorted(CHART.glob("examples/*")))])
def test_it_lints(examples):
    run = helm("lint", "--strict", CHART, *(f"--values={path}" for path in examples))
    assert run.returncode == 0, run.stdout


def test_switches_add_and_remove_objects(default, production):
    core, usual = {"RayService", "ServiceAccount", "Pod"}, ("migration", "networkPolicy")
    off = Rendered({name: {"enabled": False} for name in (*usual, "disruptionBudget")})
    assert set(off.kinds) == core
    assert set(default.kinds) == core | {"Job", "NetworkPolicy", "PodDisruptionBudget"}
    added = set(production.kinds) - set(default.kinds)
    assert added == {"Ingress", "PodMonitor", "PrometheusRule", "ConfigMap"}


def test_switches_of_the_ray_cluster(default, production):
    assert default.cluster["authOptions"] == {"mode": "token"}
    assert default.cluster["enableInTreeAutoscaling"]
    assert "gcsFaultToleranceOptions" not in default.cluster
    assert production.cluster["gcsFaultToleranceOptions"] == {
        "redisAddress": "redis:6379",
        "redisPassword": {
            "valueFrom": {"secretKeyRef": {"name": "cfaas", "key": "redis-password"}}
        },
    }
    assert Rendered({"rayAuth": {"secret": "own"}}).cluster["authOptions"]["secretName"] == "own"
    off = Rendered({"rayAuth": {"enabled": False}, "autoscaling": {"enabled": False}}).cluster
    assert not off["enableInTreeAutoscaling"]
    assert not {"authOptions", "autoscalerOptions"} & set(off)


def test_the_serve_config_is_rays_and_scales_each_deployment_alone(production):
    from ray.serve.schema import ServeDeploySchema

    (application,) = ServeDeploySchema.model_validate(production.serve).applications
    scaling = {d.name: d.autoscaling_config for d in application.deployments}
    assert [scaling[name]["min_replicas"] for name in ("Gateway", "Estimator")] == [3, 2]


def test_only_estimators_go_to_gpus(default):
    assert list(default.groups) == ["cpu"]
    chart = Rendered(GPUS)
    asked = {name: d["ray_actor_options"] for name, d in chart.deployments.items()}
    assert asked["Gateway"] == {"num_cpus": 1, "num_gpus": 0}
    assert asked["Estimator"] == {"num_cpus": 0, "num_gpus": 0.25}
    assert chart.groups["gpu"]["rayStartParams"] == {"num-cpus": "0", "num-gpus": "1"}
    assert chart.cluster["headGroupSpec"]["rayStartParams"]["num-cpus"] == "0"
    assert chart.container("gpu")["image"] == chart.container("cpu")["image"] + "-cuda"
    assert chart.container("gpu")["resources"]["limits"]["nvidia.com/gpu"] == "1"
    assert "nvidia.com/gpu" not in chart.container("cpu")["resources"]["limits"]


def test_nothing_in_it_blocks_an_upgrade(production):
    assert production.service["upgradeStrategy"] == {"type": "NewCluster"}
    assert production.service["rayClusterDeletionDelaySeconds"] == 120
    assert "headService" not in production.cluster["headGroupSpec"]
    assert "externalStorageNamespace" not in production.cluster["gcsFaultToleranceOptions"]
    for pod in production.ray_pods():
        assert {"name": "serve", "containerPort": 8000} in pod["spec"]["containers"][0]["ports"]
    job = production.kinds["Job"]
    assert job["metadata"]["annotations"]["helm.sh/hook"] == "pre-install,pre-upgrade"
    assert job["spec"]["activeDeadlineSeconds"] < 300  # Helm's own patience.
    assert "serviceAccountName" not in job["spec"]["template"]["spec"]  # It is not yet made.


def test_secrets_are_only_referred_to(default):
    environment = default.environment()
    secret = {name for name in environment if re.search("KEY|DATABASE_URL", name)}
    assert len(secret) == 5
    assert all(environment[name]["name"] == "cfaas" for name in secret)
    by_identity = Rendered({"objects": {"secret": ""}}).environment()
    assert by_identity["CFAAS_S3_AMBIENT_CREDENTIALS"] == "true"
    assert "CFAAS_S3_ACCESS_KEY_ID" not in by_identity


def test_every_variable_of_ours_is_a_setting_with_a_valid_value(monkeypatch):
    from cfaas.settings import Settings

    origins = ["https://a.example.com", "https://b.example.com"]
    grant = {"claim": "groups", "value": "analysts, north", "tenant": "ten_01", "role": "viewer"}
    oidc = {"issuer": "https://login.example.com", "clientId": "cfaas", "secret": "sso"}
    values = {"corsOrigins": origins, "oidc": oidc | {"grants": [grant], "roleClaim": "rank"}}
    environment = Rendered(values, example="production").environment()
    ours = {name: value for name, value in environment.items() if name.startswith("CFAAS_")}
    assert set(ours) <= {f"CFAAS_{name.upper()}" for name in Settings.model_fields}
    assert ours["CFAAS_OIDC_CLIENT_SECRET"] == {"name": "sso", "key": "oidc-client-secret"}
    for name, value in ours.items():
        monkeypatch.setenv(name, value if isinstance(value, str) else "a secret")
    settings = Settings()
    assert (settings.estimator_gpus, settings.max_fits, settings.fit_shards) == (0.25, 8, 8)
    assert (settings.model_cache_bytes, settings.database_pool_size) == (2**30, 3)
    assert (settings.cors_origins, settings.trusted_proxies) == (origins, ["10.244.0.0/16"])
    assert (settings.oidc_role_claim, settings.oidc_name_claim) == ("rank", "email")
    assert [dict(each) for each in settings.oidc_grants] == [grant]


def test_the_stated_numbers_of_connections_are_true(default, production):
    def connections(chart, replicas):
        variables = chart.environment()
        pools = sum(d["autoscaling_config"][replicas] for d in chart.deployments.values())
        each = sum(int(variables[f"CFAAS_DATABASE_POOL_{end}"]) for end in ("SIZE", "OVERFLOW"))
        return (pools + int(variables["CFAAS_MAX_FITS"])) * each

    # PostgreSQL allows 100, and keeps 3 of them for superusers.
    assert connections(default, "max_replicas") + connections(default, "min_replicas") <= 97
    most, least = connections(production, "max_replicas"), connections(production, "min_replicas")
    said = f"= {most} connections to the database, and an upgrade adds {least}."
    assert said in (CHART / "examples" / "production.yaml").read_text()


def test_every_pods_scratch_space_is_bounded():
    """The kubelet holds a pod's limit against all its emptyDirs, and so against KubeRay's own."""
    chart = Rendered({"tmpSize": "3Gi"}, example="production")
    for pod in (*chart.ray_pods(), chart.kinds["Job"]["spec"]["template"], chart.kinds["Pod"]):
        assert pod["spec"]["volumes"] == [{"name": "tmp", "emptyDir": {"sizeLimit": "3Gi"}}]
    for pod in chart.ray_pods():
        assert pod["spec"]["containers"][0]["resources"]["limits"]["ephemeral-storage"] == "3Gi"


def test_telemetry_switches(default, production):
    assert default.environment()["OTEL_METRICS_EXPORTER"] == "prometheus"
    assert "OTEL_EXPORTER_OTLP_ENDPOINT" not in default.environment()
    assert production.environment()["OTEL_EXPORTER_OTLP_PROTOCOL"] == "grpc"
    otlp = {"otlp": {"endpoint": "http://c", "metrics": True}, "prometheus": {"enabled": False}}
    assert Rendered({"telemetry": otlp}).environment()["OTEL_METRICS_EXPORTER"] == "otlp"
    endpoints = production.kinds["PodMonitor"]["spec"]["podMetricsEndpoints"]
    ports = {port["name"]: port["containerPort"] for port in production.container()["ports"]}
    scraped = [{"port": ports[endpoint["port"]]} for endpoint in endpoints]
    assert production.kinds["NetworkPolicy"]["spec"]["ingress"][-1]["ports"] == scraped
    rule = production.kinds["PrometheusRule"]["spec"]["groups"][0]["rules"][-1]
    for endpoint in endpoints:
        assert f'job="{endpoint["relabelings"][0]["replacement"]}"' in rule["expr"]
    assert rule["annotations"]["runbook_url"].startswith("https://git.example.com/")


def test_only_the_api_is_open_to_all(default, production):
    def open_ports(chart):
        rules = chart.kinds["NetworkPolicy"]["spec"]["ingress"]
        return [rule["ports"] for rule in rules if not rule.get("from")]

    assert (open_ports(default), open_ports(production)) == ([[{"port": 8000}]], [])
    assert default.kinds["NetworkPolicy"]["spec"]["policyTypes"] == ["Ingress"]
    fenced = Rendered({"networkPolicy": {"egress": [{"ports": [{"port": 5432}]}]}})
    assert fenced.kinds["NetworkPolicy"]["spec"]["policyTypes"] == ["Ingress", "Egress"]


def test_selectors_and_the_ingress_find_their_targets(production):
    def chosen(selector):
        labels = [pod["metadata"]["labels"] for pod in production.ray_pods()]
        return [
            own["cfaas/role"] for own in labels if selector["matchLabels"].items() <= own.items()
        ]

    spec = {kind: item.get("spec") for kind, item in production.kinds.items()}
    assert chosen(spec["PodDisruptionBudget"]["selector"]) == ["cpu"]
    assert chosen(spec["NetworkPolicy"]["podSelector"]) == ["head", "cpu", "gpu"]
    backend = spec["Ingress"]["rules"][0]["http"]["paths"][0]["backend"]["service"]
    assert backend == {"name": "cfaas-serve-svc", "port": {"number": 8000}}


def test_long_release_names_fit_kuberay_and_stay_apart():
    charts = [Rendered(release="9." + "x" * 50 + end) for end in "ab"]
    names = {chart.kinds["RayService"]["metadata"]["name"] for chart in charts}
    assert len(names) == 2
    assert all(re.fullmatch("[a-z][-a-z0-9]{0,46}", name) for name in names)


def test_it_names_the_ray_that_the_image_holds(default):
    assert f"\nray=={default.cluster['rayVersion']}\n" in (ROOT / "requirements.lock").read_text()


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"gateway": {}}, "gateway"),
        ({"estimators": {"gpus": 1.5}}, "gpus"),
        ({"estimators": {"gpus": 0.5}}, "more GPUs than"),
        ({"gateways": {"minReplicas": 9}}, "above its maxReplicas"),
        ({"gateways": {"cpus": 5}}, "too few CPUs"),
        ({"gateways": {"minReplicas": 3}, "autoscaling": {"enabled": False}}, "too few worker"),
        ({"disruptionBudget": {"minAvailable": 2}}, "block every drain"),
        ({"ingress": {"enabled": True}}, "needs a host"),
        ({"ingress": {"enabled": True, "host": "cfaas.example.com"}}, "plain HTTP"),
        ({"trustedProxies": ["10.244.0.0/16"]}, "could claim any address"),
        ({"oidc": {"issuer": "https://login.example.com"}}, "needs a clientId"),
        ({"workerDrainSeconds": 45}, "workerDrainSeconds"),
        ({"gcsFaultTolerance": {"enabled": True}}, "needs a redisAddress"),
    ],
)
def test_values_that_cannot_work_are_refused(values, cause):
    run = helm("template", CHART, values=values)
    assert run.returncode and cause in run.stderr


def test_an_ingress_needs_no_secret_where_tls_ends_before_it():
    ingress = {"enabled": True, "host": "cfaas.example.com", "tlsEndsAt": "the load balancer"}
    assert "tls" not in Rendered({"ingress": ingress}).kinds["Ingress"]["spec"]
