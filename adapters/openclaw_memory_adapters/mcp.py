"""The memory tools, served over the Model Context Protocol."""

from importlib.metadata import version
from typing import Any

import msgspec
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from openclaw_memory import Chat, Memory, MemoryFault

__all__ = ["serve_stdio"]

_INSTRUCTIONS = (
    "Long-term memory. Search it before answering about the user's past, preferences or plans, "
    "and write to it when they state something that should last."
)


async def serve_stdio(memory: Memory, chat: Chat) -> None:
    """Answer on standard input and output until the client leaves. Every call is `chat`'s."""

    async def list_tools(*_: Any) -> types.ListToolsResult:
        # Many clients hand these names to a model, which takes no dots.
        definitions = memory.tools.definitions("anthropic", agent=chat.agent)
        return types.ListToolsResult(tools=[types.Tool(**tool) for tool in definitions])

    async def call_tool(_: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            result = await memory.tools.call(chat, call.name, call.arguments or {})
        except MemoryFault as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        text = msgspec.json.encode(result).decode()
        return types.CallToolResult(
            content=[types.TextContent(text=text)], structured_content=msgspec.json.decode(text)
        )

    server = Server(
        "openclaw-memory",
        version=version("openclaw-memory"),
        instructions=_INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
