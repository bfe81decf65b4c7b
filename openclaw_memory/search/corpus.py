"""One searchable collection in RAM: its postings, and who said what when, after what."""

import threading
from collections.abc import Mapping, Sequence
from datetime import datetime, tzinfo

import numpy as np
from numpy.typing import NDArray

from openclaw_memory.search.documents import BOT, MESSAGE, ROW, Batch, Document, Rows, analyse
from openclaw_memory.search.postings import Postings, due_for_merge
from openclaw_memory.search.request import Passage

_DAY_SECONDS = 86_400
_NIGHT_ENDS = 4 * 3600
_MOST_LINKED_ONE_BY_ONE = 512
_LONGEST_WALK = 2000
_MOST_VECTORS = 5000
_COLUMNS = (*(ROW.names or ())[1:], "before", "after", "sitting", "parent", "reply")


class Corpus:
    """Columns by position. Position 0 is nobody's, so it also means "no neighbour".

    Messages are chained by time within their session. A sitting is one day of a session.
    Where a message says what it answers, and that is not the one before it, `parent` has that
    one, and the parent's `reply` the first such answer. Hold `lock` to read or change any of it.
    """

    def __init__(self, zone: tzinfo) -> None:
        self.zone, self.lock = zone, threading.Lock()
        self.sealed: list[Postings] = []
        self.fresh: list[Postings] = []
        self.size = 1
        self.length = np.zeros(1, np.uint16)
        self.traits = np.zeros(1, np.uint16)
        self.at = np.zeros(1, np.float64)
        self.session = np.zeros(1, np.int64)
        self.author = np.zeros(1, np.int64)
        self.id = np.zeros(1, np.int64)
        self.answers = np.zeros(1, np.int64)
        self.parent = np.zeros(1, np.int32)
        self.reply = np.zeros(1, np.int32)
        self.before = np.zeros(1, np.int32)
        self.after = np.zeros(1, np.int32)
        self.sitting = np.zeros(1, np.int32)
        self.total_length = 0
        self._has_replies = self._has_lost_rows = False
        self._sittings: dict[int, int] = {}
        self._newest: dict[int, int] = {}
        offset = datetime(2025, 1, 1, tzinfo=zone).utcoffset()
        self._day_shift = (offset.total_seconds() if offset else 0) - _NIGHT_ENDS

    @property
    def postings(self) -> list[Postings]:
        return self.sealed + self.fresh

    @property
    def nbytes(self) -> int:
        columns = sum(getattr(self, name).nbytes for name in _COLUMNS)
        tables = 120 * (len(self._sittings) + len(self._newest))
        return int(3000 + columns + tables + sum(500 + part.nbytes for part in self.postings))

    def weights(self, positions: NDArray[np.intp]) -> NDArray[np.float64]:
        return np.ones(len(positions))

    def append(self, batch: Batch) -> None:
        """Take in documents that come after all those here."""
        self.add_rows(batch.rows)
        self.fresh.append(batch.postings)
        if (count := due_for_merge([len(part.entries) for part in self.fresh])) > 1:
            self.fresh[-count:] = [Postings.merged(self.fresh[-count:])]

    def add_rows(self, *parts: Rows) -> None:
        """Parts come in order of position. Rows that are already here are passed over."""
        messages = np.empty(0, np.intp)
        if filled := [rows for rows in parts if len(rows)]:
            self._grow(int(filled[-1]["position"][-1]) + 1)
            messages = np.concatenate([self._place(rows) for rows in filled])
        if len(messages) > _MOST_LINKED_ONE_BY_ONE or not all(map(self._link, messages.tolist())):
            self._link_all()
        if self._has_lost_rows:  # An edited message has come back at another position.
            self.parent[:] = self.reply[:] = self._has_lost_rows = False
            messages = np.flatnonzero(self.traits & MESSAGE)
        self._link_replies(messages)

    def answered(self, positions: NDArray[np.intp]) -> NDArray[np.int32]:
        """What each goes on from. Replies and threads outrank the order of a session."""
        before = self.before[positions]
        if not self._has_replies:
            return before
        parent, reply, session = self.parent[positions], self.reply[before], self.session[positions]
        # The bot's reply does not take a question from someone who was quicker to answer it.
        is_in_passing = (self.traits[reply] & BOT > 0) & (self.session[reply] == session)
        is_taken = (reply > 0) & ~is_in_passing & (self.answers[positions] != self.id[before])
        is_within_thread = (parent > 0) & (before > 0) & (self.session[parent] != session)
        return np.where(is_within_thread, before, np.where(parent, parent, before * ~is_taken))

    def answering(self, positions: NDArray[np.intp]) -> NDArray[np.int32]:
        """What goes on from each."""
        after = self.after[positions]
        if not self._has_replies:
            return after
        follows = self.answered(after.astype(np.intp)) == positions
        return np.where(follows, after, self.reply[positions])

    def keep_only(self, positions: NDArray[np.uint32], start: int, end: int) -> None:
        """Drop the rows from `start` up to `end` that are not among `positions`."""
        gone = self.traits[start:end] > 0
        gone[positions[positions < start + len(gone)] - start] = False
        self.drop_rows((gone.nonzero()[0] + start).tolist())

    def drop_rows(self, positions: Sequence[int]) -> None:
        for position in positions:
            self.total_length -= int(self.length[position])
            if self.traits[position] & MESSAGE:
                self._join(int(self.before[position]), int(self.after[position]), position)
                self._has_lost_rows = True
            self.traits[position] = self.id[position] = 0
            self.before[position] = self.after[position] = 0

    def _place(self, rows: Rows) -> NDArray[np.intp]:
        """Returns the positions of the new messages among them."""
        rows = rows[self.traits[rows["position"]] == 0]
        positions = rows["position"].astype(np.intp)
        for name in (ROW.names or ())[1:]:
            getattr(self, name)[positions] = rows[name]
        self.total_length += int(rows["length"].sum())
        messages: NDArray[np.intp] = positions[rows["traits"] & MESSAGE > 0]
        self._seat(messages)
        return messages

    def _grow(self, size: int) -> None:
        self.size = max(self.size, size)
        if size > len(self.traits):
            for name in _COLUMNS:
                setattr(self, name, _widened(getattr(self, name), size))

    def _seat(self, messages: NDArray[np.intp]) -> None:
        days = ((self.at[messages] + self._day_shift) // _DAY_SECONDS).astype(np.int64)
        keys, which = np.unique(self.session[messages] ^ days, return_inverse=True)
        known = self._sittings
        numbers = np.array([known.setdefault(key, len(known) + 1) for key in keys.tolist()], int)
        self.sitting[messages] = numbers[which]

    def _link(self, position: int) -> bool:
        """Chain in a message. False if its place is too far back to walk to."""
        at, before, after = self.at[position], self._newest.get(int(self.session[position]), 0), 0
        for _ in range(_LONGEST_WALK):
            if not before or (self.at[before], before) < (at, position):
                self._join(before, position, position)
                self._join(position, after, position)
                return True
            before, after = int(self.before[before]), before
        return False

    def _join(self, before: int, after: int, in_session_of: int) -> None:
        if before:
            self.after[before] = after
        if after:
            self.before[after] = before
        else:
            self._newest[int(self.session[in_session_of])] = before

    def _link_replies(self, messages: NDArray[np.intp]) -> None:
        if not (answers := self.answers[messages]).any():
            return
        replies = messages[(answers != 0) & (answers != self.id[self.before[messages]])]
        if len(replies) and len(asked := np.flatnonzero(np.isin(self.id, self.answers[replies]))):
            asked = asked[self.id[asked].argsort()]
            parents = asked.take(self.id[asked].searchsorted(self.answers[replies]), mode="clip")
            is_here = (self.id[parents] == self.answers[replies]) & (parents != replies)
            replies, parents = replies[is_here], parents[is_here]
            self.parent[replies], self._has_replies = parents, True
            first = self.at[replies].argsort(kind="stable")[::-1]  # The last to be assigned stays.
            first = first[self.reply[parents[first]] == 0]
            self.reply[parents[first]] = replies[first]

    def _link_all(self) -> None:
        chain = np.flatnonzero(self.traits & MESSAGE).astype(np.int32)
        chain = chain[np.lexsort((self.at[chain], self.session[chain]))]
        sessions = self.session[chain]
        ends = np.append(sessions[1:] != sessions[:-1], True)
        self.after[chain] = np.roll(chain, -1) * ~ends
        self.before[chain] = np.roll(chain * ~ends, 1)
        self._newest = dict(zip(sessions[ends].tolist(), chain[ends].tolist(), strict=True))


class HeldCorpus(Corpus):
    """A corpus that holds its documents itself: facts, notes, or turns from outside the index."""

    def __init__(self, zone: tzinfo) -> None:
        super().__init__(zone)
        self.documents: dict[int, Document] = {}
        self.vectors: dict[str, NDArray[np.int8]] = {}
        """By vector space, a row for each position that was offered. Zeros, if it has none."""
        self.scopes: frozenset[str] = frozenset()
        """Those that its facts were drawn from."""
        self._stocked: Sequence[Document] = ()

    @property
    def nbytes(self) -> int:
        return super().nbytes + 1500 * len(self.documents) + 20 * self.total_length

    def weights(self, positions: NDArray[np.intp]) -> NDArray[np.float64]:
        held = map(self.documents.__getitem__, positions.tolist())
        return np.array([max(it.weight, 0.01) if isinstance(it, Passage) else 1.0 for it in held])

    def stock(self, documents: Sequence[Document]) -> bool:
        """Hold exactly these, analysing only what is new. True if that took any work."""
        if documents is self._stocked or documents == self._stocked:
            return False
        wanted = {(document.id, document.text): document for document in documents}
        gone = []
        for position, held in self.documents.items():
            if wanted.get((held.id, held.text)) == held:
                del wanted[held.id, held.text]
            else:
                gone.append(position)
        if gone:
            self.drop_rows(gone)
            self.fresh = [part.without(gone) for part in self.fresh]
            for position in gone:
                del self.documents[position]
                for rows in self.vectors.values():
                    rows[position : position + 1] = 0
        if added := dict(enumerate(wanted.values(), self.size)):
            self.append(analyse(added.items(), self.zone))
            self.documents |= added
        self._stocked = documents
        return bool(gone or added)

    def unembedded(self, space: str, limit: int) -> dict[int, str]:
        """The next texts that have no vector in this space. It needs no lock."""
        texts, rows = {}, self.vectors.get(space, np.zeros((0, 0)))
        if np.count_nonzero(rows.any(axis=1)) < _MOST_VECTORS:
            for position in range(len(rows), self.size):
                if document := self.documents.get(position):
                    texts[position] = document.text
                    if len(texts) == limit:
                        break
        return texts

    def keep_vectors(self, space: str, vectors: Mapping[int, NDArray[np.int8]]) -> None:
        """It needs no lock, because a search goes on with the rows that it has."""
        rows = np.zeros((max(vectors) + 1, len(vectors[max(vectors)])), np.int8)
        if (earlier := self.vectors.get(space)) is not None:
            rows[: len(earlier)] = earlier
        for position in filter(self.documents.__contains__, vectors):  # Some may have gone since.
            rows[position] = vectors[position]
        self.vectors = {space: rows}

    @property
    def is_mostly_gaps(self) -> bool:
        return self.size > 4 * len(self.documents) + 1000


def _widened(column: NDArray[np.generic], size: int) -> NDArray[np.generic]:
    wider = np.zeros(size + size // 8 + 64, column.dtype)
    wider[: len(column)] = column
    return wider
