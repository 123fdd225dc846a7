"""The harness as an MCP client of a trial's servers."""

import asyncio
import contextlib
import importlib
import logging
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Any

from cohortlab.agents.base import MCP_STARTUP_S, Job, JsonLines
from cohortlab.errors import InfraError, Reason
from cohortlab.gateway.serving import listening
from cohortlab.gateway.wires.base import Json
from cohortlab.sandbox.channel import DATA
from cohortlab.sandbox.container import WORKSPACE


@dataclass(frozen=True)
class McpTool:
    server: str
    name: str
    description: str
    parameters: Json
    client: Any

    async def call(self, arguments: Json) -> tuple[str, bool]:
        """The result's text, and whether it is an error."""
        import mcp

        try:
            result = await self.client.call_tool(self.name, arguments)
        except (mcp.MCPError, RuntimeError, ValueError) as error:  # the last two, for a result of the wrong shape
            return str(error), True
        return "\n".join(getattr(part, "text", f"[{part.type}]") for part in result.content), bool(result.is_error)


@contextlib.asynccontextmanager
async def mcp_tools(job: Job) -> AsyncIterator[list[McpTool]]:
    """The tools of all the context's servers. One that lists none is not delivered."""
    tools: list[McpTool] = []
    try:
        async with contextlib.AsyncExitStack() as stack:
            for name, server in job.servers.items():
                try:
                    tools += await _connect(stack, job, name, server)
                except Exception as error:
                    job.container.channel.raise_if_lost()
                    raise _not_delivered(name, error) from None
            yield tools
    except ExceptionGroup as group:  # the client's task groups wrap whatever passes through them
        fault: BaseException = group
        while isinstance(fault, ExceptionGroup):
            fault = fault.exceptions[0]
        if type(fault).__module__.startswith(("httpx", "httpcore", "anyio", "mcp")):
            raise _not_delivered(", ".join(job.servers), fault) from None
        raise fault from None


def _not_delivered(name: str, error: BaseException) -> InfraError:
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    return InfraError(Reason.NOT_DELIVERED, f"the MCP server '{name}' failed: {type(error).__name__}: {error}"[:300])


async def _connect(stack: contextlib.AsyncExitStack, job: Job, name: str, server: Json) -> list[McpTool]:
    mcp = await asyncio.to_thread(importlib.import_module, "mcp")
    logging.getLogger("mcp").setLevel(logging.CRITICAL)
    transport = _http(job, name) if "url" in server else _stdio(job, server["command"])
    client = await stack.enter_async_context(mcp.Client(transport, mode="legacy", read_timeout_seconds=MCP_STARTUP_S))
    tools, cursor = [], None
    for _ in range(100):
        page = await client.list_tools(cursor=cursor)
        tools += [McpTool(name, tool.name, tool.description or "", tool.input_schema, client) for tool in page.tools]
        if not (cursor := page.next_cursor):
            break
    if not tools:
        raise ValueError("it lists no tools")
    return tools


@contextlib.asynccontextmanager
async def _http(job: Job, name: str) -> AsyncIterator[Any]:
    import httpx2
    from mcp.client.streamable_http import streamable_http_client

    async with (
        listening(job.access.acceptors[job.access.port_of(name)]) as url,
        httpx2.AsyncClient(trust_env=False, timeout=None) as http,
        streamable_http_client(f"{url}/mcp", http_client=http) as streams,
    ):
        yield streams


@contextlib.asynccontextmanager
async def _stdio(job: Job, command: str) -> AsyncIterator[Any]:
    """The server runs in the container, as it does for any other agent."""
    import anyio
    from mcp.shared.message import SessionMessage
    from mcp.types import jsonrpc_message_adapter

    process = job.container.channel.open(do="run", argv=[command], env={}, cwd=WORKSPACE)
    to_client, from_server = anyio.create_memory_object_stream[Any](0)
    to_server, from_client = anyio.create_memory_object_stream[Any](0)

    async def read() -> None:
        messages: list[SessionMessage] = []
        lines = JsonLines(
            lambda fields: messages.append(SessionMessage(jsonrpc_message_adapter.validate_python(fields)))
        )
        with to_client, contextlib.suppress(anyio.BrokenResourceError):
            while (frame := await process.read())[1]:
                (lines if frame[0] == DATA else job.stderr)(frame[1])
                while messages:
                    await to_client.send(messages.pop(0))

    async def write() -> None:
        with from_client:
            async for each in from_client:
                await process.write(each.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")

    tasks = [job.container.background(read()), job.container.background(write())]
    try:
        with from_server, to_server:
            yield from_server, to_server
    finally:
        process.close()
        for task in tasks:
            task.cancel()
