"""An embedding model as a reader. It scores each sentence again as its message is embedded."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from openclaw_memory.core import disk
from openclaw_memory.core.records.events import Message
from openclaw_memory.facts.claims import is_readable
from openclaw_memory.facts.gate import sentences_scored
from openclaw_memory.facts.rereading import ENCODER, Rereader
from openclaw_memory.language import encoder, scorer
from openclaw_memory.language.encoder import EncoderWeights
from openclaw_memory.language.fitting import Example, Floats

Embed = Callable[[list[str]], Awaitable[list[Floats | None]]]
InThread = Callable[[Callable[[], Any]], Awaitable[Any]]

_PER_CALL = 64


@dataclass
class EncoderReader:
    rereader: Rereader
    cache: Path
    _fitted: tuple[str, EncoderWeights] | None = None

    def score(self, text: str, space: str, vector: Floats) -> scorer.Scores:
        """By the scorer alone until the weights for this space are ready."""
        fitted = self._fitted
        return (
            fitted[1].score(text, vector) if fitted and fitted[0] == space else scorer.score(text)
        )

    async def read(
        self, turns: Sequence[Message], space: str, embed: Embed, in_thread: InThread
    ) -> None:
        if self._fitted is None or self._fitted[0] != space:
            self._fitted = space, await self._weights(embed, in_thread)
        weights, readable = self._fitted[1], list(filter(is_readable, turns))
        if not (readable and len(weights.table)):
            return
        texts = await in_thread(lambda: [*{s for t in readable for s in sentences_scored(t.text)}])
        vectors = dict(zip(texts, await _in_batches(texts, embed), strict=True))

        def store() -> None:
            claims = self.rereader.scored(
                readable, lambda text: weights.score(text, vectors.get(text)), ENCODER
            )
            self.rereader.commit(claims)

        await in_thread(store)

    async def _weights(self, embed: Embed, in_thread: InThread) -> EncoderWeights:
        probes = np.array([row for row in await embed(encoder.PROBES) if row is not None])
        weights: EncoderWeights | None = await in_thread(lambda: self._stored(probes))
        if weights is None:
            examples = await in_thread(encoder.some_examples)
            rows = await _in_batches([example.text for example in examples], embed)
            on = [example for example, row in zip(examples, rows, strict=True) if row is not None]
            vectors = np.array([row for row in rows if row is not None])
            weights = await in_thread(lambda: self._fit(probes, on, vectors))
            assert weights
        return weights

    def _stored(self, probes: Floats) -> EncoderWeights | None:
        known = list(encoder.shipped())
        with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile):  # It is fitted again.
            known.append(EncoderWeights.decoded(self.cache.read_bytes()))
        return next((weights for weights in known if weights.is_for(probes)), None)

    def _fit(self, probes: Floats, on: list[Example], vectors: Floats) -> EncoderWeights:
        data = EncoderWeights.fitted(probes, on, vectors).encoded()
        disk.replace(self.cache, data)
        return EncoderWeights.decoded(data)


async def _in_batches(texts: list[str], embed: Embed) -> list[Floats | None]:
    starts = range(0, len(texts), _PER_CALL)
    return [row for start in starts for row in await embed(texts[start : start + _PER_CALL])]
