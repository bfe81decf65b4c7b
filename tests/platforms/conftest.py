import ssl
from contextlib import AsyncExitStack

import discord
import pytest
from aiohttp.test_utils import TestServer
from yarl import URL

from openclaw_memory import Memory


@pytest.fixture(autouse=True)
def _no_certificates(monkeypatch):
    """Every bot library loads them as it starts, which is most of a test's time."""
    monkeypatch.setattr(
        ssl, "create_default_context", lambda **_: ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    )


@pytest.fixture
async def serve_fake(monkeypatch):
    async with AsyncExitStack() as stack:

        async def serve_fake(fake):
            server = await stack.enter_async_context(TestServer(fake.app))
            fake.url = f"http://127.0.0.1:{server.port}"
            # discord.py has no setting for either address.
            gateway = URL(f"{fake.url}/gateway").with_scheme("ws")
            monkeypatch.setattr(discord.http.Route, "BASE", f"{fake.url}/api")
            monkeypatch.setattr(discord.gateway.DiscordWebSocket, "DEFAULT_GATEWAY", gateway)
            return fake

        yield serve_fake


@pytest.fixture
async def start(serve_fake, workspace, clock, _trips):
    """`await start(Aiogram, **settings)` runs a bot. With a running one, it is a restart."""
    async with AsyncExitStack() as stack:

        async def start(kind, **config):
            await stack.aclose()
            bot = kind(await serve_fake(kind.Fake()))
            bot.fake.numbers = start.numbers = getattr(start, "numbers", bot.fake.numbers)
            config = {"timezone": "UTC", "recall": {"deadline_ms": 30_000}, **config}
            bot.memory = Memory(workspace, config, clock=clock)
            await stack.enter_async_context(bot.running(bot.memory))
            return bot

        start.stop = stack.aclose
        yield start
