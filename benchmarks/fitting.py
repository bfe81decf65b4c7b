"""Fits the signals' weights, and scores each conversation with weights that never saw it.

The signals' values come from `search(explain=True)`, divided by the weights that are shipped.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from benchmarks.datasets import Conversation
from benchmarks.harness import TOP, Bench
from openclaw_memory.search.signals import FITTED

Floats = NDArray[np.float64]

FOLDS = 5
_DEPTH = 100
_RIDGE = 1.0


@dataclass(frozen=True)
class Example:
    data_set: str
    fold: int
    signals: Floats
    """A row for each hit, a column for each fitted signal."""
    rest: Floats
    """What the signals that are not fitted add to each hit's score."""
    is_evidence: NDArray[np.bool_]
    evidence: int


def shipped(hybrid: bool) -> dict[str, float]:
    weights = {s.measure.__name__: s.hybrid if hybrid else s.keywords for s in FITTED}
    return {name: weight for name, weight in weights.items() if weight}


async def examples(
    bench: Bench, sets: Mapping[str, list[Conversation]], weights: dict[str, float]
) -> list[Example]:
    found = []
    for name, conversations in sets.items():
        for number, conversation in enumerate(conversations):
            chat = bench.asker(conversation)
            for question in conversation.questions:
                hits = await bench.memory.search(
                    chat, question.text, limit=_DEPTH, kinds=["message"], explain=True
                )
                parts = np.array([[hit.why.get(signal, 0) for signal in weights] for hit in hits])
                parts = parts.reshape(len(hits), len(weights))
                rest = np.array([hit.score for hit in hits]) - parts.sum(axis=1)
                labels = np.array([hit.message_id in question.evidence for hit in hits], bool)
                signals, total = parts / list(weights.values()), len(question.evidence)
                found.append(Example(name, number % FOLDS, signals, rest, labels, total))
    return found


def fit(training: Sequence[Example], columns: list[int]) -> Floats:
    """Newton's method on the softmax loss of each question's evidence among its hits."""
    training = [example for example in training if example.is_evidence.any()]
    sizes = np.array([len(example.rest) for example in training])
    starts = sizes.cumsum() - sizes
    x = np.concatenate([example.signals[:, columns] for example in training])
    rest = np.concatenate([example.rest for example in training])
    target = np.concatenate([e.is_evidence / e.is_evidence.sum() for e in training])
    # A small set counts for more per question, but not as much in all as a large one.
    _, sets, counts = np.unique([e.data_set for e in training], False, True, True)
    care = np.sqrt(counts.max() / counts)[sets]
    weights = np.zeros(len(columns))
    for _ in range(20):
        odds = np.exp(x @ weights + rest)
        chance = odds / np.add.reduceat(odds, starts).repeat(sizes)
        gradient = x.T @ ((chance - target) * care.repeat(sizes)) + _RIDGE * weights
        weighted = x * chance[:, None]
        means = np.add.reduceat(weighted, starts)
        hessian = (weighted.T * care.repeat(sizes)) @ x - (means.T * care) @ means
        step = np.linalg.solve(hessian + _RIDGE * np.eye(len(columns)), gradient)
        weights -= step / max(1, np.abs(step).max())
        if np.abs(step).max() < 0.005:
            break
    return weights


def cross_validated(everything: Sequence[Example], columns: list[int]) -> dict[str, list[float]]:
    """By data set, the share of each question's evidence that is in the top ten."""
    shares: dict[str, list[float]] = {example.data_set: [] for example in everything}
    for fold in {example.fold for example in everything}:
        weights = fit([example for example in everything if example.fold != fold], columns)
        for example in (example for example in everything if example.fold == fold):
            top = np.argsort(-(example.signals[:, columns] @ weights + example.rest))[:TOP]
            shares[example.data_set].append(example.is_evidence[top].sum() / example.evidence)
    return shares
