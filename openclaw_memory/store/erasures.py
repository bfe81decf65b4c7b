"""Has this process's caches emptied after an erasure, whichever process applied it."""

import math
import time
from collections.abc import Iterable, Sequence
from sqlite3 import Connection
from threading import Lock

from openclaw_memory.core.cache import forget_texts
from openclaw_memory.core.records.events import Event, Message, Summary
from openclaw_memory.core.records.facts import Claim
from openclaw_memory.store.database import Database, generation
from openclaw_memory.store.views import Change

_AGAIN_AFTER = 3.0
"""Work that began before the erasure may put the text into a cache once more."""


def facts_of(scopes: Iterable[str]) -> list[str]:
    """In place of the scopes, for a cache of facts and notes alone. Most erasures spare it."""
    return [f"facts of {scope}" for scope in scopes]


def without_hints(erased: Sequence[Event]) -> list[Event]:
    """Less the claims without which the facts come out the same."""
    ids = {None, *(event.id for event in erased)}
    return [
        e for e in erased if not (isinstance(e, Claim) and e.is_only_a_hint and e.rereads in ids)
    ]


def _spares_facts(change: Change) -> bool:
    """An edit took the facts of the earlier wording away, but a cache may have them still."""
    rest = without_hints(change.removed)
    return bool(change.removed) and all(
        isinstance(it, Summary) or (isinstance(it, Message) and not it.edited_at) for it in rest
    )


class Erasures:
    schema = "CREATE TABLE erasures (number INTEGER PRIMARY KEY, scope TEXT NOT NULL UNIQUE);"

    def __init__(self, database: Database) -> None:
        self._database, self._lock = database, Lock()
        self.noticed = 0
        """Grows with each one that this process hears of."""
        self._seen: tuple[str | None, int] = None, 0
        self._lately: set[str] = set()
        self._again_at = math.inf

    def apply(self, db: Connection, change: Change) -> None:
        if change.tombstones:
            scopes = {change.scope, *(() if _spares_facts(change) else facts_of([change.scope]))}
            db.executemany(
                "REPLACE INTO erasures SELECT ifnull(max(number), 0) + 1, ? FROM erasures",
                [(scope,) for scope in scopes],
            )
            self._notice(scopes)

    def look(self) -> None:
        """Call it often. It finds what other processes have applied to memory.db."""
        query = "SELECT number, scope FROM erasures WHERE number > ?"
        with self._database.read() as db:
            build, (seen_build, seen) = generation(db), self._seen
            seen = seen if build == seen_build else 0
            rows = db.execute(query, (seen,)).fetchall()
        self._seen = build, max((number for number, _ in rows), default=seen)
        if rows and seen_build is not None:  # Those from before we started left nothing here.
            self._notice({scope for _, scope in rows})
            forget_texts({scope for _, scope in rows})
        elif time.monotonic() > self._again_at:
            with self._lock:
                scopes, self._lately, self._again_at = self._lately, set(), math.inf
            forget_texts(scopes)

    def empty_caches(self) -> None:
        with self._lock:
            scopes = self._lately.copy()
        forget_texts(scopes)

    def _notice(self, scopes: set[str]) -> None:
        with self._lock:
            self.noticed += 1
            self._lately |= scopes
            self._again_at = time.monotonic() + _AGAIN_AFTER
