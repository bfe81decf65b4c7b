"""The proxy's routes."""

from aiohttp import web

from openclaw_memory.memory import Memory
from openclaw_memory.web.access import add_routes
from openclaw_memory.web.proxy.dialects import DIALECTS
from openclaw_memory.web.proxy.identity import chat_of
from openclaw_memory.web.proxy.turns import Turns
from openclaw_memory.web.proxy.upstream import Upstream

# Named one by one, so that a client's key cannot pull or delete the upstream's models.
_PASSED_GETS = ("/v1/models", "/v1/models/{name:.+}", "/api/tags", "/api/ps", "/api/version")
_PASSED_POSTS = (
    "/v1/completions",
    "/v1/embeddings",
    "/v1/messages/count_tokens",
    "/api/embed",
    "/api/embeddings",
    "/api/generate",
    "/api/show",
)


def add_proxy(app: web.Application, memory: Memory, upstream: str, single_user: bool) -> None:
    """Serve the model APIs of `upstream` from the HTTP service, with memory added."""
    proxy = _Proxy(memory, Upstream(upstream), single_user)
    app.cleanup_ctx.append(proxy.upstream.lifetime)
    routes = [
        *(web.post(path, proxy.converse) for path in DIALECTS),
        *(web.get(path, proxy.pass_through) for path in _PASSED_GETS),
        *(web.post(path, proxy.pass_through) for path in _PASSED_POSTS),
    ]
    add_routes(app, routes, opened_by="proxy_key")


class _Proxy:
    def __init__(self, memory: Memory, upstream: Upstream, single_user: bool) -> None:
        self.upstream = upstream
        self._memory, self._single_user = memory, single_user
        self._turns = Turns(memory)

    async def pass_through(self, request: web.Request) -> web.StreamResponse:
        if ".." in request.path.split("/"):
            raise web.HTTPNotFound
        return await self.upstream.relay(request, await request.read())

    async def converse(self, request: web.Request) -> web.StreamResponse:
        chat = chat_of(request.headers, self._memory, self._single_user)
        body, reader = await request.read(), None
        if chat:
            with self._memory.guard("proxy"):
                body, reader = await self._turns.enrich(chat, DIALECTS[request.path], body)

        def tap(chunk: bytes, content_type: str, last: bool) -> None:
            if reader:
                with self._memory.guard("proxy"):
                    reader.feed(chunk, content_type, last=last)

        return await self.upstream.relay(request, body, tap)
