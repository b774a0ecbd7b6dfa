"""The Ray-free application on a loopback port, for clients that need a socket."""

import socket

import pytest

from tests.support.api import eventually


@pytest.fixture(scope="session")
def site(app):
    """The address of `app`. It runs on the same event loop, so it shares jobs and tenants."""
    import uvicorn

    server = uvicorn.Server(uvicorn.Config(app.app, lifespan="off", log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = app.portal.start_task_soon(server.serve, [listener])
        eventually(lambda: server.started)
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = True
        serving.result()


@pytest.fixture
def signed_in(site, tenant, monkeypatch):
    """`tenant`, whose key and server the environment names."""
    monkeypatch.setenv("CFAAS_URL", site)
    monkeypatch.setenv("CFAAS_KEY", tenant.key)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    return tenant
