"""Upkeep against a real Ollama. The model is tiny, so nothing is asserted about its wording."""

import json
from contextlib import aclosing

import pytest

from openclaw_memory.core.config.upkeep import LlmSettings
from openclaw_memory.llm.clients import client_for
from openclaw_memory.llm.model import ModelError
from tests.integration.ollama_server import ollama  # noqa: F401 (a fixture)
from tests.support import ANA
from tests.upkeep.models import facts, journalled, only, warm_lines

pytestmark = pytest.mark.timeout(900)

SCHEMA = {
    "type": "object",
    "properties": {"answer": {"type": "string", "enum": ["yes", "no"]}},
    "required": ["answer"],
}
LIMITS = {"ollama": "num_predict", "openai": "max_tokens"}


@pytest.fixture
def llm(ollama):  # noqa: F811
    return {"url": ollama.url, "model": ollama.model, "timeout": 600}


def client(llm, **changes):
    return aclosing(client_for(LlmSettings(**llm | changes)))


@pytest.mark.parametrize("provider", LIMITS)
async def test_an_answer_follows_the_schema(llm, provider):
    async with client(llm, provider=provider) as model:
        await model.check()
        answer = await model.complete("Answer in JSON.", "Is water wet?", SCHEMA)
    assert json.loads(answer)["answer"] in ("yes", "no")


@pytest.mark.parametrize("provider", LIMITS)
async def test_an_answer_that_ran_out_of_tokens_is_refused(llm, provider):
    async with client(llm, provider=provider, options={LIMITS[provider]: 2}) as model:
        with pytest.raises(ModelError) as refusal:
            await model.complete("Answer in JSON.", "Is water wet?", SCHEMA)
    assert refusal.value.failure == "cut_off"


async def test_a_long_prompt_is_refused_instead_of_losing_its_instructions(llm):
    async with client(llm) as model:
        with pytest.raises(ModelError) as refusal:
            await model.complete("Answer in JSON.", "water " * 20_000, SCHEMA)
    assert refusal.value.failure == "too_long"


@pytest.mark.parametrize("provider", LIMITS)
async def test_a_missing_model_is_named_as_the_cause(llm, provider):
    async with client(llm, provider=provider, model="absent") as model:
        with pytest.raises(ModelError, match=r"llm\.model"):
            await model.check()


async def test_warm_only_quotes_whatever_the_model_says(llm, open_memory, workspace, clock):
    llm["options"] = {"num_predict": 200}
    memory = await open_memory(llm=llm, heartbeat=only("compress"))
    memory.record(ANA, "I moved to Porto in June.")
    memory.record(ANA, "My daughter Mia turns 6 in March.")
    clock.advance(days=7)
    counts = (await memory.heartbeat())["main"]["compress"]["counts"]

    assert counts["model_calls"] == 1
    assert not {"model_down", "model_slow", "model_too_long", "model_malformed"} & counts.keys()
    assert warm_lines(workspace)
    for line in warm_lines(workspace):
        (source,) = journalled(workspace, id=line["cites"][0])
        assert line["text"] in source["text"]


async def test_every_job_finishes_and_stores_no_invented_fact(llm, open_memory):
    llm["options"] = {"num_predict": 200}
    memory = await open_memory(llm=llm)
    memory.record(ANA, said := "I love jazz. Cello lessons take up my Tuesdays.")
    reports = (await memory.heartbeat())["main"]

    assert {report["status"] for report in reports.values()} == {"ok"}
    assert [reports[job]["counts"]["model_calls"] for job in ("consolidate", "self_test")] == [1, 1]
    known = await facts(memory, ANA)
    assert any("jazz" in fact.content for fact in known)
    assert all(fact.content in said for fact in known)
