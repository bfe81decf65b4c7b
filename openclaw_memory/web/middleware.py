"""The aiohttp middleware: it watches a bot's own routes, and changes nothing that passes."""

import warnings
from collections.abc import AsyncIterator, Mapping
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from openclaw_memory.core.errors import ConfigError
from openclaw_memory.core.guard import describe
from openclaw_memory.core.records.incoming import ChatMessage
from openclaw_memory.core.records.results import Context
from openclaw_memory.memory import Memory
from openclaw_memory.web.exchange import SCOPE_KEY, Exchange, RouteAdapter, Routes
from openclaw_memory.web.traffic import is_streamed, read_body, watch_stream

_BYTES = bytes, bytearray
_SET_UP = web.AppKey("openclaw_memory", bool)
# aiohttp warns of any other kind of key from 3.14, which introduced this one.
_RequestKey = getattr(web, "RequestKey", web.AppKey)
_EXCHANGE: "web.RequestKey[Exchange]" = _RequestKey("openclaw_memory", Exchange)  # type: ignore[assignment]


def setup(app: web.Application, memory: Memory, *, routes: Mapping[str, RouteAdapter]) -> None:
    """Remember what is said on these routes. `memory` is opened and closed with the app.

    A route is named by its path, or by the pattern it was added with: `/hook/{token}`.
    """
    if not isinstance(app, web.Application):
        raise ConfigError("setup() is for aiohttp; add MemoryMiddleware to an ASGI app")
    if _SET_UP in app:
        raise ConfigError("setup() was called twice for this app; list every route in one call")
    watched = Routes(memory, routes)

    async def lifetime(_: web.Application) -> AsyncIterator[None]:
        async with watched.opened():
            yield

    @web.middleware
    async def remember(request: web.Request, handler: Handler) -> web.StreamResponse:
        resource = request.match_info.route.resource
        if resource is None:
            return await handler(request)
        adapter = watched.adapters.get(resource.canonical) or watched.adapters.get(request.path)
        if adapter is None:
            return await handler(request)
        exchange = request[_EXCHANGE] = Exchange(watched, adapter)
        if (body := await read_body(request)) is not None:
            answer = await exchange.receive(request, body)
            if answer is not None:
                return answer
        return await _handle(exchange, request, handler)

    app[_SET_UP] = True
    app.cleanup_ctx.append(lifetime)
    app.middlewares.append(remember)
    app.on_response_prepare.append(_on_prepare)


def get_message(request: Mapping[Any, Any]) -> ChatMessage | None:
    """The message being answered; None if the request has none or could not be authenticated.

    `request` is aiohttp's or Starlette's, or an ASGI scope.
    """
    exchange = _exchange_of(request)
    return exchange.message if exchange else None


async def get_context(
    request: Mapping[Any, Any], *, have_recent: int = 0, budget: int | None = None
) -> Context:
    """What the bot should know before it answers. It is empty where `get_message` is None."""
    exchange = _exchange_of(request)
    return await exchange.context(have_recent, budget) if exchange else Context()


def _exchange_of(request: Mapping[Any, Any]) -> Exchange | None:
    exchange: Exchange | None = request.get(_EXCHANGE) or request.get(SCOPE_KEY)
    if exchange:
        return exchange
    if isinstance(request, web.Request):
        if _SET_UP not in request.config_dict:
            raise ConfigError("call openclaw_memory.setup(app, memory, routes={...}) first")
    elif SCOPE_KEY not in request:
        raise ConfigError("call app.add_middleware(MemoryMiddleware, memory=..., routes={...})")
    warnings.warn(
        "this route is not in setup()'s routes or the middleware's, so has no memory", stacklevel=3
    )
    return None


async def _handle(exchange: Exchange, request: web.Request, handler: Handler) -> web.StreamResponse:
    if exchange.message is None:
        return await handler(request)
    try:
        response = await handler(request)
    except BaseException as error:
        if exchange.cut_off:
            exchange.cut_off()
        if isinstance(error, web.HTTPException):
            _answered(exchange, request, error)
        elif isinstance(error, Exception) and _is_connected(request):
            exchange.record_error(describe(error))
        raise
    _answered(exchange, request, response)
    return response


def _answered(exchange: Exchange, request: web.Request, response: object) -> None:
    """What is no response is the handler's mistake, which aiohttp reports."""
    if isinstance(response, web.Response) and response.status < 300:
        if (body := response.body) and isinstance(body, _BYTES):
            exchange.record_reply(response.content_type, bytes(body), _is_connected(request))
    elif isinstance(response, web.StreamResponse) and response.status >= 500:
        exchange.record_error(f"HTTP {response.status}")


async def _on_prepare(request: web.Request, response: web.StreamResponse) -> None:
    if is_streamed(response) and (exchange := request.get(_EXCHANGE)):
        if exchange.message is None or exchange.cut_off:
            return
        with exchange.memory.guard("route"):
            exchange.cut_off = watch_stream(request, response, exchange.record_reply)


def _is_connected(request: web.Request) -> bool:
    return (transport := request.transport) is not None and not transport.is_closing()
