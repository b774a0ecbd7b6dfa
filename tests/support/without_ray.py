"""The whole service in one child process, which starts in a moment and so can be killed often."""

import multiprocessing
import socket
from contextlib import suppress

import httpx
import psutil

from tests.support.api import ADMIN_KEY, Api, eventually
from tests.support.programs import free_port

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["cfaas.api", "uvicorn", __name__])


class ServerWithoutRay:
    def __init__(self, data_dir):
        self.data_dir, self.port = data_dir, free_port()
        http = httpx.Client(base_url=f"http://127.0.0.1:{self.port}", timeout=120, trust_env=False)
        self.operator = Api(http, ADMIN_KEY)
        self.start()

    def start(self):
        self._child = _FORKS.Process(target=_serve, args=(self.data_dir, self.port), daemon=True)
        self._child.start()
        self.process = psutil.Process(self._child.pid)
        eventually(self._listens)

    def stop(self):
        self._child.kill()
        self._child.join()

    def _listens(self):
        assert self._child.is_alive(), "The server ended before it was ready."
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True


def _serve(data_dir, port):
    import uvicorn

    from cfaas.api import create_app
    from cfaas.runtime.service import Service
    from cfaas.settings import Settings

    service = Service.in_process(Settings(data_dir=data_dir, admin_key=ADMIN_KEY))
    service.store.queue.lease_seconds = 2
    uvicorn.run(create_app(service), host="127.0.0.1", port=port, log_level="error")
