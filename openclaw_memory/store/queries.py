"""The questions that others may ask of the ledger."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from datetime import datetime

from msgspec import json
from msgspec.structs import replace

from openclaw_memory.core.audience import Audience, Source, readers_of
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.records.chat import AGENT_SCOPE, ROOM
from openclaw_memory.core.records.events import (
    MEMBERS_READ,
    MOVED,
    Activity,
    Event,
    Message,
    Summary,
)
from openclaw_memory.core.records.facts import Mark
from openclaw_memory.store import ledger
from openclaw_memory.store.database import generation
from openclaw_memory.store.ledger import BY_SESSION, BY_TIME, IN_LIST, TURNS, as_list
from openclaw_memory.store.timeline import Timeline

_QUARTER_HOUR = 900
"""Every time zone's days begin at one."""
_NEWEST_FIRST = "ORDER BY at DESC, seq DESC, id DESC"
_SIFTED_AT_ONCE = 500
_MOVE = f"activity:{MOVED}"
_UNREAD = f"FROM events WHERE {TURNS} AND session = ? AND seq > ?"
_FIELD = ledger.field
_SPENT = f"""
SELECT id FROM {BY_SESSION}
WHERE scope = ?1 AND type BETWEEN 'activity:' AND 'activity;' AND at < ?2 AND (
    type IN ('activity:signal', 'activity:notice')
    OR type = 'activity:mail' AND id IN (SELECT cited FROM citations)
    OR type = 'activity:checkpoint' AND {_FIELD("text")} ISNULL
    OR (type LIKE 'activity:cursor:%' OR type = 'activity:run' AND session LIKE 'upkeep:%')
        AND session != 'upkeep:self_test'
        AND seq < (
            SELECT max(seq) FROM events AS later INDEXED BY events_by_session
            WHERE (later.scope, later.type, later.session) = (?1, events.type, events.session)
        )
)
UNION ALL
SELECT id FROM {BY_SESSION} WHERE scope = ?1 AND type = 'note' AND at < ?2
    AND ({_FIELD("page")} LIKE 'reports/%' OR {_FIELD("page")} LIKE 'checkpoints/%')
UNION ALL
SELECT id FROM {BY_SESSION} WHERE scope = ?1 AND type = 'mark' AND at < ?2 AND NOT EXISTS (
    SELECT 1 FROM json_each(CAST(events.body AS TEXT), '$.targets')
    JOIN events AS target ON target.id = value
)"""


class Queries(Timeline):
    """Each blocks. A turn is a message by a person or the bot; a float is a POSIX time."""

    def snapshot(self) -> AbstractContextManager[object]:
        """Have this thread's queries all see one moment. Nothing may be committed inside."""
        return self._database.read()

    # Scopes, and who reads them

    def scopes(self, prefix: str = "") -> list[str]:
        query = "SELECT scope FROM scopes WHERE scope >= ?1 AND scope < ?1 || char(1114111)"
        return [scope for (scope,) in self._rows(query, prefix)]

    def cursor(self, scope: str) -> int:
        with self._database.read() as db:
            return ledger.cursor(db, scope)

    def cursors(self) -> dict[str, int]:
        return dict(self._rows("SELECT scope, cursor FROM scopes"))

    def silent_scopes(self) -> list[str]:
        """Those with no turn, which may still hold facts."""
        return [scope for (scope,) in self._rows("SELECT scope FROM scopes WHERE NOT messages")]

    def longest_scopes(self, count: int, least: int) -> list[str]:
        query = "SELECT scope FROM scopes WHERE messages >= ? ORDER BY messages DESC LIMIT ?"
        return [scope for (scope,) in self._rows(query, least, count)]

    def count_messages(self) -> int:
        return int(self._rows("SELECT total(messages) FROM scopes")[0][0])

    def count_events(self, scope: str) -> int:
        return int(self._rows("SELECT count(*) FROM events WHERE scope = ?", scope)[0][0])

    def with_earlier_rooms(self, audience: Audience) -> Audience:
        """The audience, with the scopes that its rooms had before their ids changed."""
        if audience.joined_rooms:
            joined = self.rooms_and_earlier(audience.joined_rooms)
            return replace(audience, joined_rooms=frozenset(joined))
        if not audience.is_room:
            return audience
        return replace(audience, scopes=self.room_and_earlier(audience.home))

    def room_and_earlier(self, scope: str) -> tuple[str, ...]:
        return tuple(self.rooms_and_earlier([scope]))

    def rooms_and_earlier(self, scopes: Iterable[str]) -> Collection[str]:
        found = later = dict.fromkeys(scopes)
        while later:  # A room may have moved more than once.
            where = f"scope {IN_LIST} AND type = ?"
            moves = self._select(Activity, where, as_list(later), _MOVE, table=BY_SESSION)
            later = dict.fromkeys(move.text for move in moves if move.text not in found)
            found = found | later
        return found

    def sources(self, audience: Audience) -> list[Source]:
        """What an audience may read, among the scopes that exist."""
        rooms = self.scopes(ROOM) if audience.shared_rooms else []
        if audience.joined_rooms and not rooms:
            # The liveliest first, because facts are read from only so many.
            last = f"SELECT max(at) FROM {BY_TIME} WHERE scope = scopes.scope AND type = 'turn'"
            query = f"SELECT scope FROM scopes WHERE scope {IN_LIST} ORDER BY ({last}) DESC"
            rooms = [scope for (scope,) in self._rows(query, as_list(audience.joined_rooms))]
        return audience.sources(self.spoken_in(audience.own_words), rooms)

    def readable(self, audience: Audience) -> list[str]:
        """The scopes of those sources, with the ones that the audience's room had before."""
        return [source.scope for source in self.sources(self.with_earlier_rooms(audience))]

    def readers_of(self, scope: str, settings: Settings) -> set[str]:
        """The scopes whose chats may read all of this one."""
        with self.snapshot():
            return readers_of(scope, settings, self.scopes, self.moved_rooms, self.members_on())

    def moved_rooms(self) -> dict[str, tuple[str, ...]]:
        """Each room whose id has changed, with every scope that it has had."""
        where = "scope IN (SELECT scope FROM scopes WHERE scope BETWEEN ?1 AND ?1 || char(1114111))"
        moves = self._select(Activity, f"{where} AND type = ?2", ROOM, _MOVE)
        return {move.scope: self.room_and_earlier(move.scope) for move in moves}

    def members_on(self) -> list[str]:
        """The platforms on which direct chats have come with `member_of`."""
        where, kind = "scope = ? AND type = ?", f"activity:{MEMBERS_READ}"
        return [it.text for it in self._select(Activity, where, AGENT_SCOPE, kind)]

    def spoken_in(self, people: Collection[str]) -> list[str]:
        query = f"SELECT DISTINCT scope FROM speakers WHERE sender {IN_LIST}"
        return [scope for (scope,) in self._rows(query, as_list(people))] if people else []

    def members(self, scope: str) -> list[tuple[str, str | None]]:
        """Each address with each display name that it has had there."""
        query = f"SELECT DISTINCT {_FIELD('sender')}, {_FIELD('name')} FROM events WHERE {TURNS}"
        return [(address, name) for address, name in self._rows(query, scope) if address]

    def room_names(
        self, scopes: Collection[str], known_to: Collection[str] = ("",)
    ) -> dict[str, str]:
        """The latest name of each that has one, or the latest under which these people wrote."""
        query = f"SELECT scope, name FROM names WHERE kind = 'room' AND who {IN_LIST} "
        query += f"AND scope {IN_LIST} ORDER BY at"
        return dict(self._rows(query, as_list(known_to), as_list(scopes))) if scopes else {}

    def display_names(self, address: str) -> dict[str, str]:
        """Someone's latest, by scope."""
        query = "SELECT scope, name FROM names WHERE kind = 'name' AND who = ?"
        return dict(self._rows(query, address))

    # Events by their names

    def by_id(self, ids: Iterable[str]) -> dict[str, Event]:
        return {event.id: event for event in self._events(f"id {IN_LIST}", as_list(ids))}

    def by_prefix(self, prefix: str) -> list[Event]:
        """The events, in any scope, whose id starts like this."""
        return self._events("id >= ?1 AND id < ?1 || 'g' LIMIT 100", prefix)

    def by_message_id(self, scope: str, message_id: str) -> list[Message]:
        return self._select(Message, f"{TURNS} AND {_FIELD('message_id')} = ?", scope, message_id)

    def citing(self, ids: Iterable[str]) -> list[Event]:
        """What was derived from these. A reply is not."""
        where = f"id IN (SELECT id FROM citations WHERE cited {IN_LIST})"
        return self._events(where, as_list(ids))

    def of_session(self, scope: str, session: str) -> list[Event]:
        return self._events("scope = ? AND session = ?", scope, session)

    def has_texts_since(self, scope: str, since: datetime) -> bool:
        later = "WHERE scope = ?1 AND at >= ?2 AND"
        query = (
            f"SELECT 1 FROM {BY_TIME} {later} type = 'turn' UNION ALL "
            f"SELECT 1 FROM events INDEXED BY unsearched {later} {ledger.UNSEARCHED} UNION ALL "
            f"SELECT 1 FROM {BY_SESSION} {later} type = 'summary' LIMIT 1"
        )
        return bool(self._rows(query, scope, since.timestamp()))

    def texts(self, scope: str, seqs: Iterable[int], start: float, end: float) -> list[Event]:
        """By time, these events and the texts of this period that the search index lacks."""
        found = self._events(f"scope = ? AND seq {IN_LIST}", scope, as_list(seqs))
        where = f"scope = ? AND at >= ? AND at < ? AND {ledger.UNSEARCHED}"
        found += self._events(where, scope, start, end, table="events INDEXED BY unsearched")
        return sorted(found, key=lambda event: (event.at, event.seq))

    def quoting_or_edited(self, scope: str) -> list[Message]:
        """People's messages that may hold others' words, or have held them."""
        where = f"scope = ? AND {ledger.QUOTING}"
        return self._select(Message, where, scope, table="events INDEXED BY quoting")

    def sift(
        self,
        types: Collection[str],
        scopes: Collection[str] | None,
        words: Collection[str],
        having: Mapping[str, Collection[str]],
        before: tuple[float, int, str] | None,
    ) -> Iterator[Event]:
        """Newest first, the events that may hold all these folded words, for the caller to check.

        `having` gives the values that a field may have, and `before` is a time, number and id.
        """
        where, values = [f"type {IN_LIST}"], list[object]([as_list(types)])
        if scopes is not None:
            where.append(f"scope {IN_LIST}")
            values.append(as_list(scopes))
        if before:
            where.append("(at, seq, id) < (?, ?, ?)")
            values += before
        for name, allowed in having.items():  # Sought as bytes, which is far quicker than parsing.
            where.append(f"({' OR '.join(['instr(body, ?)'] * len(allowed))})")
            values += (json.encode({name: value})[1:-1] for value in allowed)
        if likes := [f"%{word}%" for word in words if word.isalnum()]:
            is_plain = " AND ".join(["CAST(body AS TEXT) LIKE ?"] * len(likes))
            # LIKE folds only ASCII.
            where.append(f"({is_plain} OR length(CAST(body AS TEXT)) < length(body))")
            values += likes
        found = f"SELECT rowid FROM events WHERE {' AND '.join(where)} {_NEWEST_FIRST}"
        [(listed,)] = self._rows(f"SELECT json_group_array(rowid) FROM ({found})", *values)
        rows = json.decode(listed)
        for start in range(0, len(rows), _SIFTED_AT_ONCE):
            some = as_list(rows[start : start + _SIFTED_AT_ONCE])
            yield from self._events(f"rowid {IN_LIST} {_NEWEST_FIRST}", some)

    # Turns

    def turns_at(self, scope: str, seqs: Iterable[int]) -> list[Message]:
        where = f"scope = ? AND seq {IN_LIST} ORDER BY seq"
        return self._select(Message, where, scope, as_list(seqs))

    def last_turns(self, scope: str, session: str, limit: int, after: int = 0) -> list[Message]:
        """A session's newest turns by time, oldest first, among those journalled past `after`."""
        table = "events INDEXED BY events_by_seq" if after else BY_SESSION
        where = f"{TURNS} AND session = ? AND seq > ? ORDER BY at DESC, seq DESC LIMIT ?"
        return self._select(Message, where, scope, session, after, limit, table=table)[::-1]

    def turns_beside(self, turn: Message, count: int) -> list[Message]:
        """The session's next turns, or with a negative count those before it. Oldest first."""
        side, order = ("<", "DESC") if count < 0 else (">", "ASC")
        where = f"scope = ? AND type = 'turn' AND session = ? AND (at, seq) {side} (?, ?) "
        where += f"ORDER BY at {order}, seq {order} LIMIT ?"
        values = turn.scope, turn.session, turn.at.timestamp(), turn.seq, abs(count)
        return self._select(Message, where, *values)[:: -1 if count < 0 else 1]

    def newest_turns(self, scope: str, limit: int) -> list[Message]:
        """Newest first by when they were said, since an import journals old messages late."""
        rows = f"SELECT rowid FROM events WHERE {TURNS} ORDER BY at DESC, seq DESC LIMIT ?"
        turns = self._select(Message, f"rowid IN ({rows})", scope, limit)
        return sorted(turns, key=lambda turn: (turn.at, turn.seq), reverse=True)

    def turns_between(
        self, scope: str, start: datetime, end: datetime, limit: int, max_bytes: int
    ) -> list[Message]:
        """The newest of a period that are no longer than this, oldest first."""
        rows = (
            f"SELECT rowid FROM {BY_SESSION} WHERE {TURNS} AND at BETWEEN ? AND ? "
            "AND length(body) < ? ORDER BY at DESC LIMIT ?"
        )
        values = scope, start.timestamp(), end.timestamp(), max_bytes, limit
        turns = self._select(Message, f"rowid IN ({rows})", *values)
        return sorted(turns, key=lambda turn: (turn.at, turn.seq))

    def session_turns(
        self, scope: str, session: str, start: float, end: float, through: int
    ) -> list[Message]:
        """Those of a period, among the events up to the number `through`."""
        where = f"{TURNS} AND session = ? AND at BETWEEN ? AND ? AND +seq <= ?"
        return self._select(Message, where, scope, session, start, end, through)

    def count_turns_after(self, scope: str, session: str, seq: int) -> int:
        return int(self._rows(f"SELECT count(*) {_UNREAD}", scope, session, seq)[0][0])

    def turns_after(
        self, scope: str, session: str, seq: int, limit: int, max_bytes: int
    ) -> list[Message]:
        """The next in journal order: `limit` of them, or fewer if they are huge."""
        query, seqs = f"SELECT seq, length(body) {_UNREAD} ORDER BY seq LIMIT ?", []
        for number, size in self._rows(query, scope, session, seq, limit):
            seqs.append(number)
            if (max_bytes := max_bytes - size) < 0:
                break
        return self.turns_at(scope, seqs)

    def sessions(self, scope: str) -> dict[str, int]:
        """Each with the number of its last turn."""
        query = f"SELECT session, max(seq) FROM {BY_SESSION} WHERE {TURNS} GROUP BY session"
        return dict(self._rows(query, scope))

    def active_sessions(
        self, since: tuple[str, int], most: int
    ) -> tuple[list[tuple[str, str]], tuple[str, int]]:
        """The scopes and sessions with turns past a point, and the point to ask from next.

        From ("", 0), or after a rebuild, those among the last `most` events.
        """
        query = (
            "SELECT DISTINCT scope, session FROM events NOT INDEXED WHERE rowid > ? AND type = ?"
        )
        with self._database.read() as db:
            [(newest,)] = self._rows("SELECT coalesce(max(rowid), 0) FROM events")
            build, after = since
            if build != generation(db) or after > newest:
                after = max(newest - most, 0)
            return self._rows(query, after, "turn"), (generation(db), newest)

    def first_turn_at(self) -> float | None:
        rows = self._rows("SELECT at FROM events WHERE type = 'turn' ORDER BY rowid LIMIT 1")
        return float(rows[0][0]) if rows else None

    def turns_by_quarter_hour(self, start: float, end: float) -> dict[int, int]:
        """How many all scopes have, by the time at which the quarter begins."""
        query = (
            "SELECT CAST(at / ?1 AS INTEGER) * ?1, count(*) FROM events "
            "WHERE type = 'turn' AND at BETWEEN ?2 AND ?3 GROUP BY 1"
        )
        return dict(self._rows(query, _QUARTER_HOUR, start, end))

    def times_of_turns(
        self, scope: str, before: float, after_seq: int, since: float
    ) -> list[float]:
        """One for each quarter hour with a turn that is past `after_seq`, or from `since` on."""
        query = (
            f"SELECT min(at) FROM {BY_SESSION} WHERE {TURNS} AND at < ? "
            f"AND (seq > ? OR at >= ?) GROUP BY CAST(at / {_QUARTER_HOUR} AS INT)"
        )
        return [at for (at,) in self._rows(query, scope, before, after_seq, since)]

    # What upkeep has written

    def activities(self, scope: str, kind: str, since: datetime) -> list[Activity]:
        where = "scope = ? AND type = ? AND at >= ?"
        found = self._select(Activity, where, scope, f"activity:{kind}", since.timestamp())
        return sorted(found, key=lambda event: event.seq)

    def last_activity(self, scope: str, kind: str, session: str) -> Activity | None:
        last = f"SELECT max(seq) FROM {BY_SESSION} WHERE scope = ?1 AND type = ?2 AND session = ?3"
        where = f"scope = ?1 AND seq = ({last})"
        return next(iter(self._select(Activity, where, scope, f"activity:{kind}", session)), None)

    def finished_runs(self, scope: str, session: str, limit: int) -> list[Activity]:
        """Newest first."""
        where = (
            f"scope = ? AND type = 'activity:run' AND session = ? AND {_FIELD('data.status')} "
            "NOTNULL ORDER BY seq DESC LIMIT ?"
        )
        return self._select(Activity, where, scope, session, limit)

    def marks(self, scope: str, since: datetime) -> list[Mark]:
        where = "scope = ? AND type = 'mark' AND session = '' AND at >= ? ORDER BY at, seq"
        return self._select(Mark, where, scope, since.timestamp())

    def summaries(self, scope: str, session: str, start: float, end: float) -> list[Summary]:
        where = "scope = ? AND type = 'summary' AND session = ? AND at BETWEEN ? AND ?"
        return self._select(Summary, where, scope, session, start, end)

    def spent_ids(self, scope: str, before: float) -> set[str]:
        """Outdated markers and runs, read mail, checkpoints, reports, and marks with no target."""
        return {id for (id,) in self._rows(_SPENT, scope, before)}

    def ids_before(self, scope: str, types: Iterable[str], before: float) -> set[str]:
        """But for upkeep's own records. `types` are as `ledger.type_of` gives them."""
        where = f"scope = ? AND type {IN_LIST} AND at < ? AND session NOT LIKE 'upkeep:%'"
        rows = self._rows(f"SELECT id FROM events WHERE {where}", scope, as_list(types), before)
        return {id for (id,) in rows}
