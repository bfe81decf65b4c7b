"""How far a job has read each session. It is kept in the journal, so that nothing is redone."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from openclaw_memory.core.records.base import random_id
from openclaw_memory.core.records.events import Activity, Message
from openclaw_memory.store.events import Events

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

    def count_unread(self, events: Events) -> int:
        return events.count_turns_after(self.scope, self.session, self.through)

    def unread(self, events: Events, limit: int) -> list[Message]:
        return events.turns_after(self.scope, self.session, self.through, limit, _MAX_PIECE_BYTES)


def cursor_of(events: Events, job: str, scope: str, session: str) -> Cursor:
    if marker := events.last_activity(scope, f"cursor:{job}", session):
        return Cursor(job, scope, session, marker.data["through"], tuple(marker.data["held"]))
    return Cursor(job, scope, session)


def with_work(events: Events, job: str, scope: str) -> list[Cursor]:
    """The cursors of a scope's sessions that have turns unread or put off."""
    with events.snapshot():
        newest = events.sessions(scope)
        cursors = [cursor_of(events, job, scope, session) for session in newest]
    return [it for it in cursors if it.held or newest[it.session] > it.through]


def still_current(events: Events, turns: Sequence[Message]) -> set[str]:
    """The ids of the turns that were neither edited nor forgotten while a job worked on them."""
    events.sync({turn.scope for turn in turns})
    stored = events.by_id(turn.id for turn in turns)
    return {turn.id for turn in turns if turn.id in stored and stored[turn.id].seq == turn.seq}
