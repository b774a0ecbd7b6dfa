"""The tools as an MCP server, and its two transports."""

import json
from importlib.metadata import version
from typing import Any

from mcp import MCPError, stdio_server, types
from mcp.server import Server, ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.types import Message, Receive, Scope, Send

from cfaas import telemetry
from cfaas.assistants.questions import Json
from cfaas.assistants.routes import OwnRoutes, Routes
from cfaas.assistants.tools import INSTRUCTIONS, TOOLS, Tool
from cfaas.assistants.writing import json_schema, written
from cfaas.errors import CfaasError, InvalidInput, suggest
from cfaas.messages import say, translate

_VERSION = version("cfaas")
_LISTED = {
    name: types.Tool(
        name=name,
        title=tool.title,
        description=tool.description,
        input_schema=json_schema(tool.takes, "validation"),
        output_schema=json_schema(tool.returns, "serialization"),
        annotations=types.ToolAnnotations(
            read_only_hint=not tool.writes, destructive_hint=False, open_world_hint=False
        ),
    )
    for name, tool in TOOLS.items()
}
_OF_THE_STATUS = ("type", "title", "status", "code", "detail")


def create_server(routes: Routes) -> Server[Any]:
    async def list_tools(*_: Any) -> types.ListToolsResult:
        try:
            may_write = (await routes.request("GET", "/v1/usage"))["role"] != "viewer"
        except CfaasError as refusal:
            raise MCPError(types.INTERNAL_ERROR, refusal.detail) from None
        names = [name for name, tool in TOOLS.items() if may_write or not tool.writes]
        return types.ListToolsResult(tools=[_LISTED[name] for name in names])

    async def call_tool(
        context: ServerRequestContext[Any], call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        if call.name not in TOOLS:
            detail = say("There is no such tool. {hint}", hint=suggest(call.name, TOOLS))
            raise MCPError(types.INVALID_PARAMS, translate(detail))
        parent = dict(context.meta or {}).get("traceparent")
        try:
            with telemetry.stage(f"tools/call {call.name}", str(parent) if parent else None):
                result = await _run(TOOLS[call.name], routes, call.arguments or {})
        except CfaasError as refusal:
            return types.CallToolResult(content=[_text(_error(refusal))], is_error=True)
        return types.CallToolResult(content=[_text(result)], structured_content=result)

    server: Server[Any] = Server(
        "cfaas",
        version=_VERSION,
        instructions=INSTRUCTIONS,
        get_tool_input_schema=lambda name: _LISTED[name].input_schema if name in _LISTED else None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    server.middleware.clear()  # The SDK's own spans would hold callers' text.
    return server


async def serve_stdio(routes: Routes) -> None:
    server = create_server(routes)
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


async def serve_http(
    request: Request, body: bytes, scope: Scope, receive: Receive, send: Send
) -> None:
    """Answer one request, whose body has been read. Nothing outlives it, so any replica will do."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    manager = StreamableHTTPSessionManager(
        create_server(OwnRoutes(request)),
        stateless=True,
        json_response=True,
        json_cancel_on_disconnect=True,
    )
    async with manager.run():
        await manager.handle_request(scope, replay, send)


async def _run(tool: Tool, routes: Routes, given: Json) -> Json:
    """The route checks the values, so that it records what it refuses."""
    known = tool.takes.model_fields
    for name in given:
        if name not in known:
            mend = suggest(name, known)
            raise InvalidInput(
                say("There is no field '{name}'. {mend}", name=name[:200], mend=mend)
            )
    result: Json = written(await tool.run(routes, given))
    return result


def _error(refusal: CfaasError) -> Json:
    extra = {name: part for name, part in refusal.extra.items() if name not in _OF_THE_STATUS}
    faults = extra.pop("errors", None) or []
    faults = [fault | {"detail": translate(fault["detail"])} for fault in faults]
    error = {"error": refusal.code, "detail": translate(refusal.detail)}
    if mend := _mend(refusal.code):
        error["mend"] = translate(mend)
    return error | ({"errors": faults} if faults else {}) | extra


def _mend(code: str) -> str | None:
    """What an assistant can do about it. The routes' own advice is for people and programs."""
    match code:
        case "not_found":
            return say("Take a context's name from list_contexts, and an id from its result.")
        case "invalid_input" | "unknown_variable" | "unknown_level":
            return say("Change the arguments. describe_context gives the names, levels and dates.")
        case "no_model" | "rebuilding":
            return say("If a fit is under way, call again in a minute. Otherwise tell the user.")
        case "forbidden" | "unauthorized" | "quota_exceeded":
            return say("No change to the arguments will help. Tell the user.")
    return None


def _text(document: Json) -> types.TextContent:
    text = json.dumps(document, ensure_ascii=False, separators=(",", ":"))
    return types.TextContent(text=text.encode(errors="replace").decode())
