"""What every embedding model offers."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from openclaw_memory.core.errors import Unavailable

Vectors = NDArray[np.float32]


class Embedding(NamedTuple):
    """A query's vector."""

    space: str
    """Names the model and its size. Vectors of different spaces are never compared."""
    vector: Vectors
    baseline: float
    """The similarity that this model finds between texts that have nothing in common."""


class Refused(Unavailable):
    """The model will not take one of these texts, so trying them again is no use."""


class Embedder(Protocol):
    model: str

    async def embed(self, texts: list[str]) -> Vectors:
        """One row for each text."""

    async def aclose(self) -> None: ...
