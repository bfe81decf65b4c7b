"""Scores the candidates of every readable corpus on one scale."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, compress
from typing import Protocol

import numpy as np
from msgspec import Struct

from openclaw_memory.language import cues
from openclaw_memory.search.candidates import Candidates, seeds
from openclaw_memory.search.corpus import HeldCorpus
from openclaw_memory.search.documents import BOT, ENDS_ASKING, HOLLOW, Document
from openclaw_memory.search.matching import Flags, Floats, Indexes, Readable, match
from openclaw_memory.search.query import Query
from openclaw_memory.search.signals import SIGNALS

_SEEDS = 32
_SIMILAR = 0.25
"""From this similarity, a text is a result though it shares no word with the query."""
_SHORT_ANSWER = 4
_DATE_SUPPORT, _DAY_SUPPORT = 0.2, 0.45


class Meanings(Protocol):
    """The vectors of one search."""

    def nearest(self, readable: Readable, count: int) -> Indexes: ...

    def vectors(self, readable: Readable, positions: Indexes) -> Floats:
        """A row of unit length for each position, or of zeros if it has no vector yet."""

    def similarities(self, vectors: Floats, other: Floats | None = None) -> Floats:
        """To the query, or to `other`: about 0 for the unrelated, and 1 for the same."""


class Result(Struct, frozen=True, gc=False):
    document: Document
    score: float
    support: float
    """How much of the query's subject it accounts for, from 0 to 1. Silence rests on this."""
    question: Document | None
    """The question that it needs beside it to be understood."""
    why: dict[str, float]
    reply: Document | None = None
    """The first answer to it that is not the next message, such as the start of its thread."""
    is_incidental: bool = False
    """Neither it nor the rest of its exchange has a word of the query's subject, or its day."""
    traits: int = -1
    """As the index has them, which saves reading the text for what it lacks. All, if unknown."""


@dataclass(frozen=True)
class Ranking:
    query: Query
    results: list[Result]
    forms: dict[str, tuple[int, float]]
    """The indexed terms that matched, each with its query term and its worth."""
    is_hybrid: bool = False


Fetch = Callable[[Readable, list[int]], Mapping[int, Document]]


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
    chosen = []
    for found in matches.found:
        positions = seeds(query, matches, found, max(limit, _SEEDS))
        if meanings:
            positions = np.concatenate((positions, meanings.nearest(found.readable, _SEEDS)))
        if len(positions):
            chosen.append((found, positions))
    if not chosen:
        return Ranking(query, [], {})
    candidates = Candidates(query, matches, chosen)
    if meanings:
        _add_similarities(candidates, meanings)
    results = _best(candidates, limit, fetch, explain)
    return Ranking(query, results, matches.forms, candidates.similarity is not None)


def held_documents(readable: Readable, positions: list[int]) -> Mapping[int, Document]:
    assert isinstance(readable.corpus, HeldCorpus)
    return readable.corpus.documents


def _add_similarities(c: Candidates, meanings: Meanings) -> None:
    """What has no vector yet gets the similarity usual for texts that match as well as it does."""
    vectors = np.concatenate([meanings.vectors(it, c.positions[span]) for it, span in c.spans])
    if (known := vectors.any(axis=1)).any():
        values = meanings.similarities(vectors)
        typical = meanings.similarities(vectors, vectors.sum(axis=0))
        c.typicality = np.where(known, typical, typical[known].mean())
        spread = c.match - c.match[known].mean()
        slope = spread[known] @ values[known] / (spread[known] @ spread[known] + 1e-3)
        c.similarity = np.where(known, values, values[known].mean() + max(slope, 0) * spread)
        c.measured = np.where(known, values, 0)


def _best(c: Candidates, limit: int, fetch: Fetch, explain: bool) -> list[Result]:
    spoken = [(signal, values) for signal in SIGNALS if (values := signal.measure(c)) is not None]
    weights = [s.keywords if c.similarity is None else s.hybrid for s, _ in spoken]
    parts = np.array([values for _, values in spoken], float) * np.array(weights)[:, None]
    scores = parts.sum(axis=0)
    order = np.lexsort((c.positions, c.at, scores))[::-1]
    best = order[_has_grounds(c)[order]][:limit]

    wanted = np.array([c.positions, c.previous * _needs_question(c), c.reply]).T[best].tolist()
    owners = [*map(partial(bisect_right, [span.stop for _, span in c.spans]), best.tolist())]
    found = {}
    for owner in set(owners):
        theirs = chain.from_iterable(compress(wanted, map(owner.__eq__, owners)))
        found[owner] = fetch(c.spans[owner][0], [*filter(None, theirs)]).get

    names = [signal.measure.__name__ for signal, _ in spoken] if explain else []
    columns = (it[best].tolist() for it in (scores, _support(c), _is_incidental(c), c.traits))
    rows = zip(best, map(found.__getitem__, owners), wanted, *columns, strict=True)
    results = []
    for index, get, (own, asked, reply), score, support, is_incidental, traits in rows:
        if document := get(own):
            why = _why(names, parts[:, index]) if explain else {}
            results.append(
                Result(document, score, support, get(asked), why, get(reply), is_incidental, traits)
            )
    return results


def _has_grounds(c: Candidates) -> Flags:
    """A text without the words must be the other half of an exchange, and more than "Noted!"."""
    in_exchange = c.previous_match * c.is_reply + c.next_match * c.is_answered
    grounds: Flags = c.match + c.previous_asked + in_exchange * (c.length > _SHORT_ANSWER) > 0
    if c.query.periods:
        grounds |= c.is_soon_after_date & (c.length > 0)
    grounds |= c.speaks_of_date > 0
    if c.matches.names_speaker and not c.matches.has_subject:
        grounds |= c.is_by_subject
    if c.measured is not None:
        grounds |= c.measured >= _SIMILAR
    return grounds & (c.query.about_bot | ~c.has(HOLLOW))


def _needs_question(c: Candidates) -> Flags:
    follows_question = c.is_reply & (c.previous_traits & ENDS_ASKING > 0)
    needs: Flags = (c.previous_asked > c.match) | follows_question & (c.length <= _SHORT_ANSWER)
    return needs


def _support(c: Candidates) -> Floats:
    subject, covered = c.matches.is_subject, c.covered + c.lead_up
    if c.matches.has_subject:
        support: Floats = covered[subject].sum(axis=0) / (2 * c.matches.shares[subject].sum())
        if c.query.periods:
            support += _DATE_SUPPORT * (c.is_on_date | c.is_soon_after_date & (support > 0))
        support += _DAY_SUPPORT * c.speaks_of_date
    elif c.query.periods or c.query.days:
        support = np.maximum(c.is_on_date, c.speaks_of_date)
    elif c.matches.names_speaker:
        support = c.is_by_subject.astype(float)
    else:
        # With no subject, "what's my name?" still asks for something. "Do better" does not.
        support = covered.sum(axis=0) / 2 * bool(c.query.cues & (cues.ASKS | cues.SELF))
    return support if c.measured is None else np.maximum(support, c.measured - _SIMILAR / 2)


def _is_incidental(c: Candidates) -> Flags:
    if not c.matches.has_subject:
        return np.zeros(len(c.positions), bool)
    own, before, after = (it[c.matches.is_subject].any(axis=0) for it in c.in_exchange)
    is_answer = before & c.is_reply & ((c.previous_asked > 0) | ~c.has(BOT))
    is_meant = own | is_answer | (after & c.is_answered & ~c.has(BOT)) | (c.speaks_of_date == 1)
    meant: Flags = is_meant if c.measured is None else is_meant | (c.measured >= _SIMILAR)
    return ~meant


def _why(names: list[str], parts: Floats) -> dict[str, float]:
    return {name: round(part, 4) for name, part in zip(names, parts.tolist(), strict=True) if part}
