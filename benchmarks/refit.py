"""python -m benchmarks.refit [ENCODER ...]

Fits the scorer to the examples in language/data/*.tsv, and then each local ENCODER that is named.
"""

import asyncio
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from openclaw_memory.language import scorer
from openclaw_memory.language.encoder import FITTED_FOLDER, PROBES, EncoderWeights, some_examples
from openclaw_memory.language.fitting import Example, Floats, examples, fit, targets
from openclaw_memory.runtime.pools import Pools
from openclaw_memory.search.embeddings.local import LocalEmbedder

_PENALTY, _STEPS = 0.04, 70
_FEWEST_EXAMPLES = 2
_FOR_AN_ENCODER = 14_000


def fitted(on: list[Example]) -> scorer.Weights:
    hashes, values = zip(*(scorer.features(example.text) for example in on), strict=True)
    keys, counts = np.unique(np.concatenate([np.unique(h) for h in hashes]), return_counts=True)
    keys, counts = keys[counts >= _FEWEST_EXAMPLES], counts[counts >= _FEWEST_EXAMPLES]
    # A rare feature is held back less, as it would be by weighing with inverse document frequency.
    rarity = (np.log(len(on) / counts) / np.log(len(on) / counts).mean()).astype(np.float32)
    matrix = _matrix(keys, hashes, values) @ sparse.diags(np.append(rarity, np.float32(1)))
    penalties = np.append(np.full(len(keys), _PENALTY, np.float32), np.float32(1e-3))
    found = fit(matrix.dot, matrix.T.tocsr().dot, targets(on), penalties, _STEPS)
    table, bias = found[:-1] * rarity[:, None], found[-1]
    scale = np.abs(table).max(axis=0) / 127
    return scorer.Weights(keys, np.rint(table / scale).astype(np.int8), scale, bias)


def _matrix(
    keys: NDArray[np.uint32], hashes: tuple[NDArray[np.uint32], ...], values: tuple[Floats, ...]
) -> sparse.csr_matrix:
    """A row for each example, a column for each key, and a last column of ones."""
    flat = np.concatenate(hashes)
    rows = np.repeat(np.arange(len(hashes)), list(map(len, hashes)))
    columns = keys.searchsorted(flat).clip(max=len(keys) - 1)
    known = keys[columns] == flat
    entries = np.concatenate(values)[known], (rows[known], columns[known])
    matrix = sparse.csr_matrix(entries, shape=(len(hashes), len(keys)))
    return sparse.hstack([matrix, np.ones((len(hashes), 1), np.float32)], format="csr")


async def _fit_encoder(model: str, on: list[Example]) -> EncoderWeights:
    embedder = LocalEmbedder(model, Pools().lane("embedding"))
    rows = await embedder.embed([*PROBES, *(example.text for example in on)])
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    return EncoderWeights.fitted(rows[: len(PROBES)], on, rows[len(PROBES) :])


def main() -> None:
    on, folder = list(examples()), Path(scorer.__file__).parent
    weights = fitted(on)
    np.savez_compressed(folder / scorer.WEIGHTS_FILE, **weights._asdict())
    print(f"Fitted {len(weights.keys):,} features to {len(on):,} examples.")
    for model in sys.argv[1:]:
        path = folder / FITTED_FOLDER / f"{Path(model).name}.npz"
        path.write_bytes(asyncio.run(_fit_encoder(model, some_examples(_FOR_AN_ENCODER))).encoded())
        print(f"Fitted {path.name}.")


if __name__ == "__main__":
    main()
