import subprocess
import sys

import pytest
from aiohttp import web

from openclaw_memory.core.config.upkeep import LlmSettings
from openclaw_memory.llm.clients import client_for
from tests.hosts.model_server import ModelServer


@pytest.mark.parametrize("reason", ["stop", "eos", "eos_token"])
async def test_servers_name_a_finished_answer_differently(aiohttp_server, reason):
    async def answer(_):
        choice = {"message": {"content": "{}"}, "finish_reason": reason}
        return web.json_response({"choices": [choice]})

    model = ModelServer()
    model.script = [answer]
    url = str((await aiohttp_server(model.app)).make_url("/v1"))
    client = client_for(LlmSettings(provider="openai", url=url, model="m"))
    assert await client.complete("system", "prompt", {}) == "{}"
    await client.aclose()


def test_httpx_is_not_imported_until_a_model_is_asked():
    code = "import sys, openclaw_memory.memory, openclaw_memory.llm.clients; print(*sys.modules)"
    assert "httpx" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
