"""`cfaas serve` as a child process."""

import os
import subprocess
import sys

import httpx
import psutil

from tests.support.api import ADMIN_KEY, Api

CFAAS = [sys.executable, "-m", "cfaas"]


class Server:
    def __init__(self, data_dir, *flags):
        self.data_dir, self.flags, self.port = data_dir, flags, 0
        self.start()
        # No connection is kept, so requests spread over the Gateways and outlive a restart.
        limits = httpx.Limits(max_keepalive_connections=0)
        http = httpx.Client(base_url=self.url, timeout=120, limits=limits, trust_env=False)
        self.operator = Api(http, ADMIN_KEY)

    def start(self):
        """On the same port as before, if it has run before."""
        command = [*CFAAS, "serve", f"--port={self.port}", f"--data-dir={self.data_dir}"]
        environment = os.environ | {"CFAAS_ADMIN_KEY": ADMIN_KEY}
        self.process = psutil.Popen(
            [*command, *self.flags], env=environment, stdout=subprocess.PIPE, text=True
        )
        ready = next((line for line in self.process.stdout if "is ready at" in line), None)
        assert ready, "The server ended before it was ready."
        self.url = ready.split()[-1]
        self.port = httpx.URL(self.url).port

    def stop(self):
        self.process.terminate()
        self.process.communicate(timeout=60)
        return self.process.returncode

    def gateways(self):
        """The processes that listen on the server's port."""
        return [
            child
            for child in self._replicas("Gateway")
            if any(
                link.status == psutil.CONN_LISTEN and link.laddr.port == self.port
                for link in child.net_connections()
            )
        ]

    def estimators(self):
        return self._replicas("Estimator")

    def fits(self):
        return self._named("ray::_with_store")

    def _replicas(self, deployment):
        return self._named(f"ServeReplica:cfaas:{deployment}")

    def _named(self, title):
        return [child for child in self.process.children(recursive=True) if _is(child, title)]


def _is(process, title):
    try:
        return title in "".join(process.cmdline())
    except psutil.Error:
        return False
