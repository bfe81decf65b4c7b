"""Which journal memory.db was drawn from: for each scope, the journal's seal of what was taken."""

from collections.abc import Iterator
from itertools import takewhile
from sqlite3 import Connection

from msgspec.structs import replace

from openclaw_memory.core.records.events import Erased, Event, Message
from openclaw_memory.journal.protocol import Journal, Replaced, read_all
from openclaw_memory.store import ledger

SCHEMA = "CREATE TABLE seals (scope TEXT PRIMARY KEY, seal TEXT NOT NULL) WITHOUT ROWID;"

_COMPARED_AT_ONCE = 1000


def of(db: Connection, scope: str) -> str:
    row = db.execute("SELECT seal FROM seals WHERE scope = ?", (scope,)).fetchone()
    return str(row[0]) if row else ""


def after(db: Connection, scope: str, limit: int) -> list[tuple[str, str]]:
    """The next scopes by name, with their seals. A limit of -1 is none."""
    query = "SELECT scope, seal FROM seals WHERE scope > ? ORDER BY scope LIMIT ?"
    return db.execute(query, (scope, limit)).fetchall()


def renew(db: Connection, journal: Journal, scope: str) -> None:
    """Seal what the journal holds now. Raises `Replaced` if the ledger came from another one.

    Another process's erasure breaks a seal too, and so does an editor that changes only the line
    ends. So it takes a comparison of the events to condemn the views.
    """
    was = of(db, scope)
    if (seal := journal.reseal(scope, was)) is None:
        seal = journal.reseal(scope, journal.past_erasures(scope, was))
    if seal is None:
        seal = journal.reseal(scope, "")
        if not _agrees(db, journal, scope):
            raise Replaced("the journal is not the one that these views were drawn from")
    if seal != was:
        db.execute("INSERT OR REPLACE INTO seals VALUES (?, ?)", (scope, seal))


def _agrees(db: Connection, journal: Journal, scope: str) -> bool:
    """Whether the ledger is what this journal gives up to the cursor, but for later erasures."""
    cursor = ledger.cursor(db, scope)
    untaken: list[tuple[str, ...]] = []
    lacking: set[str] = set()
    retracted: set[str] = set()
    for event, row in _pairs(db, journal, scope, cursor):
        if isinstance(event, Erased):
            retracted.update(event.ids)
        elif isinstance(event, Message) and event.edited_at:
            retracted.add(event.id)
            event = replace(event, at=row.at, session=row.session) if row else event
        if event and row:
            if event != row:
                return False
        elif row:
            lacking.add(row.id)
        elif event and not isinstance(event, Erased):
            untaken.append((event.id, *event.cites))
    for event in read_all(journal, scope, cursor):
        if isinstance(event, Erased):
            lacking.difference_update(event.ids)
        elif isinstance(event, Message) and event.amended:
            lacking.discard(event.id)
    if lacking or any(map(retracted.isdisjoint, untaken)):
        return False
    return cursor <= journal.head(scope)


def _pairs(
    db: Connection, journal: Journal, scope: str, cursor: int
) -> Iterator[tuple[Event | None, Event | None]]:
    """What the journal and the ledger each have under one number."""
    events = takewhile(lambda event: event.seq <= cursor, read_all(journal, scope))
    event = next(events, None)
    for start in range(0, cursor, _COMPARED_AT_ONCE):
        end = start + _COMPARED_AT_ONCE
        rows = {row.seq: row for row in ledger.between(db, scope, start, end)}
        while event and event.seq <= end:
            yield event, rows.pop(event.seq, None)
            event = next(events, None)
        yield from ((None, row) for row in rows.values())
