"""The real MiniLM, by its Hugging Face name and from a folder."""

import asyncio
import os
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download

from openclaw_memory import Memory
from tests.cli.hub import run, run_at_terminal
from tests.support import ANA, overview

MODEL = "Xenova/all-MiniLM-L6-v2"
TOLD = ["The dachshund chewed through the leash", "Quarterly taxes are due", "word " * 5000]


@pytest.fixture(params=["name", "folder"])
def model(request):
    files = [
        hf_hub_download(MODEL, name) for name in ("tokenizer.json", "onnx/model_quantized.onnx")
    ]
    return MODEL if request.param == "name" else str(Path(files[0]).parent)


async def test_meaning_is_found_and_the_unrelated_is_not(open_memory, model):
    memory = await open_memory(embeddings={"model": model})
    for text in TOLD:
        memory.record(ANA, text)
    await memory.flush()
    while (health := (await overview(memory))["embeddings"])["coverage"] < 1:
        assert not health["error"]
        await asyncio.sleep(0.05)
    context = await memory.context(ANA, "what did my dog destroy?")
    assert [hit.text for hit in context.hits] == TOLD[:1]
    assert (await memory.search(ANA, "canine")).mode == "hybrid"
    assert not (await memory.context(ANA, "Explain photosynthesis")).recall


def test_init_downloads_what_it_says_and_then_needs_no_network(tmp_path):
    cache, workspace = tmp_path / "hub", tmp_path / "bot"
    env = os.environ | {"HF_HUB_CACHE": str(cache)}
    shown = run_at_terminal(env, "init", "--workspace", workspace, typed="english\n")
    size = sum(file.stat().st_size for file in cache.glob("*/snapshots/**/*.*"))
    assert f"({round(size / 1e6)} MB" in shown and "100%" in shown
    assert Memory(workspace).settings().embeddings.model == MODEL
    run(env | {"HF_HUB_OFFLINE": "1"}, "init", "--workspace", workspace, "--encoder", "english")
