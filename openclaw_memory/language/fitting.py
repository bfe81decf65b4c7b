"""Logistic regression on the labelled examples, with numpy alone."""

from collections.abc import Callable, Iterator
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from openclaw_memory.core.errors import InvalidInput
from openclaw_memory.language.scorer import KINDS, LABELS, LASTING_KINDS

Floats = NDArray[np.float32]

_HISTORY = 10


class Example(NamedTuple):
    text: str
    labels: frozenset[str]


def examples() -> Iterator[Example]:
    """Each line of data/*.tsv is a kind, its tags or `-`, and a text, with tabs between."""
    paths = sorted(files(__package__).joinpath("data").iterdir(), key=str)
    for path in (path for path in paths if path.name.endswith(".tsv")):
        for number, line in enumerate(path.read_text("utf-8-sig").splitlines(), 1):
            if line.strip() and not line.startswith("#"):
                yield _example(line, f"{path.name}, line {number}")


def targets(of: list[Example]) -> Floats:
    return np.array([[label in it.labels for label in LABELS] for it in of], np.float32)


def fit(
    forward: Callable[[Floats], Floats],
    backward: Callable[[Floats], Floats],
    wanted: Floats,
    penalties: Floats,
    steps: int,
) -> Floats:
    """Weights with a row for each penalty and a column for each label, by L-BFGS.

    `forward` takes weights to logits, and `backward` takes errors to the weights' gradient.
    """

    def cost(weights: Floats) -> tuple[Floats, Floats]:
        logits, pull = forward(weights), penalties[:, None] * weights
        loss = (np.logaddexp(0, logits) - wanted * logits).sum(0) + _dot(pull, weights) / 2
        return loss, backward(1 / (1 + np.exp(-logits.clip(-30, 30))) - wanted) + pull

    weights = np.zeros((len(penalties), wanted.shape[1]), np.float32)
    loss, gradient = cost(weights)
    past: list[tuple[Floats, Floats]] = []
    trust = np.ones(wanted.shape[1], np.float32)
    for _ in range(steps):
        step = -trust * _direction(gradient, past)
        new_loss, new_gradient = cost(weights + step)
        # Each label is a problem of its own. One whose step overshot stays, and takes a shorter.
        is_better = new_loss <= loss
        trust = np.where(is_better, 1, trust / 4).astype(np.float32)
        step, change = step * is_better, (new_gradient - gradient) * is_better
        past = [*past[1 - _HISTORY :], (step, change)]
        weights, gradient, loss = weights + step, gradient + change, np.minimum(loss, new_loss)
    return weights


def _direction(gradient: Floats, past: list[tuple[Floats, Floats]]) -> Floats:
    direction, shares = gradient.copy(), []
    curvatures = [_dot(step, change) + 1e-20 for step, change in past]
    for (step, change), curvature in zip(past[::-1], curvatures[::-1], strict=True):
        shares.append(_dot(step, direction) / curvature)
        direction -= shares[-1] * change
    scale = 1 / (np.sqrt(_dot(gradient, gradient)) + 1e-9)
    for (_, change), curvature in zip(past, curvatures, strict=True):
        scale = np.where(curvature > 1e-12, curvature / (_dot(change, change) + 1e-20), scale)
    direction *= scale
    for (step, change), curvature, share in zip(past, curvatures, shares[::-1], strict=True):
        direction += (share - _dot(change, direction) / curvature) * step
    return direction


def _dot(one: Floats, other: Floats) -> Floats:
    by_column: Floats = np.einsum("ij,ij->j", one, other)
    return by_column


def _example(line: str, place: str) -> Example:
    kind, tags, text = [*line.split("\t", 2), "", ""][:3]
    labels = {kind, *tags.split()} - {"-"}
    if not text.strip():
        raise InvalidInput(f"{place} must be a kind, tags and a text, with a tab between each")
    if unknown := sorted(labels.difference(LABELS)) or ([] if kind in KINDS else [kind]):
        raise InvalidInput(f"{place}: {unknown[0]!r} is not one of {', '.join(LABELS[1:])}")
    return Example(
        text.strip(), frozenset(labels | {"lasting"} if kind in LASTING_KINDS else labels)
    )
