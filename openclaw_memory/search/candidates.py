"""The hundred or so texts worth a close look, with all that the signals ask about them."""

from functools import cached_property

import numpy as np

from openclaw_memory.search import cues
from openclaw_memory.search.documents import BOT
from openclaw_memory.search.matching import Flags, Floats, Found, Indexes, Matches, written_by
from openclaw_memory.search.postings import IN_QUESTION
from openclaw_memory.search.query import Query

TOLD_WITHIN = 7 * 86_400
"""People tell of a day for about this many seconds afterwards."""


class Candidates:
    """The best matches of one corpus and the messages around them.

    Arrays are by candidate. Tables have a row for each query term and a column for each candidate
    or neighbour of one. `own`, `before` and `after` are column numbers, and column 0 is empty.
    """

    def __init__(self, query: Query, matches: Matches, found: Found, seeds: Indexes) -> None:
        self.query, self.matches, self.found = query, matches, found
        self.corpus = corpus = found.readable.corpus
        self.best = 1.0
        """The highest `match` in any corpus. The ranking sets this and the two below."""
        self.measured: Floats | None = None
        """The embeddings' similarity, and 0 where there is no vector."""
        self.similarity: Floats | None = None
        """The same, but estimated where there is no vector."""

        self.positions = positions = _distinct(self._windows(seeds))
        self.traits, self.at = corpus.traits[positions], corpus.at[positions]
        self.length = corpus.length[positions]
        windows = self._windows(positions)
        self.previous, self.following = windows[1], windows[3]

        tabled = _distinct(windows)
        columns = np.zeros(len(found.readable.visible), np.int32)
        columns[tabled] = np.arange(1, len(tabled) + 1)
        self.window = columns[windows].astype(np.intp)
        """The columns of each candidate, of the two messages before it, and of the two after."""
        self.own, self.before, _, self.after, _ = self.window

        everywhere = found.occurrences
        column_of = columns[everywhere.position]
        (near,) = column_of.nonzero()
        self._shape = len(query.terms), len(tabled) + 1
        self._cells = everywhere.term[near] * self._shape[1] + column_of[near]
        self._entries, self._worths = everywhere.entry[near], everywhere.worth[near]
        self.scores = self._table(everywhere.score[near])
        self.covered = self._table(self._worths)
        self.match: Floats = self.scores.sum(axis=0)
        """By column: BM25, as a share of the query."""

    def has(self, trait: int) -> Flags:
        return (self.traits & trait).astype(bool)

    @cached_property
    def asked(self) -> Floats:
        return self.used(IN_QUESTION)

    def used(self, use: int) -> Floats:
        """By column, the share of the query whose words are used in this way."""
        shares: Floats = self._table(self._worths * (self._entries & use > 0)).sum(axis=0)
        return shares

    @cached_property
    def lead_up(self) -> Floats:
        """By term, what each candidate covers together with the two messages before it."""
        covered: Floats = self.covered.take(self.window[:3], axis=1).max(axis=1)
        return covered

    @cached_property
    def is_reply(self) -> Flags:
        """Whether the message before is someone else's."""
        authors = self.corpus.author
        differ: Flags = authors[self.previous] != authors[self.positions]
        return differ

    @cached_property
    def is_by_subject(self) -> Flags:
        return _by_subject(self.query, self.found, self.positions)

    @cached_property
    def is_soon_after_date(self) -> Flags:
        return within(self.query, self.at, TOLD_WITHIN)

    def _table(self, values: Floats) -> Floats:
        """For each term and column, the greatest of its occurrences' values."""
        table = np.zeros(self._shape[0] * self._shape[1])
        np.maximum.at(table, self._cells, values)
        return table.reshape(self._shape)

    def _windows(self, positions: Indexes) -> Indexes:
        readable = self.found.readable
        windows = np.zeros((5, len(positions)), np.intp)
        windows[0] = positions
        if readable.has_neighbours:
            for row, links in ((1, self.corpus.before), (3, self.corpus.after)):
                windows[row] = links[positions]
                windows[row + 1] = links[windows[row]]
            windows *= readable.visible[windows]
        return windows


def within(query: Query, at: Floats, grace: float = 0) -> Flags:
    inside = np.zeros(len(at), bool)
    for start, end in query.periods:
        inside |= (at >= start) & (at < end + grace)
    return inside


def seeds(query: Query, matches: Matches, found: Found, count: int) -> Indexes:
    """The positions that a rough score puts first."""
    readable, corpus, occurrences = found.readable, found.readable.corpus, found.occurrences
    rough = np.bincount(occurrences.position, occurrences.score, len(readable.visible))
    rough = rough.astype(float, copy=False)
    if query.periods:
        (dated,) = (
            within(query, corpus.at[: len(rough)], TOLD_WITHIN) & readable.visible
        ).nonzero()
        substance = np.minimum(corpus.length[dated], 50) / 1000
        rough[dated] = rough[dated] * 2 + substance + within(query, corpus.at[dated]) / 10 + 0.05
    elif found.named is not None and not matches.is_subject.any():
        rough[found.named.nonzero()[0][-count:]] += 1
    (positions,) = (rough > 0).nonzero()
    if len(positions) <= count:
        return positions
    scores = rough[positions] + corpus.at[positions] * 1e-15  # The newer of two equals.
    scores *= 1 + 0.5 * _by_subject(query, found, positions)
    if not query.about_bot:
        scores *= 1 - 0.5 * (corpus.traits[positions] & BOT > 0)
    return positions[np.argpartition(scores, -count)[-count:]]


def _by_subject(query: Query, found: Found, positions: Indexes) -> Flags:
    """Whether each was written by whom the query is about: someone named, the bot, or the asker."""
    corpus = found.readable.corpus
    if found.named is not None:
        return found.named[positions]
    if query.about_bot:
        return (corpus.traits[positions] & BOT).astype(bool)
    if query.cues & cues.SELF:
        return written_by(query.asker, corpus.author[positions])
    return np.zeros(len(positions), bool)


def _distinct(positions: Indexes) -> Indexes:
    """Sorted, and without 0."""
    ordered = np.concatenate((positions.ravel(), [0]))
    ordered.sort()
    distinct: Indexes = ordered[1:][ordered[1:] != ordered[:-1]]
    return distinct
