"""Stored vectors, and the search among them.

A message's vector is one byte a dimension in memory.db. RAM holds only its signs, which are enough
to pick candidates; those few are then compared exactly.
"""

from collections.abc import Sequence
from sqlite3 import Connection
from typing import Any

import numpy as np
from msgspec import json
from numpy.typing import NDArray

from openclaw_memory.core.records.events import Event
from openclaw_memory.search.corpus import HeldCorpus
from openclaw_memory.search.embeddings.protocol import Embedding, Vectors
from openclaw_memory.search.matching import Floats, Indexes, Readable
from openclaw_memory.store import ledger
from openclaw_memory.store.ledger import IN_LIST, as_list
from openclaw_memory.store.views import Change

SCHEMA = """
CREATE TABLE vectors ( -- from 1 to 255, with 128 for zero
    scope TEXT NOT NULL, seq INTEGER NOT NULL, space TEXT NOT NULL, vector BLOB NOT NULL
);
CREATE UNIQUE INDEX vectors_by_seq ON vectors (scope, seq, space);
CREATE TABLE vector_cursors (
    space TEXT, scope TEXT, cursor INTEGER NOT NULL, PRIMARY KEY (space, scope)
) WITHOUT ROWID;
"""

_MOST_SIGNS = 512
_LOADED_PER_SEARCH = 20_000
_ZERO = 128


def apply(db: Connection, change: Change) -> None:
    if change.removed:
        seqs = as_list(event.seq for event in change.removed)
        db.execute(f"DELETE FROM vectors WHERE scope = ? AND seq {IN_LIST}", (change.scope, seqs))


def pending(db: Connection, space: str, limit: int) -> dict[str, tuple[int, list[Event]]]:
    """For some scopes that are behind: their next turns, and the cursor that follows them."""
    behind = db.execute(
        "SELECT s.scope, ifnull(v.cursor, 0), s.cursor FROM scopes s LEFT JOIN vector_cursors v "
        "ON v.space = ? AND v.scope = s.scope WHERE s.cursor > ifnull(v.cursor, 0) "
        "ORDER BY s.cursor - ifnull(v.cursor, 0) LIMIT ?",
        (space, limit),
    ).fetchall()
    work = {}
    for scope, done, cursor in behind:
        turns = ledger.next_turns(db, scope, done, limit)
        work[scope] = (turns[-1].seq if len(turns) == limit else cursor, turns)
        if not (limit := limit - len(turns)):
            break
    return work


def store(db: Connection, space: str, event: Event, vector: Vectors) -> None:
    """Unless the message was erased or edited while the model worked."""
    if ledger.holds(db, event):
        row = (event.scope, event.seq, space, bytes(quantised(vector).view(np.uint8) ^ _ZERO))
        db.execute("INSERT OR IGNORE INTO vectors VALUES (?, ?, ?, ?)", row)


def advance(db: Connection, space: str, scope: str, cursor: int) -> None:
    db.execute(
        "INSERT INTO vector_cursors VALUES (?, ?, ?) "
        "ON CONFLICT DO UPDATE SET cursor = max(cursor, excluded.cursor)",
        (space, scope, cursor),
    )


def drop_other_spaces(db: Connection, space: str) -> None:
    if db.execute("DELETE FROM vector_cursors WHERE space != ?", (space,)).rowcount:
        db.execute("DELETE FROM vectors WHERE space != ?", (space,))


def counts(db: Connection) -> dict[str, int]:
    return dict(db.execute("SELECT space, count(*) FROM vectors GROUP BY space"))


def quantised(vector: Vectors) -> NDArray[np.int8]:
    return np.asarray(np.rint(vector * (127 / (np.abs(vector).max() or 1))), np.int8)


class Signs:
    """The signs of one scope's vectors, by position."""

    def __init__(self, scope: str, space: str) -> None:
        self.space, self._scope = space, scope
        self._cursor = 0
        self._has = np.zeros(0, bool)
        self._words = np.zeros((_MOST_SIGNS // 64, 0), np.uint64)

    @property
    def nbytes(self) -> int:
        return self._has.nbytes + self._words.nbytes

    def catch_up(self, db: Connection) -> None:
        query = (
            f"SELECT seq AS key, substr(vector, 1, {_MOST_SIGNS}) AS vector FROM vectors "
            f"WHERE scope = ? AND seq > ? AND space = ? ORDER BY seq LIMIT {_LOADED_PER_SEARCH}"
        )
        seqs, rows = _stored(db, query, self._scope, self._cursor, self.space)
        if not seqs:
            return
        self._cursor = max(seqs)
        if (missing := self._cursor + 1 - len(self._has)) > 0:
            missing += self._cursor // 8 + 64
            self._has = np.pad(self._has, (0, missing))
            self._words = np.pad(self._words, ((0, 0), (0, missing)))
        self._has[seqs], self._words[:, seqs] = True, _signs(rows).T

    def nearest(self, vector: Vectors, readable: Readable, count: int) -> Indexes:
        size = min(len(self._has), len(readable.visible))
        distances = np.zeros(size, np.uint16)
        for words, wanted in zip(self._words, _signs(vector[None])[0], strict=True):
            distances += np.bitwise_count(words[:size] ^ wanted)
        (positions,) = (self._has[:size] & readable.visible[:size]).nonzero()
        return positions[_least(distances[positions], count)]


class VectorSearch:
    """One query against messages' stored vectors and the vectors that are held in RAM."""

    def __init__(self, db: Connection, embedding: Embedding, signs: dict[str, Signs]) -> None:
        self._db, self._embedding, self._signs = db, embedding, signs

    def nearest(self, readable: Readable, count: int) -> Indexes:
        if readable.source:
            signs = self._signs[readable.source.scope]
            return signs.nearest(self._embedding.vector, readable, count)
        (positions,) = readable.visible.nonzero()
        vectors = self.vectors(readable, positions)
        known = vectors.any(axis=1)
        return positions[known][_least(-self.similarities(vectors)[known], count)]

    def vectors(self, readable: Readable, positions: Indexes) -> Floats:
        space, query, _ = self._embedding
        found = np.zeros((len(positions), len(query)), np.float32)
        if readable.source:
            select = (
                "SELECT key, vector FROM json_each(?) CROSS JOIN vectors "
                "ON scope = ? AND seq = value AND space = ?"
            )
            wanted = as_list(positions.tolist())
            places, rows = _stored(self._db, select, wanted, readable.source.scope, space)
            if places:
                found[places] = rows
        else:
            assert isinstance(readable.corpus, HeldCorpus)
            if (held := readable.corpus.vectors.get(space)) is not None:
                is_held = positions < len(held)
                found[is_held] = held[positions[is_held]]
        return _unit(found)

    def similarities(self, vectors: Floats, other: Floats | None = None) -> Floats:
        _, query, baseline = self._embedding
        cosines: Floats = np.einsum("ij,j->i", vectors, query if other is None else _unit(other))
        return (cosines - baseline) / (1 - baseline)

    def of_messages(self, ids: Sequence[str]) -> dict[str, float]:
        query = (
            "SELECT id AS key, vector FROM events INDEXED BY events_by_id CROSS JOIN vectors "
            f"USING (scope, seq) WHERE id {IN_LIST} AND space = ?"
        )
        found, rows = _stored(self._db, query, as_list(ids), self._embedding.space)
        values = self.similarities(_unit(rows.astype(np.float32))).tolist() if found else ()
        return dict(zip(found, values, strict=True))


def _stored(db: Connection, query: str, *values: object) -> tuple[list[Any], NDArray[np.int8]]:
    """The columns `key` and `vector`, fetched as one row for the reason that `ledger.select` is.

    Before SQLite 3.37 that would end at a byte of 0, which is why none is stored.
    """
    joined = f"SELECT json_group_array(key), CAST(group_concat(vector, '') AS BLOB) FROM ({query})"
    listed, data = db.execute(joined, values).fetchone()
    keys, rows = json.decode(listed), np.frombuffer(data or b"", np.uint8) ^ _ZERO
    return keys, rows.view(np.int8).reshape(len(keys), -1 if keys else 0)


def _unit(vectors: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("...j,...j", vectors, vectors))
    return vectors / (lengths[..., None] + 1e-6)


def _signs(vectors: NDArray[np.int8] | Vectors) -> NDArray[np.uint64]:
    positive = np.zeros((len(vectors), _MOST_SIGNS), bool)
    positive[:, : vectors.shape[1]] = vectors[:, :_MOST_SIGNS] > 0
    return np.packbits(positive, axis=1).view(np.uint64)


def _least(values: NDArray[np.number], count: int) -> Indexes:
    if len(values) <= count:
        return np.arange(len(values))
    return np.argpartition(values, count)[:count]
