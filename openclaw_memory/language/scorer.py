"""How lasting a sentence is, what kind of thing it says, and about what.

The model is linear, over runs of words and letters. `make refit` fits it to the examples in data/.
"""

import re
from array import array
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from itertools import accumulate, chain
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from openclaw_memory.core.cache import Memo, memo
from openclaw_memory.language.analysis import UNSPACED, fold

LASTING_KINDS = ("fact", "preference", "rule", "decision")
KINDS = (*LASTING_KINDS, "task", "done", "episode", "request", "handover", "retract", "passing")
SUBJECTS = (
    "identity", "people", "pets", "health", "food", "home", "work", "study", "money", "routine",
    "transport", "travel", "sport", "leisure", "tech", "shopping", "style",
)  # fmt: skip
LABELS = ("lasting", *KINDS, "change", *SUBJECTS)
WEIGHTS_FILE = "data/scorer.npz"

Logits = NDArray[np.float64]
"""A row for each text, with the log-odds of each of `LABELS`."""
Scores = dict[str, float]
"""The chance of each of `LABELS`."""

_TOKEN = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+|[?!:\"]")
_GAPS = bytes(byte for byte in range(128) if not _TOKEN.match(chr(byte)))
_PLAINER = bytes.maketrans(b"123456789" + _GAPS, b"000000000" + b" " * len(_GAPS))
_MOST_CHARS = 600
_MAIN_SUBJECT, _FURTHER_SUBJECT, _MOST_SUBJECTS = 0.12, 0.3, 3


class Weights(NamedTuple):
    keys: NDArray[np.uint32]
    """The hashes of the features, sorted."""
    table: NDArray[np.int8]
    scale: NDArray[np.float32]
    bias: NDArray[np.float32]


def logits(texts: Sequence[str]) -> Logits:
    """Many texts cost far less each than one. Sums are of integers, so company changes nothing."""
    tokens = list(map(_tokens, texts))
    words, counts = [*chain.from_iterable(tokens)], list(map(len, tokens))
    starts = np.array([0, *accumulate(counts[:-1])])
    runs = _rows(_word_runs(words, counts).ravel()).reshape(3, len(words), -1)
    by_words = np.add.reduceat(runs.sum(0, np.int16), starts, dtype=np.int32)
    spelled = np.frombuffer(b"".join(map(_spelling, words)), np.int16).reshape(len(words), -1)
    by_letters = np.add.reduceat(spelled, starts, dtype=np.int32)
    summed = by_words / np.sqrt(3 * np.array(counts) - 1)[:, None]
    summed += by_letters[:, 1:] / np.sqrt(np.maximum(by_letters[:, :1], 1))
    weighted: Logits = summed * _weights().scale + _weights().bias
    return weighted


def scores(of: Logits) -> list[Scores]:
    chances = 1 / (1 + np.exp(np.minimum(-of, 30)))
    # The lasting kinds' share of all kinds is a second opinion, and the better one.
    totals = chances[:, 1 : 1 + len(KINDS)].cumsum(axis=1)
    chances[:, 0] = (chances[:, 0] + 2 * totals[:, len(LASTING_KINDS) - 1] / totals[:, -1]) / 3
    return [dict(zip(LABELS, row, strict=False)) for row in chances.tolist()]


_scored = Memo[str, Scores](lambda text: scores(logits([text]))[0], _MOST_CHARS, 200_000)
score = _scored.__getitem__
"""The result is shared, and must not be changed."""


def expect(texts: Iterable[str]) -> None:
    """Work out together what `score` is about to be asked one by one."""
    _scored.fill(texts, lambda new: scores(logits(new)))


def subjects(of: Scores) -> tuple[str, ...]:
    """The main one first."""
    main, *others = sorted(SUBJECTS, key=of.__getitem__, reverse=True)[:_MOST_SUBJECTS]
    further = (subject for subject in others if of[subject] >= _FURTHER_SUBJECT)
    return (main, *further) if of[main] >= _MAIN_SUBJECT else ()


def features(text: str) -> tuple[NDArray[np.uint32], NDArray[np.float32]]:
    """Hashes and their values. Runs of words weigh as much in all as runs of letters do."""
    tokens = _tokens(text)
    runs = _word_runs(tokens, [len(tokens)]).ravel()[:-1].tolist()
    letters = [*chain.from_iterable(map(_letter_runs, tokens))]
    values = np.full(len(runs) + len(letters), (len(letters) or 1) ** -0.5, np.float32)
    values[: len(runs)] = len(runs) ** -0.5
    return np.array(runs + letters, np.uint32), values


def _tokens(text: str) -> list[bytes]:
    """The first is `^`, which no text has."""
    plain = fold(text[:_MOST_CHARS]).encode(errors="surrogatepass").translate(_PLAINER, b"'")
    if plain.isascii():  # The same tokens, several times faster.
        spaced = plain.replace(b"?", b" ? ").replace(b"!", b" ! ").replace(b":", b" : ")
        return (b"^ " + spaced.replace(b'"', b' " ')).split()
    return [b"^", *map(str.encode, _TOKEN.findall(plain.decode(errors="surrogatepass")))]


def _word_runs(words: list[bytes], counts: list[int]) -> NDArray[np.uint32]:
    """Three rows, with the hashes of the one, two and three words that start at each word.

    A text has so many words in turn, and ends in `$`. Its length stands in for `^` alone.
    """
    following = b"\0 ".join([*words, b"^"]).replace(b"^", b"$").split(b"\0")[1:]
    ones = [*map(crc32, words)]
    twos = [*map(crc32, following, ones)]  # A CRC can be carried on.
    threes = [*map(crc32, following[1:], twos), 0]
    for count, end in zip(counts, accumulate(counts), strict=True):
        ones[end - count], threes[end - 1] = crc32(b"#%d" % (count - 1).bit_length()), 0
    return np.frombuffer(array("I", ones + twos + threes), np.uint32).reshape(3, -1)


def _letter_runs(word: bytes) -> list[int]:
    letters = word.decode()
    marked = f"<{letters[:24]}>" if len(letters) > 2 else ""
    spans = ((n, n + size) for size in (3, 4, 5) for n in range(len(marked) - size + 1))
    return [crc32(marked[start:end].encode(), 1) for start, end in spans]


@memo(longest=48, chars=400_000)
def _spelling(word: bytes) -> bytes:
    """How many runs of letters it has, and then their weights, summed."""
    hashes = np.array(_letter_runs(word), np.uint32)
    return np.int16(len(hashes)).tobytes() + bytes(_rows(hashes).sum(0, np.int16))


def _rows(hashes: NDArray[np.uint32]) -> NDArray[np.int8]:
    """Zeros for a feature that the model does not know."""
    keys, table, _, _ = _weights()
    order, places = hashes.argsort(), np.empty(len(hashes), np.intp)
    ordered = hashes[order]  # Found several times faster.
    found = keys.searchsorted(ordered)
    places[order] = found * (keys.take(found, mode="clip") == ordered)
    return table.take(places, axis=0)


@cache
def _weights() -> Weights:
    """With the key 0 before the others, which weighs nothing."""
    with files(__package__).joinpath(WEIGHTS_FILE).open("rb") as file, np.load(file) as stored:
        keys, table, scale, bias = (stored[name] for name in Weights._fields)
    return Weights(np.insert(keys, 0, 0), np.insert(table, 0, 0, axis=0), scale, bias)
