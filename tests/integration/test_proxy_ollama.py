"""The proxy between the real client libraries and a real Ollama, which speaks all four dialects."""

import pytest

from openclaw_memory.web.proxy import add_proxy
from openclaw_memory.web.service import create_service
from tests.hosts.model_clients import CLIENTS
from tests.integration.ollama_server import ollama  # noqa: F401
from tests.support import ANA, direct

KEY = "proxy-key-for-tests"
ANAS = {"X-Memory-Session": "s1", "X-Memory-Sender": "telegram:42", "X-Memory-Kind": "direct"}


@pytest.fixture
def model(ollama):  # noqa: F811
    return ollama


@pytest.fixture
async def proxy(memory, model, aiohttp_client):
    app = create_service(memory, token="token-for-tests", proxy_key=KEY)
    add_proxy(app, memory, model.url, single_user=False)
    return await aiohttp_client(app, headers={"Authorization": f"Bearer {KEY}"})


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("ask", CLIENTS)
async def test_what_the_client_receives_is_what_is_recorded(proxy, model, memory, ask, stream):
    url, question = f"http://127.0.0.1:{proxy.port}", "What is the capital of France?"
    answer = await ask(url, KEY, ANAS, model.model, question, stream)
    await memory.flush()
    recent = (await memory.context(direct("42", session="s1"), "")).recent
    assert answer.strip() and [turn.text for turn in recent] == [question, answer.strip()]


async def test_memory_reaches_the_rendered_prompt_beside_the_models_own_system_prompt(
    proxy, model, memory, workspace
):
    async def rendered(headers):
        messages = [{"role": "user", "content": "what is the boiler service code?"}]
        body = {"model": model.model, "messages": messages, "stream": False}
        response = await proxy.post(
            "/api/chat", json=body | {"_debug_render_only": True}, headers=headers
        )
        return (await response.json())["_debug_info"]["rendered_template"]

    (workspace / "AGENTS.md").write_text("Answer in haiku.")
    memory.record(ANA, "The boiler service code is ZX81")
    plain, enriched = await rendered({}), await rendered(ANAS)
    assert "ZX81" not in plain and "ZX81" in enriched and "haiku" in enriched
    assert enriched.startswith(plain.partition("what is")[0])


async def test_listings_and_errors_are_ollamas_own(proxy, model):
    for path in ("/api/tags", "/v1/models"):
        assert model.model in await (await proxy.get(path)).text()
    body = {"model": "absent", "messages": [{"role": "user", "content": "hello"}]}
    response = await proxy.post("/api/chat", json=body, headers=ANAS)
    assert response.status == 404 and "absent" in (await response.json())["error"]
