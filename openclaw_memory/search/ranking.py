"""Scores the candidates of every readable corpus on one scale."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from openclaw_memory.search import cues
from openclaw_memory.search.candidates import Candidates, seeds, within
from openclaw_memory.search.corpus import Shelf
from openclaw_memory.search.documents import BOT, ENDS_ASKING, FACT, Document
from openclaw_memory.search.matching import Flags, Floats, Indexes, Matches, Readable, match
from openclaw_memory.search.query import Query
from openclaw_memory.search.request import Passage
from openclaw_memory.search.signals import SIGNALS

_SEEDS = 32
_SIMILAR = 0.25
"""From this similarity, a text is a result though it shares no word with the query."""
_SHORT_ANSWER = 4
_DATE_SUPPORT = 0.2
_PREFERENCE = cues.SELF | cues.STANDING


class Meanings(Protocol):
    """The vectors of one search."""

    def nearest(self, readable: Readable, count: int) -> Indexes: ...

    def similarities(self, readable: Readable, positions: Indexes) -> Floats:
        """About 0 for the unrelated, 1 for the same, and NaN for what has no vector yet."""


class Place(NamedTuple):
    """Where a result is, and how it did."""

    score: float
    support: float
    """How much of the query's subject it accounts for, from 0 to 1. Silence rests on this."""
    is_lasting: bool
    """A fact, or a statement of what someone always does or prefers."""
    readable: Readable
    position: int
    question: int
    """The position of a question that it needs beside it to be understood, or 0."""
    why: dict[str, float]


class Result(NamedTuple):
    document: Document
    score: float
    support: float
    is_lasting: bool
    question: Document | None
    why: dict[str, float]


@dataclass(frozen=True)
class Ranking:
    query: Query
    results: list[Result]
    forms: dict[str, tuple[int, float]]
    """The indexed terms that matched, each with its query term and its worth."""
    is_hybrid: bool = False


Fetch = Callable[[Readable, list[int]], dict[int, Document]]


def rank(
    query: Query,
    readables: Sequence[Readable],
    limit: int,
    fetch: Fetch,
    meanings: Meanings | None = None,
    explain: bool = False,
) -> Ranking:
    """The best results, best first. The caller holds the lock of every corpus."""
    readables = [readable for readable in readables if readable.count]
    if not readables:
        return Ranking(query, [], {})
    matches = match(query, readables)
    groups = _candidates(query, matches, max(limit, _SEEDS), meanings)
    is_hybrid = meanings is not None and _add_similarities(groups, meanings)
    places = [place for group in groups for place in _score(group, limit, is_hybrid, explain)]
    places.sort(key=lambda place: -place.score)
    return Ranking(query, _resolve(places[:limit], fetch), matches.forms, is_hybrid)


def from_shelf(readable: Readable, positions: list[int]) -> dict[int, Document]:
    assert isinstance(readable.corpus, Shelf)
    return readable.corpus.documents


def _candidates(
    query: Query, matches: Matches, count: int, meanings: Meanings | None
) -> list[Candidates]:
    groups = []
    for found in matches.found:
        chosen = seeds(query, matches, found, count)
        if meanings:
            chosen = np.concatenate((chosen, meanings.nearest(found.readable, count)))
        if len(chosen):
            groups.append(Candidates(query, matches, found, chosen))
    best = max((group.match.max() for group in groups), default=0)
    for group in groups:
        group.best = best or 1
    return groups


def _add_similarities(groups: list[Candidates], meanings: Meanings) -> bool:
    """What has no vector yet gets the similarity usual for texts that match as well as it does."""
    measured = [meanings.similarities(group.found.readable, group.positions) for group in groups]
    values = np.concatenate([np.empty(0), *measured])
    if not (known := ~np.isnan(values)).any():
        return False
    match = np.concatenate([group.match[group.own] for group in groups])[known]
    spread, values = match - match.mean(), values[known]
    slope = max(spread @ values / (spread @ spread + 1e-3), 0)
    for group, similarity in zip(groups, measured, strict=True):
        usual = values.mean() + slope * (group.match[group.own] - match.mean())
        group.measured = np.nan_to_num(similarity)
        group.similarity = np.where(np.isnan(similarity), usual, similarity)
    return True


def _score(c: Candidates, limit: int, is_hybrid: bool, explain: bool) -> list[Place]:
    parts = {
        signal.measure.__name__: values * (signal.hybrid if is_hybrid else signal.keywords)
        for signal in SIGNALS
        if (values := signal.measure(c)) is not None
    }
    if isinstance(c.corpus, Shelf):
        parts["source"] = 2 * np.log(_passage_weights(c.corpus, c.positions))
    scores = sum(parts.values(), np.zeros(len(c.positions)))
    asked = c.asked[c.before] * c.is_reply
    (kept,) = _has_grounds(c, asked).nonzero()
    kept = kept[np.lexsort((-c.positions[kept], -c.at[kept], -scores[kept]))[:limit]]

    follows_question = c.is_reply & (c.corpus.traits[c.previous] & ENDS_ASKING > 0)
    needs_question = (asked > c.match[c.own] / 2) | follows_question & (c.length <= _SHORT_ANSWER)
    is_lasting = c.has(FACT) | (c.traits & (_PREFERENCE | BOT) == _PREFERENCE) & (
        c.match[c.own] > 0
    )
    columns = (scores, _support(c), is_lasting, c.positions, c.previous * needs_question)
    rows = zip(kept.tolist(), *(column[kept].tolist() for column in columns), strict=True)
    return [
        Place(
            score, support, lasting, c.found.readable, position, question, _why(parts, i, explain)
        )
        for i, score, support, lasting, position, question in rows
    ]


def _has_grounds(c: Candidates, asked: Floats) -> Flags:
    """Being next to a match is not enough for "Noted!" to be a result."""
    grounds: Flags = (c.match[c.own] > 0) | (asked > 0) | (c.length > _SHORT_ANSWER)
    if c.query.periods:
        grounds |= c.is_soon_after_date & (c.length > 0)
    if c.found.named is not None and not c.matches.is_subject.any():
        grounds |= c.is_by_subject
    if c.measured is not None:
        grounds |= c.measured >= _SIMILAR
    return grounds


def _support(c: Candidates) -> Floats:
    subject = c.matches.is_subject
    covered = np.maximum(c.lead_up, c.covered.take(c.after, axis=1))
    if subject.any():
        support: Floats = subject @ covered / (subject @ c.matches.shares)
    elif c.query.periods or c.found.named is None:
        support = covered.sum(axis=0) * (not c.query.periods)
    else:
        support = c.is_by_subject.astype(float)
    if c.query.periods:
        worth = _DATE_SUPPORT if subject.any() else 1
        support = support + worth * (within(c.query, c.at) | c.is_soon_after_date & (support > 0))
    if c.measured is not None:
        support = np.maximum(support, c.measured - _SIMILAR / 2)
    return support


def _passage_weights(shelf: Shelf, positions: Indexes) -> list[float]:
    documents = map(shelf.documents.__getitem__, positions.tolist())
    return [max(item.weight, 0.01) if isinstance(item, Passage) else 1 for item in documents]


def _why(parts: dict[str, Floats], index: int, explain: bool) -> dict[str, float]:
    if not explain:
        return {}
    return {name: round(float(part[index]), 4) for name, part in parts.items() if part[index]}


def _resolve(places: list[Place], fetch: Fetch) -> list[Result]:
    wanted: dict[Readable, list[int]] = {}
    for place in places:
        wanted.setdefault(place.readable, []).extend((place.position, place.question))
    documents = {readable: fetch(readable, positions) for readable, positions in wanted.items()}
    return [
        Result(document, score, support, lasting, documents[readable].get(question), why)
        for score, support, lasting, readable, position, question, why in places
        if (document := documents[readable].get(position))
    ]
