from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from openclaw_memory.core.config.recall import EmbeddingSettings
from openclaw_memory.search.embeddings.remote import RemoteEmbedder


async def test_text_goes_to_no_proxy_in_the_clear(monkeypatch):
    reached = []

    def server(name):
        async def answer(_):
            reached.append(name)
            return web.json_response({"embeddings": [[1.0, 0.0]]})

        app = web.Application()
        app.router.add_post("/{path:.*}", answer)
        return Server(app)

    async with server("ollama") as ollama, server("proxy") as proxy:
        for variable in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(variable, raising=False)
        for variable in ("HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"):
            monkeypatch.setenv(variable, str(proxy.make_url("")))
        embedder = RemoteEmbedder(
            EmbeddingSettings(provider="ollama", url=str(ollama.make_url("")))
        )
        await embedder.embed(["private"])
        await embedder.aclose()
    assert reached == ["ollama"]
