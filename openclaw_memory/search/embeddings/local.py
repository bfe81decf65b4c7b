"""A sentence-transformer exported to ONNX, run in this process."""

from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from openclaw_memory.core.errors import ConfigError
from openclaw_memory.core.threads import Lane
from openclaw_memory.search.embeddings.protocol import Vectors

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_MAX_TOKENS = 256


class LocalEmbedder:
    def __init__(self, model: str, lane: Lane) -> None:
        self.model = f"local:{model}"
        self._source, self._lane = model, lane

    async def embed(self, texts: list[str]) -> Vectors:
        # One at a time: a query then waits for one message at most, and a quantised model's
        # output would otherwise depend on its batch.
        return np.stack([await self._lane.run(partial(self.embed_now, text)) for text in texts])

    async def aclose(self) -> None:
        """It holds no connection."""

    def embed_now(self, text: str) -> Vectors:
        tokenizer, session = self._loaded
        ids = tokenizer.encode(text).ids
        tokens = np.array([ids[:-1][: _MAX_TOKENS - 1] + ids[-1:]], np.int64)
        inputs = {
            "input_ids": tokens,
            "attention_mask": np.ones_like(tokens),
            "token_type_ids": np.zeros_like(tokens),
        }
        wanted = {entry.name: inputs[entry.name] for entry in session.get_inputs()}
        return np.asarray(session.run(None, wanted)[0][0].mean(axis=0), np.float32)

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        try:
            import onnxruntime
            from tokenizers import Tokenizer
        except ImportError as error:
            raise ConfigError('local embeddings need the "embeddings" extra') from error
        tokenizer = Tokenizer.from_file(self._find("tokenizer.json"))
        tokenizer.padding = tokenizer.truncation = None
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # The other cores are the bot's.
        session = onnxruntime.InferenceSession(
            self._find(*_WEIGHTS), options, providers=["CPUExecutionProvider"]
        )
        return tokenizer.compile(), session

    def _find(self, *names: str) -> str:
        """The first of these files that the model has, downloaded once if it is on the hub."""
        folder = Path(self._source).expanduser()
        for name in names:
            found = folder / name if folder.is_dir() else _download(self._source, name)
            if found and found.is_file():
                return str(found)
        raise ConfigError(f"embedding model {self._source!r} has no {' or '.join(names)}")


def _download(repository: str, name: str) -> Path | None:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache
    from huggingface_hub.errors import RemoteEntryNotFoundError

    if isinstance(cached := try_to_load_from_cache(repository, name), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(repository, name))
    except RemoteEntryNotFoundError:
        return None
