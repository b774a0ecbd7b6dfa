"""One port for all the Gateways of an embedded server.

Serve's direct ingress gives each replica a port of its own, and cannot bind one again until its
closed connections have timed out. So every Gateway binds the user's port with SO_REUSEPORT, and
the kernel spreads connections over those that are alive.
"""

import errno
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from cfaas.errors import Unavailable


class Address(NamedTuple):
    host: str
    port: int

    @property
    def url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"


@contextmanager
def reserved(host: str, port: int) -> Iterator[Address]:
    """Keep the port from other servers, without listening on it. Port 0 means any that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.socket(family) as holder:
        try:
            with socket.create_server((host, port), family=family) as probe:
                address = Address(host, probe.getsockname()[1])
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
            holder.bind(address)
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise Unavailable(f"Port {port} is in use. Choose another with --port.") from None
            raise Unavailable(f"Cannot listen on {host}:{port}: {error.strerror}") from None
        yield address


def listen_on(address: Address) -> None:
    """Make this replica's direct ingress bind `address`. Serve has no public setting for it."""
    from ray.serve._private import http_util, replica

    def share(sock: socket.socket) -> None:
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)

    async def start(app: Any, options: Any, **settings: Any) -> Any:
        options = options.model_copy(update=address._asdict())
        settings["enable_so_reuseport"] = True
        return await http_util.start_asgi_http_server(app, options, **settings)

    vars(http_util)["set_socket_reuse_port"] = share
    vars(replica)["start_asgi_http_server"] = start
