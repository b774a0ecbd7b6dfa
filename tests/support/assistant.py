"""The SDK's own client, for tests that are not coroutines."""

import json
import os
import sys
from contextlib import asynccontextmanager, contextmanager

import httpx2
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client


class Assistant:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self._client.list_tools).tools}

    def call(self, tool, /, **arguments):
        """The client checks a result against the tool's output schema."""
        result = self._portal.call(self._client.call_tool, tool, arguments)
        assert not result.is_error, result.content
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    def refused(self, tool, code, /, **arguments):
        result = self._portal.call(self._client.call_tool, tool, arguments)
        error = json.loads(result.content[0].text)
        assert (result.is_error, error.get("error")) == (True, code), error
        return error


@asynccontextmanager
async def _over_http(site, key, mode, headers):
    headers = {"Authorization": f"Bearer {key}", **headers}
    async with (
        httpx2.AsyncClient(headers=headers, trust_env=False, timeout=600) as http,
        Client(streamable_http_client(f"{site}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


@contextmanager
def connected(site, key, transport="http", **headers):
    """`transport` is http, stdio, or handshake for the older protocol over HTTP."""
    if transport == "stdio":
        env = dict(os.environ, CFAAS_URL=site, CFAAS_KEY=key, NO_PROXY="127.0.0.1")
        command = {"command": sys.executable, "args": ["-m", "cfaas", "mcp"]}
        client = Client(StdioServerParameters(**command, env=env))
    else:
        client = _over_http(site, key, "legacy" if transport == "handshake" else "auto", headers)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client) as opened:
        yield Assistant(portal, opened)
