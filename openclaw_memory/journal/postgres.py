"""The journal as rows in PostgreSQL, which any number of replicas may share."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any

from msgspec import MsgspecError

from openclaw_memory.core.errors import Unavailable
from openclaw_memory.core.records.events import Erased, Event, decode_event, encode_event
from openclaw_memory.journal.postgres_schema import Unsuitable, key
from openclaw_memory.journal.postgres_server import IN_USE, QUICK, SLOW, Server, Session
from openclaw_memory.journal.protocol import (
    ID_CHARS,
    MOST_SOUGHT,
    Replaced,
    read_all,
    tombstone,
    with_dependants,
)
from openclaw_memory.journal.seen import Seen

_PARTING_SECONDS = 1.0

# A scope's row is its write lock, so its numbers commit in order and a cursor can skip none.
_LOCK_SCOPE = """
INSERT INTO openclaw_scopes AS s (scope, agent, name) VALUES (%s, %s, %s)
ON CONFLICT (scope) DO UPDATE SET head = s.head RETURNING head
"""
_KNOWN = """
SELECT id, body FROM openclaw_events WHERE scope = %(scope)s AND id = ANY(%(ids)b::text[])
UNION ALL
SELECT id, NULL FROM openclaw_erased WHERE scope = %(scope)s AND id = ANY(%(barring)b::text[])
"""
_INSERT = """
WITH events AS (
    INSERT INTO openclaw_events (scope, seq, id, sender, body)
    SELECT %(scope)s, * FROM unnest(
        %(seqs)b::bigint[], %(ids)b::text[], %(senders)b::bytea[], %(bodies)b::text[]
    ) RETURNING sender
), senders AS (
    INSERT INTO openclaw_senders SELECT DISTINCT sender, %(scope)s FROM events
    WHERE sender IS NOT NULL ON CONFLICT DO NOTHING
), erased AS (
    INSERT INTO openclaw_erased SELECT %(scope)s, unnest(%(erased)b::text[]) ON CONFLICT DO NOTHING
)
UPDATE openclaw_scopes
SET head = %(head)s, erased = greatest(erased, %(tombstone)s), writer = pg_current_xact_id()
WHERE scope = %(scope)s
"""
# A point names the transactions that it has not seen: those past the newest writer that it saw,
# and those that were running. The snapshot's own horizon would not do, since a crash lets the
# server use again the numbers of transactions that left nothing on its disk.
_DELETED = "coalesce((SELECT '+' || mark FROM openclaw_deleted WHERE agent = %(agent)s), '')"
_CHANGES = f"""
SELECT {_DELETED}, pg_current_snapshot()::text, array_agg(name), max(writer::text::bigint) FROM (
    SELECT name, writer FROM openclaw_scopes
    WHERE agent = %(agent)s AND writer > %(newest)s::xid8
        AND writer < pg_snapshot_xmax(pg_current_snapshot())
    UNION ALL
    SELECT name, writer FROM openclaw_scopes
    WHERE agent = %(agent)s AND writer = ANY(%(running)s::xid8[])
) AS changed
"""
_EVERYTHING = f"""
SELECT {_DELETED}, pg_current_snapshot()::text, array_agg(name),
    max(writer::text::bigint) FILTER (WHERE writer < pg_snapshot_xmax(pg_current_snapshot()))
FROM openclaw_scopes WHERE agent = %(agent)s
"""
_READ = "SELECT body FROM openclaw_events WHERE scope = %s AND seq > %s ORDER BY seq LIMIT %s"
_NAMING = "SELECT seq, body FROM openclaw_events WHERE scope = %s AND body LIKE ANY(%b::text[])"
_LAST_AND_SEALED = """
SELECT seq, id FROM (
    (SELECT seq, id FROM openclaw_events WHERE scope = %(scope)s ORDER BY seq DESC LIMIT 1)
    UNION SELECT seq, id FROM openclaw_events WHERE scope = %(scope)s AND seq = %(seq)s
) AS marks ORDER BY seq
"""
_SCOPES_OF = (
    "SELECT name FROM openclaw_senders JOIN openclaw_scopes USING (scope) WHERE sender = %s"
)
_HOLDING = """
SELECT name FROM openclaw_scopes s WHERE agent = %s AND EXISTS (
    SELECT FROM openclaw_events e WHERE e.scope = s.scope AND id = ANY(%b::text[])
)
"""
_DELETE = "DELETE FROM openclaw_events WHERE scope = %s AND seq = ANY(%b::bigint[]) RETURNING seq"
_DROP_SENDERS = """
DELETE FROM openclaw_senders s WHERE scope = %s AND sender = ANY(%b::bytea[]) AND NOT EXISTS (
    SELECT FROM openclaw_events e WHERE e.scope = s.scope AND e.sender = s.sender
)
"""


class PostgresJournal:
    shared = True

    def __init__(self, url: str, agent: str, superseded: Path | None = None) -> None:
        """`superseded` is where the agent's journal would be kept without the database."""
        self._url, self._agent, self._agent_key = url, agent, key(agent)
        self._superseded = superseded
        self._connected: Server | None = None
        self._connecting = Lock()
        self._closed = False
        self._registered_in = ""

    def append(self, scope: str, events: Sequence[Event]) -> list[Event]:
        if not events:
            return []
        with self._writing(scope) as (db, head):
            seen = self._seen(db, scope, events)
            seen.head = head
            if new := seen.take_new(events):
                self._insert(db, scope, new)
        return new

    def restore(self, scope: str, events: Sequence[Event]) -> None:
        with self._writing(scope) as (db, _):
            self._insert(db, scope, events)

    def read(self, scope: str, after: int = 0, limit: int = 1000) -> list[Event]:
        with self._session() as db:
            return self._read(db, scope, after, limit)

    def head(self, scope: str) -> int:
        return self._marks(scope)[0]

    def erased_at(self, scope: str) -> int:
        return self._marks(scope)[1]

    def changes(self, since: str | None) -> tuple[set[str], str]:
        with self._session() as db:
            origin, *unseen = (since or f"{db.origin}/0/").split("/")
            if origin.partition("+")[0] == db.origin:
                newest, running = unseen
                values = {"agent": self._agent_key, "newest": newest, "running": f"{{{running}}}"}
                query, wait = (_CHANGES, QUICK) if since else (_EVERYTHING, SLOW)
                [(deleted, snapshot, scopes, writer)] = db.run(query, values, wait)
                _, horizon, running = snapshot.split(":")
                # Deleting the agent begins another history too.
                if int(horizon) > int(newest) and (not since or origin == db.origin + deleted):
                    point = f"{db.origin}{deleted}/{max(int(newest), writer or 0)}/{running}"
                    return set(scopes or ()), point
        self._registered_in = ""
        raise Replaced("the journal in PostgreSQL is not the one that these views were drawn from")

    def reseal(self, scope: str, seal: str) -> str | None:
        """The name of the database's history, and the number and id of the scope's last event."""
        seq = seal.partition("/")[0]
        values = {"scope": self._key(scope), "seq": int(seq) if seq.isdecimal() else 0}
        with self._session() as db:
            rows = db.run(_LAST_AND_SEALED, values)
            seals = ["", *(f"{seq}/{id}/{db.origin}" for seq, id in rows)]
        return seals[-1] if seal in seals else None

    def past_erasures(self, scope: str, seal: str) -> str:
        return seal  # It breaks only with its own event.

    def scopes_besides(self, known: Collection[str]) -> set[str]:
        return self.changes(None)[0].difference(known)

    def scopes_of(self, sender: str) -> set[str]:
        return {name for (name,) in self._run(_SCOPES_OF, self._key(sender))}

    def scopes_holding(self, ids: Collection[str]) -> set[str]:
        storable = [id for id in ids if id.isalnum()]
        with self._session() as db:
            return {name for (name,) in db.run(_HOLDING, (self._agent_key, storable), SLOW)}

    def erase(
        self, scope: str, ids: Collection[str], at: datetime, *, dry_run: bool = False
    ) -> list[Event]:
        # The long search runs without the lock, which is then needed only for what came meanwhile.
        doomed, cursor = set(ids), self.head(scope)
        earlier = (event for event in self._near(scope, doomed) if event.seq <= cursor)
        removed = list(with_dependants(earlier, doomed))
        if dry_run or not doomed:
            return removed
        with self._writing(scope) as (db, head):
            removed += with_dependants(self._read(db, scope, cursor, head), doomed)
            rows = db.run(_DELETE, (self._key(scope), [event.seq for event in removed]), SLOW)
            deleted = {seq for (seq,) in rows}
            removed = [event for event in removed if event.seq in deleted]
            if removed or not self._are_erased(db, scope, doomed):
                stone = tombstone(scope, doomed, removed, at)
                stone.seq = head + 1
                self._insert(db, scope, [stone])
                senders = list({self._sender(event) for event in removed})
                db.run(_DROP_SENDERS, (self._key(scope), senders), SLOW)
        return removed

    def lease(self, name: str, parts: Collection[int] = ()) -> AbstractContextManager[bool]:
        return self._server().holding(f"lease {self._key(name).hex()}", parts)

    def sync(self, scopes: Iterable[str] = ()) -> None:
        """Every append is a durable commit already."""

    def problems(self) -> list[str]:
        problems = []
        if self._superseded and any(self._superseded.glob("*/*.jsonl")):
            problems.append(
                f"{self._superseded} holds a journal that is not in use, and that forgetting does "
                "not reach; migrate it, or delete it if you have"
            )
        try:
            self._run("SELECT")
        except Unavailable as error:
            problems.append(str(error))
        return problems

    def check_format(self) -> None:
        """A database that is away passes, since each connection checks it again."""
        try:
            self._run("SELECT")
        except Unsuitable:
            raise
        except Unavailable:
            return

    def agents(self) -> set[str]:
        """Every agent that has written to this database."""
        return {name for (name,) in self._run("SELECT name FROM openclaw_agents")}

    def close(self) -> None:
        with self._connecting:
            server, self._connected, self._closed = self._connected, None, True
        if server:
            server.close()

    def _server(self) -> Server:
        with self._connecting:
            if self._closed:
                raise Unavailable("this journal is closed")
            self._connected = self._connected or Server.shared(self._url)
            return self._connected

    def _session(self) -> AbstractContextManager[Session]:
        return self._server().session()

    def _run(self, query: str, *values: object) -> list[tuple[Any, ...]]:
        with self._session() as db:
            return db.run(query, values)

    @contextmanager
    def _writing(self, scope: str) -> Iterator[tuple[Session, int]]:
        """A transaction that holds the scope, and the number of the scope's last event."""
        with self._session() as db:
            if self._registered_in != db.origin:
                query = "INSERT INTO openclaw_agents VALUES (%s, %s) ON CONFLICT DO NOTHING"
                db.run(query, (self._agent_key, self._agent))
                self._registered_in = db.origin
            with db.transaction():
                [(head,)] = db.run(_LOCK_SCOPE, (self._key(scope), self._agent_key, scope), SLOW)
                yield db, head

    def _near(self, scope: str, ids: Collection[str]) -> Iterable[Event]:
        """In order, at least the events that go with these. The server looks for a few ids."""
        found: dict[int, Event] = {}
        going, sought = set(ids), set[str]()
        while new := going - sought:
            if len(sought := going) > MOST_SOUGHT:
                return read_all(self, scope)
            patterns = [f"%{id[:ID_CHARS]}%" for id in new if id.isalnum()]
            with self._session() as db:
                rows = db.run(_NAMING, (self._key(scope), patterns), SLOW)
            found = dict(sorted((found | {seq: _decode(body) for seq, body in rows}).items()))
            going = going.union(event.id for event in with_dependants(found.values(), set(ids)))
        return found.values()

    def _marks(self, scope: str) -> tuple[int, int]:
        query = "SELECT head, erased FROM openclaw_scopes WHERE scope = %s"
        head, erased = next(iter(self._run(query, self._key(scope))), (0, 0))
        return head, erased

    def _read(self, db: Session, scope: str, after: int, limit: int) -> list[Event]:
        return [_decode(body) for (body,) in db.run(_READ, (self._key(scope), after, limit), SLOW)]

    def _seen(self, db: Session, scope: str, events: Sequence[Event]) -> Seen:
        """As much of the scope's past as decides whether these events are new."""
        values = {
            "scope": self._key(scope),
            "ids": [event.id for event in events],
            "barring": list({id for event in events for id in (event.id, *event.cites)}),
        }
        rows, seen = db.run(_KNOWN, values, SLOW), Seen()
        seen.erased.update(id for id, body in rows if body is None)
        for event in sorted((_decode(body) for _, body in rows if body), key=lambda e: e.seq):
            seen.add(event)
        return seen

    def _are_erased(self, db: Session, scope: str, ids: set[str]) -> bool:
        query = "SELECT count(*) FROM openclaw_erased WHERE scope = %s AND id = ANY(%b::text[])"
        return db.run(query, (self._key(scope), list(ids)), SLOW) == [(len(ids),)]

    def _insert(self, db: Session, scope: str, events: Sequence[Event]) -> None:
        stones = [event for event in events if isinstance(event, Erased)]
        values = {
            "scope": self._key(scope),
            "seqs": [event.seq for event in events],
            "ids": [event.id for event in events],
            "senders": [self._sender(event) for event in events],
            "bodies": [encode_event(event).decode() for event in events],
            "erased": [id for stone in stones for id in stone.ids],
            "head": events[-1].seq,
            "tombstone": stones[-1].seq if stones else 0,
        }
        db.run(_INSERT, values, SLOW)

    def _key(self, name: str) -> bytes:
        return key(self._agent, name)

    def _sender(self, event: Event) -> bytes | None:
        sender = getattr(event, "sender", None)
        return self._key(sender) if sender else None


class _Pinned(PostgresJournal):
    """A journal whose every call runs in one transaction."""

    def __init__(self, db: Session, agent: str) -> None:
        super().__init__("", agent)
        self._db = db

    @contextmanager
    def _session(self) -> Iterator[Session]:
        yield self._db


@contextmanager
def exclusively(url: str) -> Iterator[Callable[[str], PostgresJournal]]:
    """Each agent's journal, in a database that nobody else is using, or can use meanwhile.

    What is written inside is stored as a whole at the end, or not at all.
    """
    server = Server(url)
    try:
        with server.session() as db:
            # The server takes a moment to let go of a replica that has just stopped.
            until = time.monotonic() + _PARTING_SECONDS
            while not db.try_lock(IN_USE):
                if time.monotonic() > until:
                    raise Unavailable("the database is in use; stop every replica first")
                time.sleep(0.05)
            db.run("SET idle_in_transaction_session_timeout = 0")
            with db.transaction():
                yield partial(_Pinned, db)
    finally:
        server.close()


def _decode(body: str) -> Event:
    with suppress(MsgspecError):
        return decode_event(body)
    raise Unavailable("a row of openclaw_events is not an event; was it changed by hand?")
