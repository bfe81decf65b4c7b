"""Any embedder as a second reader of what lasts."""

import re
import zlib

import numpy as np
import pytest
from aiohttp import web

from openclaw_memory.language import encoder
from openclaw_memory.language.fitting import examples, targets
from tests.facts.helpers import facts
from tests.search.test_embeddings import embedded, health, model, until  # noqa: F401 (a fixture)
from tests.support import ANA, files_holding, journalled, rebuild

MISSED = "Can you find a cake recipe that won't set off the coeliac thing?"
MISTAKEN, TRUE = "I hate Mondays", "I take 50 mg of sertraline every day"


@pytest.fixture
def embedder(model):  # noqa: F811
    """Its first axis says what lasts: rightly of the examples, and by `lasts` of the rest."""
    known = list(examples())
    lasts = dict(zip((it.text for it in known), targets(known)[:, 0] > 0.5, strict=True))
    model.lasts = lasts | {MISSED: True, MISTAKEN: False}

    def vector(text):
        noise = np.random.default_rng(zlib.crc32(text.encode())).normal(size=15)
        return [8.0 if model.lasts.get(re.sub(r"^Ana: ", "", text), True) else -8.0, *noise]

    model.vector = vector
    return model


def sent(embedder):
    return [text for _, _, body in embedder.requests for text in body["input"]]


def contents(memory):
    return [fact.content for fact in facts(memory, ANA)]


async def test_an_unknown_embedder_is_fitted_once_and_then_mends_scores(
    open_memory, embedder, say, workspace
):
    memory = await open_memory(embeddings=embedder.config)
    say(memory, ANA, MISSED, MISTAKEN, TRUE)
    await embedded(memory)
    assert sorted(contents(memory)) == [MISSED, TRUE]
    fitted_on = {example.text for example in encoder.some_examples()}
    assert len(encoder.some_examples()) == 4000
    assert fitted_on <= set(sent(embedder)) | {text for text in fitted_on if text != text.strip()}
    claims = journalled(workspace, "claim")

    await rebuild(memory)
    await embedded(memory)
    assert (sorted(contents(memory)), journalled(workspace, "claim")) == ([MISSED, TRUE], claims)
    await memory.close()

    embedder.requests.clear()
    memory = await open_memory(embeddings=embedder.config)
    say(memory, ANA, again := MISSED.replace("cake", "bread"))
    await embedded(memory)
    assert len(sent(embedder)) < 20
    assert journalled(workspace, "claim")[-1]["reader"] == "encoder"
    await memory.close()
    assert sorted(contents(await open_memory())) == sorted([MISSED, TRUE, again])


async def test_a_damaged_cache_is_fitted_again(open_memory, embedder, workspace):
    (workspace / ".openclaw/memory").mkdir(parents=True)
    (cache := workspace / ".openclaw/memory/encoder.npz").write_bytes(b"PK\x03\x04 cut short")
    memory = await open_memory(embeddings=embedder.config)
    memory.record(ANA, MISSED)
    await embedded(memory)
    assert contents(memory) == [MISSED]
    assert len(encoder.EncoderWeights.decoded(cache.read_bytes()).table)


async def test_useless_vectors_change_no_score(open_memory, model, say, workspace):  # noqa: F811
    memory = await open_memory(embeddings=model.config)
    say(memory, ANA, MISSED, MISTAKEN, TRUE)
    await embedded(memory)
    assert contents(memory) == [MISTAKEN, TRUE]
    assert [claim for claim in journalled(workspace, "claim") if claim.get("reader")] == []
    assert (workspace / ".openclaw/memory/encoder.npz").exists()


async def test_the_scorer_serves_until_a_failed_fit_is_retried(open_memory, embedder, say, faults):
    vector, last = embedder.vector, encoder.some_examples()[100].text.strip()

    def failing(text):
        if text == last:
            raise web.HTTPServiceUnavailable
        return vector(text)

    async def has_failed():
        return (await health(memory))["error"]

    embedder.vector = failing
    memory = await open_memory(embeddings=embedder.config)
    say(memory, ANA, MISSED, MISTAKEN, TRUE)
    await until(has_failed)
    assert (await health(memory))["coverage"] == 0
    assert TRUE in (await memory.context(ANA, "hello")).boot
    assert contents(memory) == [MISTAKEN, TRUE]

    embedder.vector = vector
    await embedded(memory)
    assert sorted(contents(memory)) == [MISSED, TRUE]


async def test_it_undoes_no_explicit_act(open_memory, embedder, clock):
    told = ["My locker is 58", "no, it's 59", "I live in Graz", "Actually, I live in Porto"]
    told += ["I have two cats", "scratch that", "Remember that I hate Mondays", "Call me Nan"]
    embedder.lasts |= {"it's 59": False, "no, it's 59": False, "Call me Nan": False}
    memory = await open_memory(embeddings=embedder.config)
    for text in told:
        memory.record(ANA, text)
        clock.advance(minutes=1)
    await embedded(memory)
    assert contents(memory) == ["My locker is 59", "I live in Porto", MISTAKEN, "Call me Nan"]


async def test_its_reading_is_erased_with_the_message(open_memory, embedder, workspace):
    memory = await open_memory(embeddings=embedder.config)
    memory.record(ANA, MISSED, id="1")
    await embedded(memory)
    await memory.forget(chat=ANA, message_id="1")
    assert (journalled(workspace, "claim"), files_holding(workspace, "coeliac")) == ([], [])


async def test_without_extraction_it_only_embeds(open_memory, embedder, say, workspace):
    memory = await open_memory(embeddings=embedder.config, knowledge={"extract": False})
    say(memory, ANA, MISSED, TRUE)
    await embedded(memory)
    assert journalled(workspace, "claim") == [] and len(sent(embedder)) < 20
