"""How lasting a sentence is, what kind of thing it says, and about what.

The model is linear, over runs of words and letters. `make refit` fits it to the examples in data/.
"""

import re
from functools import cache
from importlib.resources import files
from itertools import chain, pairwise
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from openclaw_memory.core.cache import memo
from openclaw_memory.language.analysis import UNSPACED, fold

LASTING_KINDS = ("fact", "preference", "rule", "decision")
KINDS = (*LASTING_KINDS, "task", "done", "episode", "request", "handover", "retract", "passing")
SUBJECTS = (
    "identity", "people", "pets", "health", "food", "home", "work", "study", "money", "routine",
    "transport", "travel", "sport", "leisure", "tech", "shopping", "style",
)  # fmt: skip
LABELS = ("lasting", *KINDS, "change", *SUBJECTS)
WEIGHTS_FILE = "data/scorer.npz"

Logits = NDArray[np.float32]
"""The log-odds of each of `LABELS`."""
Scores = dict[str, float]
"""The chance of each of `LABELS`."""

_TOKEN = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+|[?!:\"]")
_PLAINER = str.maketrans("123456789", "000000000", "'")
_MOST_CHARS = 600
_MAIN_SUBJECT, _FURTHER_SUBJECT, _MOST_SUBJECTS = 0.12, 0.3, 3


class Weights(NamedTuple):
    keys: NDArray[np.uint32]
    """The hashes of the features, sorted."""
    table: NDArray[np.int8]
    scale: NDArray[np.float32]
    bias: NDArray[np.float32]


def logits(text: str) -> Logits:
    keys, table, scale, bias = _weights()
    hashes, values = features(text)
    rows = keys.searchsorted(hashes)
    values *= keys.take(rows, mode="clip") == hashes
    summed: Logits = values @ table.take(rows, axis=0, mode="clip")
    return summed * scale + bias


def scores(of: Logits) -> Scores:
    chances = (1 / (1 + np.exp(-of.clip(-30, 30)))).tolist()
    # The lasting kinds' share of all kinds is a second opinion, and the better one.
    share = sum(chances[1 : 1 + len(LASTING_KINDS)]) / sum(chances[1 : 1 + len(KINDS)])
    return dict(zip(LABELS, ((chances[0] + 2 * share) / 3, *chances[1:]), strict=True))


@memo(longest=_MOST_CHARS, chars=20_000)
def score(text: str) -> Scores:
    """The result is shared, and must not be changed."""
    return scores(logits(text))


def subjects(of: Scores) -> tuple[str, ...]:
    """The main one first."""
    main, *others = sorted(SUBJECTS, key=of.__getitem__, reverse=True)[:_MOST_SUBJECTS]
    further = (subject for subject in others if of[subject] >= _FURTHER_SUBJECT)
    return (main, *further) if of[main] >= _MAIN_SUBJECT else ()


def features(text: str) -> tuple[NDArray[np.uint32], NDArray[np.float32]]:
    """Hashes and their values. Runs of words weigh as much in all as runs of letters do."""
    tokens = _TOKEN.findall(fold(text[:_MOST_CHARS]).translate(_PLAINER))
    marked = ["^", *tokens, "$"]
    runs = [f"#{len(tokens).bit_length()}", *tokens, *map(" ".join, pairwise(marked))]
    runs += map(" ".join, zip(marked, marked[1:], marked[2:], strict=False))
    letters = [*chain.from_iterable(map(_letter_runs, tokens))]
    hashes = np.array([*map(crc32, map(str.encode, runs)), *letters], np.uint32)
    values = np.full(len(hashes), (len(letters) or 1) ** -0.5, np.float32)
    values[: len(runs)] = len(runs) ** -0.5
    return hashes, values


@memo(longest=24, chars=200_000)
def _letter_runs(word: str) -> tuple[int, ...]:
    marked = f"<{word[:24]}>" if len(word) > 2 else ""
    spans = ((n, n + size) for size in (3, 4, 5) for n in range(len(marked) - size + 1))
    return tuple(crc32(marked[start:end].encode(), 1) for start, end in spans)


@cache
def _weights() -> Weights:
    with files(__package__).joinpath(WEIGHTS_FILE).open("rb") as file, np.load(file) as stored:
        return Weights(*(stored[name] for name in Weights._fields))
