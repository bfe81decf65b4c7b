"""Who may call the service: a program on this machine that holds the right secret."""

from collections.abc import Iterable
from hmac import compare_digest
from ipaddress import ip_address
from typing import Literal
from urllib.parse import urlsplit

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler, Middleware

from openclaw_memory.web.keys import PROXY_KEY_VARIABLE, TOKEN_VARIABLE

OpenedBy = Literal["token", "proxy_key", "anyone"]

_OPENED_BY = web.AppKey("opened_by", dict[web.AbstractRoute, OpenedBy])


def add_routes(
    app: web.Application, routes: Iterable[web.AbstractRouteDef], *, opened_by: OpenedBy
) -> None:
    """Add routes to the service. The token opens them all; one added otherwise needs the token."""
    added = app.add_routes(routes)
    # `web.get` also adds a HEAD route, which `add_routes` does not return.
    twins = [route for get in added if get.resource for route in get.resource]
    handlers = {route.handler for route in added}
    opened = app.setdefault(_OPENED_BY, {})
    opened.update((route, opened_by) for route in twins if route.handler in handlers)


def gate(token: str, proxy_key: str | None) -> Middleware:
    @web.middleware
    async def admit(request: web.Request, handler: Handler) -> web.StreamResponse:
        _refuse_web_pages(request)
        opened_by = request.app[_OPENED_BY].get(request.match_info.route, "token")
        offered = [bearer(request)]
        keys = [token]
        # A model client that asks for an unknown route is told so, and not that its key is bad.
        if proxy_key and (opened_by == "proxy_key" or request.match_info.http_exception):
            offered.append(request.headers.get("x-api-key", ""))
            keys.append(proxy_key)
        if opened_by == "anyone" or any(is_key(given, key) for given in offered for key in keys):
            return await handler(request)
        secret, variable, file = (
            ("proxy key", PROXY_KEY_VARIABLE, "proxy-key")
            if opened_by == "proxy_key"
            else ("token", TOKEN_VARIABLE, "token")
        )
        raise web.HTTPUnauthorized(
            text=f"the {secret} is missing or wrong: send `Authorization: Bearer <{secret}>`, with "
            f"the value of {variable} or else of .openclaw/memory/{file} in the workspace",
            headers={hdrs.WWW_AUTHENTICATE: "Bearer"},
        )

    return admit


def bearer(request: web.Request) -> str:
    scheme, _, value = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
    return value.strip() if scheme.lower() == "bearer" else ""


def is_key(given: str, key: str) -> bool:
    return compare_digest(given.encode(errors="surrogatepass"), key.encode(errors="surrogatepass"))


def _refuse_web_pages(request: web.Request) -> None:
    """A page in the user's browser can reach loopback, directly or by rebinding its own name."""
    if not _is_local(f"//{request.headers.get(hdrs.HOST, 'localhost')}"):
        raise web.HTTPForbidden(text="the Host header must be localhost or a loopback address")
    if hdrs.ORIGIN in request.headers and not _is_local(request.headers[hdrs.ORIGIN]):
        raise web.HTTPForbidden(text="the Origin header is refused: other sites may not call this")


def _is_local(url: str) -> bool:
    try:
        host = urlsplit(url).hostname or ""
        return host in ("127.0.0.1", "localhost") or ip_address(host).is_loopback
    except ValueError:
        return False
