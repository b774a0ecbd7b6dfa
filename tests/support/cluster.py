"""A Ray cluster on loopback, run as KubeRay would run the rendered chart, with a node for a pod.

Only addresses, folders and secrets differ from the chart's, and the settings that keep Ray quiet.
"""

import json
import os
import secrets
import subprocess
import sys
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE

import httpx
import psutil

from tests.support.api import ADMIN_KEY, Api, eventually, ok
from tests.support.chart import ROOT
from tests.support.programs import free_ports, kill_tree, running

BIN = Path(sys.executable).parent
SPEEDING = ("JAX_COMPILATION_CACHE_DIR", "OMP_NUM_THREADS", "XLA_FLAGS")
SECRETS = {
    "admin-key": "admin_key",
    "master-key": "master_key",
    "database-url": "database_url",
    "access-key-id": "s3_access_key_id",
    "secret-access-key": "s3_secret_access_key",
}


@dataclass
class Node:
    id: str
    process: psutil.Process
    operator: Api
    """Through this node's HAProxy."""
    metrics_ports: tuple[int, int]
    """The replicas' and HAProxy's."""

    def is_ready(self):
        with suppress(httpx.TransportError):
            return self.operator.http.get("/readyz").is_success

    def kill(self):
        kill_tree(self.process)

    def replicas(self, deployment):
        found = []
        for child in self.process.children(recursive=True):
            with suppress(psutil.Error):
                if f"ServeReplica:cfaas:{deployment}" in "".join(child.cmdline()):
                    found.append(child)
        return found


class Cluster(ExitStack):
    def __init__(self, home, stores):
        super().__init__()
        self.home, self.stores = home, stores | {"admin_key": ADMIN_KEY}
        self.token, self.workers, self.log = secrets.token_hex(32), [], home / "log"
        self.dashboard_port, self.head_port = free_ports(2)
        self._started, self._count = home / "started", 0
        # Without this file in its home, Ray probes cloud metadata addresses.
        (home / "ray_bootstrap_config.yaml").write_text("{}\n")
        self.dashboard = _client(self.dashboard_port, Authorization=f"Bearer {self.token}")

    def run(self, container, *arguments):
        """A Job's or a test's container, to its end."""
        program, *rest = container["command"]
        command = [BIN / program, *(arguments or rest)]
        options = {"env": self._environment(container), "cwd": self.home, "timeout": 240}
        return subprocess.run(command, capture_output=True, text=True, **options)

    def start_head(self, group):
        self._started.touch()
        command = [sys.executable, "-m", "tests.support.ray_nodes", self._started]
        options = {"env": self._environment(_container(group)), "cwd": ROOT, "text": True}
        self._host = self.enter_context(running(command, self.log, stdin=PIPE, **options))
        dashboard = {"include_dashboard": True, "dashboard_port": self.dashboard_port}
        self._start(group, no_monitor=True, **dashboard)

    def start_worker(self, group):
        self.workers.append(self._start(group))
        return self.workers[-1]

    def deploy(self, config):
        local = {"http_options": {"host": "127.0.0.1", "port": self.head_port}}
        eventually(self._status)
        ok(self.dashboard.put("/api/serve/applications/", json=config | local))

    def application(self):
        return (self._status() or {}).get("applications", {}).get("cfaas", {})

    def wait_until_running(self):
        def settled():
            found = self.application()
            return found.get("status") in ("RUNNING", "DEPLOY_FAILED") and found

        application = eventually(settled, 300, pause=0.3)
        assert application["status"] == "RUNNING", application
        eventually(self._has_healthy_proxies, 300, pause=0.3)
        for node in self.workers:
            eventually(node.is_ready, pause=0.3)

    def _has_healthy_proxies(self):
        """A proxy answers before Serve has passed it, and Serve may yet start it again."""
        proxies = (self._status() or {}).get("proxies", {})
        return all(proxies.get(node.id, {}).get("status") == "HEALTHY" for node in self.workers)

    def _status(self):
        with suppress(httpx.TransportError):
            reply = self.dashboard.get("/api/serve/applications/")
            return reply.is_success and reply.json()

    def _start(self, group, **options):
        serve, metrics, stats, exporter = free_ports(4)
        own = {
            "RAY_SERVE_WORKER_PROXY_HTTP_PORT": str(serve),
            "RAY_SERVE_HAPROXY_STATS_PORT": str(stats),
            "RAY_SERVE_HAPROXY_METRICS_PORT": str(exporter),
            "OTEL_EXPORTER_PROMETHEUS_HOST": "127.0.0.1",
            "OTEL_EXPORTER_PROMETHEUS_PORT": str(metrics),
        }
        offered = group["rayStartParams"]
        options |= {"num_cpus": int(offered["num-cpus"]), "num_gpus": int(offered["num-gpus"])}
        options |= {"node_ip_address": "127.0.0.1", "resources": {"TPU": 0}}
        order = self._environment(_container(group)) | own, options
        print(json.dumps(order), file=self._host.stdin, flush=True)

        def started():
            assert self._host.poll() is None, self.log.read_text()[-3000:]
            return self._started.read_text().splitlines()[self._count :]

        node_id, pid = eventually(started)[0].split()
        self._count += 1
        operator = Api(_client(serve), ADMIN_KEY)
        return Node(node_id, psutil.Process(int(pid)), operator, (metrics, exporter))

    def _environment(self, container):
        given = {
            item["name"]: item["value"]
            if "value" in item
            else self.stores[SECRETS[item["valueFrom"]["secretKeyRef"]["key"]]]
            for item in container["env"]
        }
        haproxy = {"CONFIG_FILE_LOC": "cfg", "SOCKET_PATH": "a", "SERVER_STATE_FILE": "state"}
        haproxy |= {"SERVER_STATE_BASE": "", "METRICS_SOCKET_PATH": "m"}
        haproxy |= {"EXPORTER_SOCKET_PATH": "e"}
        return given | {
            **{f"RAY_SERVE_HAPROXY_{name}": str(self.home / end) for name, end in haproxy.items()},
            "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(self.home),
            "RAY_TMPDIR": str(self.home),
            **{name: os.environ[name] for name in SPEEDING},
            # Three nodes share two cores, where a check that is merely slow would end a proxy.
            "RAY_SERVE_PROXY_READY_CHECK_TIMEOUT_S": "120",
            "RAY_SERVE_PROXY_HEALTH_CHECK_TIMEOUT_S": "120",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": self.token,
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        }


def _container(group):
    return group["template"]["spec"]["containers"][0]


def _client(port, **headers):
    limits = httpx.Limits(max_keepalive_connections=0)
    url = f"http://127.0.0.1:{port}"
    return httpx.Client(base_url=url, headers=headers, timeout=120, limits=limits, trust_env=False)
