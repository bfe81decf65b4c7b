"""The service's routes. Each is one call of `Memory`, and its body holds that call's arguments."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar, cast

from aiohttp import web
from msgspec import Meta, Struct
from msgspec.structs import asdict

from openclaw_memory.core.errors import InvalidInput
from openclaw_memory.core.records.chat import Chat
from openclaw_memory.core.records.incoming import ChatMessage
from openclaw_memory.core.records.results import HitKind
from openclaw_memory.memory import Memory
from openclaw_memory.operator import Operator
from openclaw_memory.web.access import add_routes
from openclaw_memory.web.bodies import decode, json_response

MAX_BATCH = 1000


class _Body(Struct, forbid_unknown_fields=True): ...


class _Record(_Body):
    messages: Annotated[list[ChatMessage], Meta(max_length=MAX_BATCH)]


class _InChat(_Body):
    chat: Chat


class _Said(_InChat):
    text: str


class _Context(_Said):
    id: str | None = None
    have_recent: int = 0
    budget: int | None = None
    runbook: str | None = None
    explain: bool = False


class _Search(_InChat):
    query: str
    limit: int = 10
    kinds: list[HitKind] | None = None
    explain: bool = False


class _Forget(_Body):
    chat: Chat | None = None
    id: str | None = None
    message_id: str | None = None
    session: bool = False
    person: str | None = None
    dry_run: bool = False


class _Heartbeat(_Body):
    force: bool = False


class _Signals(_Body):
    platform: str | None = None
    agent: str | None = None


class _ToolCall(_InChat):
    arguments: dict[str, Any] = {}


_B = TypeVar("_B", bound=_Body)


def add_api(app: web.Application, memory: Memory) -> None:
    api = _Api(memory)
    add_routes(app, [web.get("/healthz", api.healthz)], opened_by="anyone")
    routes = [
        web.post("/memory/v1/record", api.record),
        web.post("/memory/v1/flush", api.flush),
        web.post("/memory/v1/context", api.context),
        web.post("/memory/v1/search", api.search),
        web.post("/memory/v1/forget", api.forget),
        web.post("/memory/v1/heartbeat", api.heartbeat),
        web.post("/memory/v1/consolidate", api.consolidate),
        web.post("/memory/v1/command", api.command),
        web.post("/memory/v1/signals", api.signals),
        web.get("/memory/v1/tools", api.tools),
        web.post("/memory/v1/tools/{name}", api.call_tool),
        web.get("/api/admin/memory/{agent}", api.admin),
    ]
    add_routes(app, routes, opened_by="token")


@dataclass(frozen=True)
class _Api:
    memory: Memory

    async def healthz(self, request: web.Request) -> web.Response:
        return json_response({"ok": True})

    async def record(self, request: web.Request) -> web.Response:
        messages = (await _read(request, _Record)).messages
        for index, message in enumerate(messages):
            limit = self.memory.settings(message.chat.agent).capture.max_message_chars
            if len(message.text) > limit:
                cause = f"messages[{index}].text is too long: capture.max_message_chars is {limit}"
                raise web.HTTPRequestEntityTooLarge(limit, len(message.text), text=cause)
        accepted = sum(self.memory.record(**asdict(message)) for message in messages)
        return json_response({"accepted": accepted, "dropped": len(messages) - accepted}, 202)

    async def flush(self, request: web.Request) -> web.Response:
        await _read(request, _Body)
        await self.memory.flush()
        return json_response({"ok": True})

    async def context(self, request: web.Request) -> web.Response:
        return json_response(await self.memory.context(**asdict(await _read(request, _Context))))

    async def search(self, request: web.Request) -> web.Response:
        hits = await self.memory.search(**asdict(await _read(request, _Search)))
        return json_response({"hits": list(hits), "mode": hits.mode})

    async def forget(self, request: web.Request) -> web.Response:
        return json_response(await self.memory.forget(**asdict(await _read(request, _Forget))))

    async def heartbeat(self, request: web.Request) -> web.Response:
        body = await _read(request, _Heartbeat)
        return json_response(await self.memory.heartbeat(force=body.force))

    async def consolidate(self, request: web.Request) -> web.Response:
        return json_response(await self.memory.consolidate((await _read(request, _InChat)).chat))

    async def command(self, request: web.Request) -> web.Response:
        body = await _read(request, _Said)
        return json_response({"answer": await self.memory.command(body.chat, body.text)})

    async def signals(self, request: web.Request) -> web.Response:
        signals = await self.memory.signals.take(**asdict(await _read(request, _Signals)))
        return json_response({"signals": signals})

    async def tools(self, request: web.Request) -> web.Response:
        style, agent = request.query.get("style", "plain"), request.query.get("agent", "main")
        if style not in ("plain", "openai", "anthropic"):
            raise InvalidInput("style must be plain, openai or anthropic")
        style = cast(Literal["plain", "openai", "anthropic"], style)
        return json_response({"tools": self.memory.tools.definitions(style, agent=agent)})

    async def call_tool(self, request: web.Request) -> web.Response:
        body, name = await _read(request, _ToolCall), request.match_info["name"]
        return json_response(await self.memory.tools.call(body.chat, name, body.arguments))

    async def admin(self, request: web.Request) -> web.Response:
        return json_response(await Operator(self.memory).overview(request.match_info["agent"]))


async def _read(request: web.Request, shape: type[_B]) -> _B:
    return decode(await request.read() or b"{}", shape)
