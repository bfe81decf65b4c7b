"""How far a job has read each session. It is kept in the journal, so that nothing is redone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from sqlite3 import Connection
from typing import Any

from openclaw_memory.core.records.base import random_id
from openclaw_memory.core.records.events import Activity, Message
from openclaw_memory.store import ledger
from openclaw_memory.store.store import Store

_MAX_PIECE_BYTES = 2_000_000


@dataclass(frozen=True)
class Cursor:
    job: str
    scope: str
    session: str
    through: int = 0
    """The job has seen the session's turns up to this number..."""
    held: tuple[int, ...] = ()
    """...and has put these off."""

    def marker(self, at: datetime) -> Activity:
        data: dict[str, Any] = {"through": self.through, "held": list(self.held)}
        return Activity(
            id=random_id(),
            scope=self.scope,
            at=at,
            session=self.session,
            kind=f"cursor:{self.job}",
            data=data,
        )

    def count_unread(self, db: Connection) -> int:
        (count,) = db.execute(f"SELECT count(*) {_UNREAD}", self._place).fetchone()
        return int(count)

    def unread(self, db: Connection, limit: int) -> list[Message]:
        """The next turns in journal order: `limit` of them, or fewer if they are huge."""
        rows = db.execute(
            f"SELECT seq, length(body) {_UNREAD} ORDER BY seq LIMIT ?", (*self._place, limit)
        )
        seqs, room = [], _MAX_PIECE_BYTES
        for seq, size in rows.fetchall():
            seqs.append(seq)
            if (room := room - size) < 0:
                break
        return turns_at(db, self.scope, seqs)

    @property
    def _place(self) -> tuple[str, str, int]:
        return self.scope, self.session, self.through


_UNREAD = "FROM events WHERE scope = ? AND type = 'turn' AND session = ? AND seq > ?"


def cursor_of(db: Connection, job: str, scope: str, session: str) -> Cursor:
    if marker := last_marker(db, job, scope, session):
        return Cursor(job, scope, session, marker.data["through"], tuple(marker.data["held"]))
    return Cursor(job, scope, session)


def last_marker(db: Connection, job: str, scope: str, session: str) -> Activity | None:
    (seq,) = db.execute(
        "SELECT max(seq) FROM events INDEXED BY events_by_session "
        "WHERE scope = ? AND type = ? AND session = ?",
        (scope, f"activity:cursor:{job}", session),
    ).fetchone()
    marker = ledger.by_seq(db, scope, [seq]).get(seq) if seq else None
    return marker if isinstance(marker, Activity) else None


def with_work(store: Store, job: str, scope: str) -> list[Cursor]:
    """The cursors of a scope's sessions that have turns unread or put off."""
    with store.database.read() as db:
        newest = db.execute(
            "SELECT session, max(seq) FROM events INDEXED BY events_by_session "
            "WHERE scope = ? AND type = 'turn' GROUP BY session",
            (scope,),
        ).fetchall()
        cursors = ((cursor_of(db, job, scope, session), seq) for session, seq in newest)
        return [cursor for cursor, seq in cursors if cursor.held or seq > cursor.through]


def turns_at(db: Connection, scope: str, seqs: Iterable[int]) -> list[Message]:
    events = sorted(ledger.by_seq(db, scope, seqs).items())
    return [event for _, event in events if isinstance(event, Message)]


def still_current(store: Store, turns: Sequence[Message]) -> set[str]:
    """The ids of the turns that were neither edited nor forgotten while a job worked on them."""
    store.sync({turn.scope for turn in turns})
    with store.database.read() as db:
        stored = ledger.by_id(db, (turn.id for turn in turns))
    return {turn.id for turn in turns if turn.id in stored and stored[turn.id].seq == turn.seq}
