"""What several jobs read, and how they quote it. Whatever takes a store blocks."""

from collections.abc import Iterable
from datetime import datetime

from openclaw_memory.core.records.events import Activity, Message
from openclaw_memory.core.records.facts import OPEN_KINDS, Fact, Mark
from openclaw_memory.facts.notes import NoteLine
from openclaw_memory.store import ledger
from openclaw_memory.store.store import Store

_MAX_TURNS = 5000
_MAX_TURN_BYTES = 20_000


def activities(store: Store, scope: str, kind: str, since: datetime) -> list[Activity]:
    with store.database.read() as db:
        where = "scope = ? AND type = ? AND at >= ?"
        events = ledger.select(db, where, scope, f"activity:{kind}", since.timestamp())
    found = [event for event in events if isinstance(event, Activity)]
    return sorted(found, key=lambda event: event.seq)


def demoters(store: Store, scope: str, since: datetime) -> dict[str, str]:
    """Who last demoted each fact, among those demoted since then."""
    with store.database.read() as db:
        where = "scope = ? AND type = 'mark' AND session = '' AND at >= ? ORDER BY at, seq"
        marks = ledger.select(db, where, scope, since.timestamp())
    demotions = (mark for mark in marks if isinstance(mark, Mark) and mark.action == "demote")
    return {id: mark.by for mark in demotions for id in mark.targets}


def said_between(store: Store, scope: str, start: datetime, end: datetime) -> list[Message]:
    """People's own words in a period, oldest first: the newest few thousand, but no essays."""
    with store.database.read() as db:
        rows = db.execute(
            "SELECT seq FROM events INDEXED BY events_by_session WHERE scope = ? "
            "AND type = 'turn' AND at BETWEEN ? AND ? AND length(body) < ? "
            "ORDER BY at DESC LIMIT ?",
            (scope, start.timestamp(), end.timestamp(), _MAX_TURN_BYTES, _MAX_TURNS),
        ).fetchall()
        turns = ledger.by_seq(db, scope, (seq for (seq,) in rows)).values()
    said = [t for t in turns if isinstance(t, Message) and t.role == "user" and not t.quoted]
    return sorted(said, key=lambda turn: (turn.at, turn.seq))


def about(
    fact: Fact, *, section: str = "", remark: str = "", at: datetime | None = None, key: str = ""
) -> NoteLine:
    """A line that quotes a fact, and goes if the fact's source is edited or forgotten."""
    text = f"{fact.speaker}: {fact.content}" if fact.speaker else fact.content
    return NoteLine(
        f"{text} ({remark})" if remark else text,
        cites=(fact.claims[0], *fact.evidence[:1]),
        section=section,
        at=at,
        key=f"{fact.id} {section} {remark} {key}",
        sender=fact.subject,
    )


def open_items(facts: Iterable[Fact]) -> list[Fact]:
    """The commitments and loops that nobody has closed."""
    return [f for f in facts if f.status == "active" and f.kind in OPEN_KINDS]
