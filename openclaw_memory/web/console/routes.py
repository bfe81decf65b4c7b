"""The console's JSON routes. They are internal, and change with the page that calls them."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Annotated, Any, Literal, TypeVar

from aiohttp import hdrs, web
from msgspec import Meta, Struct

from openclaw_memory.core.errors import Unavailable
from openclaw_memory.core.records.facts import Action
from openclaw_memory.memory import Memory
from openclaw_memory.operator import Holdings, Operator
from openclaw_memory.web.access import add_routes
from openclaw_memory.web.bodies import json_response, read
from openclaw_memory.web.console import browsing
from openclaw_memory.web.console.history import Histories, messages_by_day
from openclaw_memory.web.console.pages import page_routes
from openclaw_memory.web.console.preview import chat_in, preview
from openclaw_memory.web.console.sandbox import Sandbox, TypedLine

_Key = Annotated[str, Meta(min_length=1, max_length=20_000, pattern=r"^[^\ud800-\udfff]*$")]


class _Ask(Struct, forbid_unknown_fields=True, kw_only=True):
    agent: str = "main"


class _Listing(_Ask, kw_only=True):
    offset: Annotated[int, Meta(ge=0, le=2**31)] = 0


class _Scopes(_Listing, kw_only=True):
    containing: str = ""


class _InScope(_Listing, kw_only=True):
    scope: _Key


class _Facts(_Listing, kw_only=True):
    scope: _Key | None = None
    shelf: browsing.Standing = "active"


class _Text(_Ask, kw_only=True):
    text: str


class _Preview(_Text, kw_only=True):
    scope: _Key
    sender: _Key | None = None


class _Say(_Ask, kw_only=True):
    line: TypedLine


class _One(_Ask, kw_only=True):
    id: str


class _Edit(_One, kw_only=True):
    text: str


class _Change(_One, kw_only=True):
    action: Action


class _Forget(_One, kw_only=True):
    dry_run: bool


class _Health(_Ask, kw_only=True):
    span: Literal["hour", "day"] = "hour"


_A = TypeVar("_A", bound=_Ask)


def add_console(app: web.Application, memory: Memory) -> None:
    """Serve the console at `/`."""
    console = _Console(memory)
    held = console.in_thread
    add_routes(app, page_routes(), opened_by="anyone")
    routes = [
        _route("agents", _Ask, console.agents),
        _route("scopes", _Scopes, held(lambda h, a: browsing.scopes(h, a.containing, a.offset))),
        _route("scope", _InScope, held(lambda h, a: browsing.scope(h, a.scope))),
        _route("messages", _InScope, held(lambda h, a: browsing.messages(h, a.scope, a.offset))),
        _route("facts", _Facts, held(lambda h, a: browsing.facts(h, a.scope, a.shelf, a.offset))),
        _route("search", _Text, console.search),
        _route("fact", _One, held(lambda h, a: browsing.fact_in_full(h, h.facts.get(a.id)))),
        _route("fact/edit", _Edit, held(_edit)),
        _route("fact/change", _Change, held(_change)),
        _route("forget", _Forget, console.forget),
        _route("preview", _Preview, console.preview),
        _route("sandbox", _Ask, console.sandbox),
        _route("sandbox/say", _Say, console.say),
        _route("sandbox/clear", _Ask, console.clear),
        _route("health", _Health, console.health),
    ]
    add_routes(app, routes, opened_by="token")
    app.cleanup_ctx.append(console.running)


def _route(name: str, shape: type[_A], answer: Callable[[_A], Awaitable[object]]) -> web.RouteDef:
    """Always a POST, so that no name or search is in an address that something might log."""

    async def handle(request: web.Request) -> web.Response:
        response = json_response(await answer(await read(request, shape)))
        response.headers[hdrs.CACHE_CONTROL] = "no-store"
        return response

    return web.post(f"/api/admin/console/{name}", handle)


def _edit(held: Holdings, ask: _Edit) -> object:
    return browsing.fact_in_full(held, held.facts.edit(held.facts.get(ask.id), ask.text))


def _change(held: Holdings, ask: _Change) -> object:
    return browsing.fact_in_full(held, held.facts.change(held.facts.get(ask.id), ask.action))


class _Console:
    def __init__(self, memory: Memory) -> None:
        self._memory, self._operator = memory, Operator(memory)
        self._histories = Histories(self._operator)
        self._sandboxes: dict[str, Sandbox] = {}

    async def running(self, app: web.Application) -> AsyncIterator[None]:
        sampling = asyncio.create_task(self._histories.run())
        yield
        sampling.cancel()
        await asyncio.wait([sampling])
        await asyncio.gather(*(sandbox.clear() for sandbox in self._sandboxes.values()))

    def in_thread(
        self, work: Callable[[Holdings, _A], object]
    ) -> Callable[[_A], Awaitable[object]]:
        return lambda ask: self._operator.call(ask.agent, lambda held: work(held, ask))

    async def agents(self, ask: _Ask) -> object:
        names = await self._operator.names()
        return [{"name": name, "enabled": self._memory.settings(name).enabled} for name in names]

    async def search(self, ask: _Text) -> object:
        hits = await self._operator.search(ask.agent, ask.text, browsing.PAGE, explain=True)
        return await self._operator.call(
            ask.agent, lambda h: [browsing.located(h, hit) for hit in hits]
        )

    async def forget(self, ask: _Forget) -> object:
        report = await self._operator.forget(ask.agent, ask.id, dry_run=ask.dry_run)
        return {"erased": report.erased, "remaining": report.remaining}

    async def preview(self, ask: _Preview) -> object:
        chat = await self._operator.call(ask.agent, lambda h: chat_in(h, ask.scope, ask.sender))
        return await preview(self._memory, chat, ask.text)

    async def sandbox(self, ask: _Ask) -> object:
        return (await self._sandbox(ask)).turns

    async def say(self, ask: _Say) -> object:
        return await (await self._sandbox(ask)).say(ask.line)

    async def clear(self, ask: _Ask) -> object:
        await (await self._sandbox(ask)).clear()
        return []

    async def health(self, ask: _Health) -> object:
        operator = self._operator
        history = self._histories.of(await operator.traffic(ask.agent))
        overview, now = await operator.overview(ask.agent), time.time()
        await history.sample(now)
        answer: dict[str, Any] = {
            "health": overview["health"],
            "embeddings": overview["embeddings"],
            "deadline_ms": operator.settings(ask.agent).recall.deadline_ms,
            "series": history.series(ask.span, now),
            **{name: [] for name in ("days", "jobs", "self_test")},
        }
        with suppress(Unavailable):  # The overview has named the problem.
            answer["days"] = await operator.call(
                ask.agent, partial(messages_by_day, now=operator.clock()), sync=False
            )
            answer |= await operator.jobs(ask.agent)
        return answer

    async def _sandbox(self, ask: _Ask) -> Sandbox:
        name = (await self._operator.traffic(ask.agent)).agent  # Raises unless it exists.
        return self._sandboxes.setdefault(name, Sandbox(self._operator, name))
