"""`cfaas mcp`."""

import asyncio

from cfaas.client.connection import Connection


def mcp() -> None:
    """Give an AI assistant this server's tools, by the Model Context Protocol over stdio."""
    with Connection() as connection:
        from cfaas.assistants.routes import RemoteRoutes
        from cfaas.assistants.server import serve_stdio

        asyncio.run(serve_stdio(RemoteRoutes(connection)))
