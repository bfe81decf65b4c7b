"""What the model proxy adds to the time to first byte, beside a bare `context()`.

The model server, the real `serve` and this client are three processes. Each round asks the same
question directly, through the proxy, and of a `Memory` here that holds the same messages.
"""

import asyncio
import json
import os
import random
import socket
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from multiprocessing import get_context
from pathlib import Path
from statistics import median, quantiles

from aiohttp import ClientSession, web

from openclaw_memory import Chat, Memory

_STORED, _ROUNDS, _WARM_UP, _HISTORY_TURNS = 10_000, 200, 20, 20
_PAUSE_SECONDS = 0.1
"""Lets one turn be stored before the next, as the time that a person takes would."""

_KEY = "benchmark-proxy-key"
_CHAT = Chat("now", "direct", platform="bench", sender_id="1")
_HEADERS = {
    "Authorization": f"Bearer {_KEY}",
    "X-Memory-Session": "now",
    "X-Memory-Sender": "bench:1",
    "X-Memory-Kind": "direct",
}
_EVENT = b'data: {"choices": [{"delta": {"content": "Noted."}, "finish_reason": "stop"}]}\n\n'


def run(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as port:
        model = get_context("spawn").Process(target=_serve_model, args=(port,))
        model.start()
        try:
            upstream = f"http://127.0.0.1:{port.getsockname()[1]}"
            rounds = asyncio.run(_measure(Path(folder), upstream))
        finally:
            model.terminate()
            model.join()
    rows = {
        "First byte, directly": [direct for direct, _, _ in rounds],
        "First byte, through the proxy": [proxied for _, proxied, _ in rounds],
        "`context()` alone": [context for _, _, context in rounds],
        "Added beyond `context()` (target: 3)": [p - d - c for d, p, c in rounds],
    }
    print("\n## Model proxy\n\n| Milliseconds | Median | p95 |\n|---|---|---|")
    for name, times in rows.items():
        print(f"| {name} | {median(times):.2f} | {quantiles(times, n=20)[-1]:.2f} |")


async def _measure(folder: Path, upstream: str) -> list[tuple[float, float, float]]:
    texts = _sentences(_STORED)
    for name in ("served", "alone"):
        async with Memory(folder / name) as memory:
            for text in texts:
                memory.record(Chat("earlier", "direct", platform="bench", sender_id="1"), text)
            await memory.flush()
            await memory.heartbeat()  # Or `serve` would catch up while it is being timed.

    rounds, history, recalled = [], list[dict[str, str]](), 0
    async with (
        _service(folder / "served", upstream) as proxy,
        Memory(folder / "alone") as memory,
        ClientSession(headers=_HEADERS) as http,
    ):
        for earlier in texts[: _WARM_UP + _ROUNDS]:
            text = f"What did I say about {' '.join(earlier.split()[:8])}?"
            held = history[-_HISTORY_TURNS:]
            history.append({"role": "user", "content": text})
            body = json.dumps({"model": "m", "stream": True, "messages": [*held, history[-1]]})
            direct, proxied = [await _first_byte(http, url, body) for url in (upstream, proxy)]
            began = time.perf_counter()
            context = await memory.context(_CHAT, text, have_recent=len(held))
            rounds.append((direct, proxied, (time.perf_counter() - began) * 1000))
            recalled += bool(context.recall) and not context.degraded
            history.append({"role": "assistant", "content": "Noted."})
            memory.record(_CHAT, text)
            memory.record(_CHAT, "Noted.", role="assistant")
            await asyncio.sleep(_PAUSE_SECONDS)
    if recalled < 0.9 * len(rounds):
        raise SystemExit(f"only {recalled} contexts were whole, so their time says little")
    return rounds[_WARM_UP:]


async def _first_byte(http: ClientSession, url: str, body: str) -> float:
    began = time.perf_counter()
    async with http.post(f"{url}/v1/chat/completions", data=body) as response:
        first = await response.content.readany()
        taken = time.perf_counter() - began
        if first + await response.content.read() != _EVENT:
            raise SystemExit(f"{url} did not relay the model's answer")
    await asyncio.sleep(_PAUSE_SECONDS)
    return taken * 1000


def _sentences(count: int) -> list[str]:
    """Made-up words with the skewed frequencies of real ones."""
    chance = random.Random(0)
    words = ["".join(chance.choices("abdegiklmnoprtu", k=6)) for _ in range(3000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    return [" ".join(chance.choices(words, weights, k=15)) for _ in range(count)]


@asynccontextmanager
async def _service(workspace: Path, upstream: str) -> AsyncIterator[str]:
    options = ("--workspace", workspace, "--port", "0", "--upstream", upstream)
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "openclaw_memory", "serve", *options),
        env=os.environ | {"OPENCLAW_MEMORY_PROXY_KEY": _KEY},
        stdout=asyncio.subprocess.PIPE,
    )
    try:
        assert process.stdout
        yield (await process.stdout.readline()).decode().split()[-1]
    finally:
        process.terminate()
        await process.wait()


def _serve_model(listener: socket.socket) -> None:
    async def answer(request: web.Request) -> web.Response:
        await request.read()
        return web.Response(body=_EVENT, content_type="text/event-stream")

    app = web.Application()
    app.router.add_post("/v1/chat/completions", answer)
    web.run_app(app, sock=listener, print=None, access_log=None)
