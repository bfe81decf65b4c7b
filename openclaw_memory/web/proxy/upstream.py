"""Sends a request on to the model server, and its response back as it arrives."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Mapping

from aiohttp import (
    ClientError,
    ClientResponse,
    ClientSession,
    ClientTimeout,
    DummyCookieJar,
    TCPConnector,
    web,
)
from yarl import URL

from openclaw_memory.core.errors import ConfigError
from openclaw_memory.web.proxy.identity import HEADER_PREFIXES

KEY_VARIABLE = "OPENCLAW_MEMORY_UPSTREAM_KEY"

Tap = Callable[[bytes, str, bool], None]
"""Sees each chunk of a successful response, its content type, and whether it is the last."""

_TIMEOUT = ClientTimeout(total=None, sock_connect=30, sock_read=3600)
_MAX_CONNECTIONS = 1000
_HANG_UP_CHECK_SECONDS = 0.1
_HOP_BY_HOP = frozenset(
    ["connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade"]
)
# aiohttp has inflated the body, and Ollama refuses a foreign Host or Origin.
_NOT_FORWARDED = _HOP_BY_HOP.union(
    ["authorization", "proxy-authorization", "x-api-key", "api-key", "cookie"],
    ["host", "origin", "referer", "expect"],
    ["accept-encoding", "content-encoding", "content-length"],
)


class Upstream:
    _client: ClientSession

    def __init__(self, url: str) -> None:
        self._root = _root(url)
        self._key = os.environ.get(KEY_VARIABLE, "").strip()

    async def lifetime(self, _: web.Application) -> AsyncIterator[None]:
        async with ClientSession(
            connector=TCPConnector(limit=_MAX_CONNECTIONS),
            timeout=_TIMEOUT,
            cookie_jar=DummyCookieJar(),
            auto_decompress=False,
            skip_auto_headers=("Content-Type", "User-Agent"),
        ) as self._client:
            yield

    async def relay(
        self, request: web.Request, body: bytes, tap: Tap | None = None
    ) -> web.StreamResponse:
        """By default aiohttp does not tell a handler that its client has left, so this looks."""
        exchange = asyncio.create_task(self._exchange(request, body, tap))
        try:
            while request.transport is not None:
                await asyncio.wait([exchange], timeout=_HANG_UP_CHECK_SECONDS)
                if exchange.done():
                    return exchange.result()
            return web.Response(status=499)
        finally:
            exchange.cancel()

    async def _exchange(
        self, request: web.Request, body: bytes, tap: Tap | None
    ) -> web.StreamResponse:
        try:
            answer = await self._client.request(
                request.method,
                URL(self._root + request.rel_url.raw_path_qs, encoded=True),
                headers=self._headers(request.headers),
                data=body or None,
                allow_redirects=False,
            )
        except (ClientError, TimeoutError) as error:
            cause = f"{self._root} did not answer ({type(error).__name__})"
            remedy = "check that the model server is running, and --upstream"
            raise web.HTTPBadGateway(text=f"{cause}; {remedy}") from error
        async with answer:
            return await _stream(answer, request, tap if answer.ok else None)

    def _headers(self, received: Mapping[str, str]) -> list[tuple[str, str]]:
        headers = [
            (name, value)
            for name, value in received.items()
            if name.lower() not in _NOT_FORWARDED and not name.lower().startswith(HEADER_PREFIXES)
        ]
        if self._key and "x-api-key" in received:
            headers.append(("x-api-key", self._key))
        elif self._key:
            headers.append(("Authorization", f"Bearer {self._key}"))
        return [*headers, ("Accept-Encoding", "identity")]


async def _stream(
    answer: ClientResponse, request: web.Request, tap: Tap | None
) -> web.StreamResponse:
    headers = [(k, v) for k, v in answer.headers.items() if k.lower() not in _HOP_BY_HOP]
    response = web.StreamResponse(status=answer.status, reason=answer.reason, headers=headers)
    try:
        await response.prepare(request)
        while True:
            chunk = await answer.content.readany()
            last = answer.content.at_eof()
            # Before the write, so that a client's next request finds this reply recorded.
            if tap:
                tap(chunk, answer.content_type, last)
            await response.write(chunk)
            if last:
                return response
    except (ClientError, ConnectionError, TimeoutError):
        # Ending the response properly would pass off a broken answer as a whole one.
        if request.transport:
            request.transport.close()
        return response


def _root(url: str) -> str:
    try:
        parsed = URL(url)
    except ValueError:
        parsed = URL()
    if parsed.scheme not in ("http", "https") or not parsed.host:
        raise ConfigError("--upstream must be a URL such as http://127.0.0.1:11434")
    if parsed.user or parsed.password or parsed.query_string or parsed.fragment:
        raise ConfigError(f"--upstream takes no password or query; put the key in {KEY_VARIABLE}")
    return str(parsed).rstrip("/").removesuffix("/v1")
