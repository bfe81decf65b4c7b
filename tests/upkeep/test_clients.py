"""The clients against a loopback stand-in, for the faults that a real server shows only rarely."""

import asyncio
import json

import pytest
from aiohttp import web

from tests.support import ANA
from tests.upkeep.models import only, warm_lines

TOLD = "I moved to Porto last week"
SPANS = json.dumps({"spans": [{"n": 1, "quote": "moved to Porto", "lasting": 3}]})


def reply(provider, content=SPANS, reason="stop"):
    message = {"role": "assistant", "content": content}
    if provider == "ollama":
        return web.json_response({"message": message, "done": True, "done_reason": reason})
    return web.json_response({"choices": [{"message": message, "finish_reason": reason}]})


@pytest.fixture
def compress_with(aiohttp_server, open_memory, clock):
    async def compress_with(handler, provider="ollama", suffix="", **llm):
        app = web.Application()
        app.router.add_post(
            "/api/chat" if provider == "ollama" else "/v1/chat/completions", handler
        )
        server = await aiohttp_server(app)
        url = f"http://127.0.0.1:{server.port}{suffix}"
        llm = {"provider": provider, "url": url, "model": "m", **llm}
        memory = await open_memory(llm=llm, heartbeat=only("compress"))
        memory.record(ANA, TOLD)
        clock.advance(days=7)
        return (await memory.heartbeat())["main"]["compress"]["counts"]

    return compress_with


async def test_ollama_is_told_not_to_stream_think_or_truncate(compress_with, workspace):
    bodies = []

    async def handler(request):
        bodies.append(await request.json())
        return reply("ollama")

    await compress_with(handler, options={"num_ctx": 8192})
    (body,) = bodies
    assert (body["stream"], body["think"], body["truncate"]) == (False, False, False)
    assert body["options"]["num_ctx"] == 8192 and body["format"]["type"] == "object"
    assert [(x["text"], x["by"]) for x in warm_lines(workspace)] == [(TOLD, "m")]


@pytest.mark.parametrize("suffix", ["", "/", "/v1", "/v1/"])
async def test_an_openai_server_gets_its_key(compress_with, workspace, monkeypatch, suffix):
    async def handler(request):
        assert request.headers["Authorization"] == "Bearer made-up"
        return reply("openai", f"```json\n{SPANS}\n```")

    monkeypatch.setenv("TEST_LLM_KEY", "made-up")
    await compress_with(handler, "openai", suffix, api_key_env="TEST_LLM_KEY")
    assert [line["by"] for line in warm_lines(workspace)] == ["m"]


@pytest.mark.parametrize("provider", ["ollama", "openai"])
@pytest.mark.parametrize(
    ("respond", "failure"),
    [
        (lambda provider: reply(provider, reason="length"), "cut_off"),
        (lambda provider: reply(provider, content=None), "malformed"),
        (lambda _: web.json_response({"error": "mid-stream"}), "malformed"),
        (lambda _: web.Response(text="<html>"), "malformed"),
        (lambda _: web.Response(text=" " * 2_000_000), "malformed"),
        (lambda _: web.Response(status=400, text="exceeds the context length"), "too_long"),
        (lambda _: web.Response(status=404), "down"),
        (lambda _: web.Response(status=503), "down"),
        (lambda _: web.Response(status=307, headers={"Location": "/elsewhere"}), "down"),
    ],
)
async def test_a_bad_response_is_counted(compress_with, workspace, provider, respond, failure):
    async def handler(_):
        return respond(provider)

    assert (await compress_with(handler, provider))[f"model_{failure}"] == 1
    assert [line["by"] for line in warm_lines(workspace)] == ["rules"]


async def test_the_deadline_covers_a_server_that_trickles(compress_with):
    async def handler(request):
        response = web.StreamResponse()
        await response.prepare(request)
        while request.transport and not request.transport.is_closing():
            await response.write(b" ")
            await asyncio.sleep(0.01)
        return response

    assert (await compress_with(handler, timeout=0.2))["model_slow"] == 1
