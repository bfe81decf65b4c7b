import asyncio
import gzip
import json

import aiohttp
import pytest
from aiohttp import web

from openclaw_memory import (
    Chat,
    ChatMessage,
    ConfigError,
    Context,
    JsonRoute,
    Memory,
    get_context,
    get_message,
    setup,
)
from openclaw_memory.web import traffic
from tests.support import everything_in, files_holding, health
from tests.web.support import journal, turns, until

AUTH = {"Authorization": "Bearer secret"}
CHAT = {"session_key": "s", "kind": "direct", "sender_id": "ana"}
ASK = {"chat": CHAT, "text": "My bike is a Brompton", "id": "1"}


@pytest.fixture
async def serve(memory):
    """Unlike `TestServer`, a plain runner goes on with a handler whose client has left."""
    runners, clients = [], []

    async def serve(handler, *, cancel=False, adapter=None, route="/chat", **options):
        app = web.Application(**options)
        app.router.add_route("*", route, handler)
        app.router.add_post("/other", handler)
        setup(app, memory, routes={route: adapter or JsonRoute(token="secret")})
        runners.append(runner := web.AppRunner(app, handler_cancellation=cancel))
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        clients.append(aiohttp.ClientSession(url, headers=AUTH))
        return clients[-1]

    yield serve
    for client, runner in zip(clients, runners, strict=True):
        await client.close()
        await runner.cleanup()


def answering(make_response):
    async def handler(request):
        return make_response()

    return handler


def streaming(content_type, *chunks, then=None):
    async def handler(request):
        response = web.StreamResponse(headers={"Content-Type": content_type})
        await response.prepare(request)
        for chunk in chunks:
            await response.write(chunk)
        if then:
            await then(response)
        return response

    return handler


async def pieces(*chunks):
    for chunk in chunks:
        yield chunk


async def test_a_bot_remembers_across_a_restart(workspace, aiohttp_client):
    async def handler(request):
        return web.json_response({"prompt": everything_in(await get_context(request))})

    async def ask(text):
        app = web.Application()
        app.router.add_post("/chat", handler)
        memory = Memory(workspace, {"recall": {"deadline_ms": 30_000}})
        setup(app, memory, routes={"/chat": JsonRoute(token="secret")})
        client = await aiohttp_client(app)
        response = await client.post("/chat", json={"chat": CHAT, "text": text}, headers=AUTH)
        prompt = (await response.json())["prompt"]
        await client.close()
        assert not memory.is_open
        return prompt

    await ask("My bike is a Brompton")
    assert "Brompton" in await ask("Which bike do I have?")


DELTA = b'data: {"choices": [{"delta": {"content": "%s"}}]}\n\n'
REPLIES = {
    "json": answering(lambda: web.json_response({"text": "Noté"})),
    "json reply": answering(lambda: web.json_response({"reply": "Noté", "ok": True})),
    "json string": answering(lambda: web.json_response("Noté")),
    "text": answering(lambda: web.Response(text="Noté")),
    "generator": answering(lambda: web.Response(body=pieces(b"No", "té".encode()))),
    "stream split in a character": streaming("text/plain", b"Not\xc3", b"\xa9"),
    "stream ended by the handler": streaming(
        "text/plain", b"No", then=lambda response: response.write_eof("té".encode())
    ),
    "events": streaming("text/event-stream", b"data: No\n\n: ping\n\nda", "ta: té\n\n".encode()),
    "deltas": streaming(
        "text/event-stream", DELTA % b"No", DELTA % "té".encode(), b"data: [DONE]\n\n"
    ),
    "lines": streaming("application/x-ndjson", b'{"text": "No"}\n{"te', b'xt": "t\\u00e9"}\n'),
}


@pytest.mark.parametrize("handler", REPLIES.values(), ids=REPLIES)
async def test_a_reply_is_recorded_once_and_sent_unchanged(serve, memory, handler):
    client = await serve(handler)
    unwatched = await (await client.post("/other", json=ASK)).read()
    for _ in range(2):
        assert await (await client.post("/chat", json=ASK)).read() == unwatched
    asked, reply = await journal(memory)
    assert (asked.text, reply.role, reply.text) == (ASK["text"], "assistant", "Noté")
    assert (reply.kind, reply.reply_to) == (None, asked.id)


@pytest.mark.parametrize(
    "response",
    [
        lambda: web.json_response({"ok": True}),
        lambda: web.json_response({"text": "no such order"}, status=404),
        lambda: web.Response(body=b"\x89PNG\xff", content_type="image/png"),
        lambda: web.Response(body=b"{", content_type="application/json"),
        lambda: web.Response(status=204),
        lambda: web.FileResponse(__file__),
    ],
)
async def test_other_responses_are_not_replies(serve, memory, response):
    client = await serve(answering(response))
    await (await client.post("/chat", json=ASK)).read()
    assert await turns(memory) == [("user", ASK["text"])]


@pytest.mark.parametrize("cancel", [False, True])
async def test_a_stream_that_its_client_leaves_is_aborted(serve, memory, cancel):
    endings = []

    async def go_on(response):
        try:
            while True:
                await asyncio.sleep(0.01)
                await response.write(b" ")
        except BaseException as error:
            endings.append(type(error))
            raise

    client = await serve(streaming("text/plain", b"Half of", then=go_on), cancel=cancel)
    response = await client.post("/chat", json=ASK)
    await response.content.readexactly(7)
    response.close()
    await until(lambda: endings)
    assert issubclass(endings[0], asyncio.CancelledError if cancel else ConnectionResetError)
    assert [(e.kind, e.text) for e in await journal(memory)][1:] == [("aborted", "Half of")]


async def test_a_stream_that_fails_is_aborted_and_its_retry_is_kept(serve, memory):
    failures = [RuntimeError()]

    async def fail_once(response):
        if failures:
            raise failures.pop()
        await response.write(b" it")

    client = await serve(streaming("text/plain", b"Half of", then=fail_once))
    with pytest.raises(aiohttp.ClientError):
        await (await client.post("/chat", json=ASK)).read()
    await (await client.post("/chat", json=ASK)).read()
    assert [(e.kind, e.text) for e in await journal(memory)][1:] == [
        ("aborted", "Half of"),
        ("error", "The handler failed: RuntimeError"),
        (None, "Half of it"),
    ]


async def test_a_message_with_the_longest_id_gets_its_one_reply(serve, memory):
    client = await serve(answering(lambda: web.Response(text="Nice")))
    for _ in range(2):
        await client.post("/chat", json=ASK | {"id": "x" * 4096})
    assert await turns(memory) == [("user", ASK["text"]), ("assistant", "Nice")]


async def test_only_the_start_of_an_endless_stream_is_kept(serve, memory, monkeypatch):
    monkeypatch.setattr(traffic, "MAX_STREAM_BYTES", 8)
    client = await serve(streaming("text/plain", b"one ", b"two three ", b"four"))
    assert await (await client.post("/chat", json=ASK)).text() == "one two three four"
    assert (await turns(memory))[1] == ("assistant", "one two")


@pytest.mark.parametrize(
    ("error", "status", "recorded"),
    [
        (lambda: ValueError("private words"), 500, ["The handler failed: ValueError"]),
        (web.HTTPBadGateway, 502, ["The handler failed: HTTP 502"]),
        (web.HTTPForbidden, 403, []),
        (lambda: web.HTTPOk(text="Noted"), 200, ["Noted"]),
    ],
)
async def test_exceptions_propagate_unchanged(serve, memory, error, status, recorded):
    raised, seen = error(), []

    @web.middleware
    async def outer(request, handler):
        try:
            return await handler(request)
        except Exception as caught:
            seen.append(caught)
            raise

    async def handler(request):
        raise raised

    client = await serve(handler, middlewares=[outer])
    assert (await client.post("/chat", json=ASK)).status == status
    assert seen == [raised]
    assert [event.text for event in await journal(memory)][1:] == recorded


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("read", [lambda r: r.read(), lambda r: r.content.read()])
async def test_the_handler_can_still_read_the_body(serve, memory, read, compressed):
    async def echo(request):
        return web.Response(body=await read(request), content_type="image/x-echo")

    body, client = json.dumps({**ASK, "own": "x" * 300_000}).encode(), await serve(echo)
    data, encoding = (gzip.compress(body), "gzip") if compressed else (body, "identity")
    for _ in range(2):
        response = await client.post("/chat", data=data, headers={"Content-Encoding": encoding})
        assert await response.read() == body
    assert await turns(memory) == [("user", ASK["text"])]


async def test_uploads_are_left_to_the_handler(serve, memory):
    async def upload(request):
        return web.Response(text=(await request.post())["note"])

    form = aiohttp.FormData({"note": "hello"}, default_to_multipart=True)
    assert await (await (await serve(upload)).post("/chat", data=form)).text() == "hello"
    assert await journal(memory) == []


async def test_an_oversize_body_never_arrives_in_part(serve, memory):
    async def count(request):
        return web.Response(text=str(len(await request.content.read())))

    client = await serve(count, client_max_size=1000)
    body = json.dumps({**ASK, "text": "x" * 5000}).encode()
    assert await (await client.post("/chat", data=body)).text() == str(len(body))
    assert (await client.post("/chat", data=pieces(body))).status == 413
    assert await journal(memory) == []


@pytest.mark.parametrize(
    "request_",
    [
        {"json": ASK, "headers": {"Authorization": "Bearer wrong"}},
        {"json": ASK, "headers": {"Authorization": "Bearer sécret"}},
        {"json": ASK, "headers": {"Authorization": ""}},
        {"json": {**ASK, "text": 5}},
        {"json": [ASK]},
        {"data": b'{"chat": '},
        {"data": b"[" * 100_000},
    ],
)
async def test_a_request_that_is_not_understood_gets_and_leaves_nothing(
    serve, memory, workspace, request_, caplog
):
    async def handler(request):
        assert (get_message(request), await get_context(request)) == (None, Context())
        return web.Response(text="Brompton")

    (workspace / "AGENTS.md").write_text("Be brief.")
    client = await serve(handler)
    for _ in range(2):
        assert (await client.post("/chat", **request_)).status == 200
    await memory.flush()
    assert not files_holding(workspace, "Brompton")
    assert caplog.text.count("JsonRoute ignored a request") == 1
    assert "Brompton" not in caplog.text


async def test_context_is_worked_out_only_on_demand_and_once(serve, memory):
    async def handler(request):
        if request.query:
            first, second = await asyncio.gather(get_context(request), get_context(request))
            assert first is second is await get_context(request)
        return web.Response()

    async def contexts():
        return (await health(memory))["contexts"]

    client = await serve(handler)
    await client.post("/chat", json=ASK)
    assert await contexts() == 0
    assert (await client.post("/chat?recall", json=ASK)).status == 200
    assert await contexts() == 1


async def test_a_faulty_adapter_costs_the_bot_nothing(serve, memory, faults):
    class Faulty:
        async def receive(self, memory, request, body):
            return ChatMessage(Chat("s"), body.decode("ascii"))

        def reply(self, memory, asked, content_type, body):
            raise KeyError

    client = await serve(REPLIES["text"], adapter=Faulty())
    for text in ("plain", "açaí"):
        assert await (await client.post("/chat", data=text)).text() == "Noté"
    assert memory.guard.failures == {"route": 2}


async def test_a_route_may_be_a_pattern(serve, memory):
    client = await serve(REPLIES["text"], route="/hook/{name}")
    await client.post("/hook/a", json=ASK)
    assert (await client.post("/hook", json={**ASK, "id": "2"})).status == 404
    assert len(await turns(memory)) == 2


async def test_a_route_that_was_not_listed_gets_a_warning_and_no_memory(serve):
    async def handler(request):
        return web.Response(text=everything_in(await get_context(request)).strip())

    with pytest.warns(UserWarning, match="not in setup"):
        assert await (await (await serve(handler)).post("/other", json=ASK)).text() == ""


async def test_chat_commands_are_answered_in_the_handlers_stead(open_memory, aiohttp_client):
    app = web.Application()
    app.router.add_post("/chat", REPLIES["json"])
    memory = await open_memory(commands={"enabled": True})
    setup(app, memory, routes={"/chat": JsonRoute(token=None)})
    client = await aiohttp_client(app)

    async def say(text):
        return (await (await client.post("/chat", json={"chat": CHAT, "text": text})).json())[
            "text"
        ]

    await say("/remember my locker is 58")
    assert "locker is 58" in await say("/memory")
    assert await say("/start") == "Noté"


def test_mistakes_in_setting_up_are_explained(workspace):
    app, memory = web.Application(), Memory(workspace)
    for routes in ({"chat": JsonRoute(token="t")}, {"/chat": JsonRoute}):
        with pytest.raises(ConfigError, match="routes must look like"):
            setup(app, memory, routes=routes)
    with pytest.raises(ConfigError, match="empty"):
        JsonRoute(token="")
    setup(app, memory, routes={})
    with pytest.raises(ConfigError, match="twice"):
        setup(app, memory, routes={})
