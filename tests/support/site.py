"""The Ray-free application on a loopback port, for clients that need a socket."""

import pytest


@pytest.fixture(scope="session")
def site(app):
    """The address of `app`. It runs on the same event loop, so it shares jobs and tenants."""
    from cfaas.serving.listening import Address, Listener

    async def listen():
        return Listener(app.app, Address("127.0.0.1", 0), lifespan=False)

    listener = app.portal.call(listen)
    yield f"http://127.0.0.1:{listener.socket.getsockname()[1]}"
    app.portal.call(listener.stop)


@pytest.fixture
def signed_in(site, tenant, monkeypatch):
    """`tenant`, whose key and server the environment names."""
    monkeypatch.setenv("CFAAS_URL", site)
    monkeypatch.setenv("CFAAS_KEY", tenant.key)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    return tenant
