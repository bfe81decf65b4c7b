"""Indexes fact events in memory.db, and keeps the facts that are folded from them."""

from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property, partial
from itertools import filterfalse, islice
from sqlite3 import Connection
from threading import Lock
from typing import cast

from cachetools import LRUCache
from msgspec import structs

from openclaw_memory.core.audience import same_person
from openclaw_memory.core.cache import MB, SizedCache
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.records.chat import PERSON, ROOM
from openclaw_memory.core.records.events import Event, Message
from openclaw_memory.core.records.facts import OPEN_KINDS, Claim, Fact, FactEvent, Filed, Mark, Note
from openclaw_memory.facts import saved_folds
from openclaw_memory.facts.fold import HINTS_SHOWN, FactFold, Hint, Person
from openclaw_memory.facts.new_facts import new_fact
from openclaw_memory.facts.saved_folds import Folding, LinkedScopes, Place, SavedFolds
from openclaw_memory.store import ledger
from openclaw_memory.store.database import Database, generation, insert_rows
from openclaw_memory.store.erasures import facts_of, without_hints
from openclaw_memory.store.queries import Queries
from openclaw_memory.store.redraw_queue import stale_index
from openclaw_memory.store.views import Change

# Each number is a cursor of the scope: when its knowledge last changed, last lost an event, had
# its last tombstone, and had its Markdown drawn. `active` was counted at that drawing.
SCHEMA = f"""
CREATE TABLE knowledge (
    scope TEXT PRIMARY KEY, changed INTEGER NOT NULL, revised INTEGER NOT NULL,
    erased INTEGER NOT NULL, drawn INTEGER NOT NULL DEFAULT -1, active INTEGER NOT NULL DEFAULT 0
) WITHOUT ROWID;
{stale_index("knowledge")}
CREATE TABLE fact_events (
    scope TEXT, seq INTEGER, at REAL NOT NULL, PRIMARY KEY (scope, seq)
) WITHOUT ROWID;
{saved_folds.SCHEMA}
"""

_FOLDED = (Claim, Mark, Note, Filed)
_SMALL_FOLDS, _LARGE_FOLDS = 8 * MB, 120 * MB
_BYTES_PER_FOLD, _BYTES_PER_FACT, _BYTES_PER_EVENT = 4000, 1500, 500
_READ_AT_ONCE = 2000

_derived = partial(LRUCache[object, object], 64)

_Versions = list[tuple[str, int, int]]
"""Each scope, with its `changed` and its `revised`."""


@dataclass(frozen=True, eq=False)
class FactSnapshot:
    """The facts at one moment. What is worked out from them can be kept, as they never change."""

    facts: Mapping[str, Fact] = field(default_factory=dict)
    fact_of: Mapping[str, str] = field(default_factory=dict)
    drawn_from: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The fold's own, so it may name facts that came later."""
    hints: dict[str, Hint] = field(default_factory=dict)
    hinted: Sequence[Fact] = ()
    """The newest of them in their own words, in what `with_hints` gives."""
    notes: Sequence[Note] = ()
    archived_notes: Sequence[Note] = ()
    retired_messages: frozenset[str] = frozenset()
    filed_before: date = date.min
    events: int = 0
    cursors: Mapping[str, int] = field(default_factory=dict)
    derived: LRUCache[object, object] = field(default_factory=_derived)

    @classmethod
    def of(cls, fold: FactFold, cursors: Mapping[str, int]) -> "FactSnapshot":
        return cls(
            facts=fold.facts.copy(),
            fact_of=fold.fact_of.copy(),
            drawn_from=fold.drawn_from,
            hints=fold.hints.copy(),
            notes=[note for id, note in fold.notes.items() if id not in fold.archived_notes],
            archived_notes=[note for id, note in fold.notes.items() if id in fold.archived_notes],
            retired_messages=frozenset(fold.retired_messages),
            filed_before=fold.filed_before,
            events=fold.events,
            cursors=cursors,
        )

    @cached_property
    def active(self) -> list[Fact]:
        return [fact for fact in self.facts.values() if fact.status == "active"]

    @cached_property
    def expiries(self) -> list[datetime]:
        return sorted(fact.expires for fact in self.active if fact.expires)

    @cached_property
    def loops_by_message(self) -> dict[str | None, list[Fact]]:
        """The open loops that each message was the last to state, or that it closed."""
        found: dict[str | None, list[Fact]] = {}
        for fact in self.facts.values():
            if fact.kind in OPEN_KINDS:
                found.setdefault(fact.closed_by or (None, *fact.evidence)[-1], []).append(fact)
        return found

    def facts_in(self, message: str) -> list[Fact]:
        if not (ids := self.drawn_from.get(message)):
            return []
        return [fact for fact in map(self.facts.get, ids) if fact and message in fact.evidence]

    def size(self) -> int:
        """Roughly the bytes that this and its fold take."""
        return _BYTES_PER_FOLD + _BYTES_PER_FACT * len(self.facts) + _BYTES_PER_EVENT * self.events

    def fact(self, claim: str) -> Fact | None:
        return self.facts.get(self.fact_of.get(claim, ""))


NO_FACTS = FactSnapshot()


class _Entry:
    def __init__(self) -> None:
        self.lock = Lock()
        self.folding: Folding | None = None
        self.known = NO_FACTS


class FactSnapshots:
    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._queries, self._settings = database, Queries(database), settings
        self._lock, self._saved = Lock(), SavedFolds(settings)
        self._unsaved: set[tuple[str, LinkedScopes]] = set()
        self._entries: SizedCache[tuple[str, LinkedScopes], _Entry] = SizedCache(
            lambda entry: entry.known.size(),
            small=_SMALL_FOLDS,
            large=_LARGE_FOLDS,
            scopes_of=lambda key, _: facts_of(key[1]),
        )
        self._with_hints: SizedCache[tuple[str, LinkedScopes], FactSnapshot] = SizedCache(
            FactSnapshot.size,
            small=_SMALL_FOLDS,
            large=_LARGE_FOLDS,
            scopes_of=lambda key, _: key[1],
        )

    def apply(self, db: Connection, change: Change) -> None:
        added = _grounded(
            self._queries, [event for event in change.added if isinstance(event, _FOLDED)]
        )
        removed = [event for event in change.removed if isinstance(event, _FOLDED)]
        if not (added or removed or change.tombstones):
            return
        scope, now = change.scope, change.cursor
        db.executemany(
            "DELETE FROM fact_events WHERE scope = ? AND seq = ?", [(scope, e.seq) for e in removed]
        )
        insert_rows(
            db, "INSERT INTO fact_events", [(scope, e.seq, e.at.timestamp()) for e in added]
        )
        if revising := without_hints(removed) if change.tombstones else removed:
            self._saved.drop(db, scope, min(event.seq for event in revising))
        erased = max((stone.seq for stone in change.tombstones), default=0)
        db.execute(
            "INSERT INTO knowledge (scope, changed, revised, erased) VALUES (?, ?, ?, ?) "
            "ON CONFLICT DO UPDATE SET changed = excluded.changed, "
            "revised = max(revised, excluded.revised), erased = max(erased, excluded.erased)",
            (scope, now, now * bool(revising), erased),
        )

    def linked(self, scope: str) -> LinkedScopes:
        if scope.startswith(PERSON):
            addresses = same_person(scope.removeprefix(PERSON), self._settings)
            return tuple(PERSON + address for address in sorted(addresses))
        if not scope.startswith(ROOM):
            return (scope,)
        return tuple(sorted(self._queries.room_and_earlier(scope)))

    def of(self, scope: str) -> FactSnapshot:
        return self.known(self.linked(scope))

    def known(self, scopes: Iterable[str]) -> FactSnapshot:
        """The facts of these scopes, at least as new as this thread's view of memory.db."""
        linked = tuple(sorted(scopes))
        with self._database.read() as db:
            if not (rows := _versions(db, linked)):
                return NO_FACTS
            key = (generation(db), linked)
            with self._lock:
                entry = self._entries.get(key) or self._entries.put(key, _Entry())
            if _is_behind(entry.known, rows):
                with entry.lock:
                    if _is_behind(entry.known, rows):
                        self._fold(db, entry, linked, rows)
                with self._lock:
                    self._entries.put(key, entry)
            return entry.known

    def with_hints(self, scopes: Iterable[str]) -> FactSnapshot:
        """The same, with the words of its hints. Any erasure drops it, as few drop a fold."""
        with self._database.read() as db:
            if not (known := self.known(linked := tuple(sorted(scopes)))).hints:
                return known
            last = self._with_hints.get(key := (generation(db), linked)) or NO_FACTS
            if last.cursors is known.cursors:
                return last
            found = replace(known, hinted=_hinted(db, known.hints, last), derived=_derived())
            is_ahead = any(known.cursors[it] > changed for it, changed, _ in _versions(db, linked))
            return found if is_ahead else self._with_hints.put(key, found)

    def events(self, scopes: Iterable[str]) -> list[FactEvent]:
        with self._database.read() as db:
            return list(_events_at(db, _places_after(db, dict.fromkeys(scopes, 0))))

    def preview(
        self, scope: str, claims: Sequence[Claim], gone: Container[str] = ()
    ) -> FactSnapshot:
        """The facts as they would be if these claims were stored, and those ids erased."""
        linked = self.linked(scope)
        fork = self._fork(linked, min(it.at for it in claims)) if claims and not gone else None
        fold = self._begun(fork or FactFold(), linked)
        stored = () if fork else self.events(linked)
        for event in sorted((*stored, *claims), key=lambda event: event.at):
            if event.id not in gone:
                fold.take(event)
        return FactSnapshot.of(fold, {})

    def _fork(self, linked: LinkedScopes, at: datetime) -> FactFold | None:
        """Of the current fold, unless it has taken an event from after this time."""
        with self._database.read() as db:
            self.known(linked)
            entry = self._entries.get((generation(db), linked)) or _Entry()
        with entry.lock:
            if (held := entry.folding) and held.last and held.last[0] <= at.timestamp():
                return held.fold.fork()
        return None

    def save(self, *, is_closing: bool = False) -> None:
        """Save the folds that have gone a long way since they were last saved."""
        for key in self._unsaved.copy():
            (began, linked), entry = key, self._entries.get(key)
            folding = entry and entry.folding
            if folding and not folding.is_worth_saving(is_closing=is_closing):
                continue
            self._unsaved.discard(key)
            with self._database.write() as db, ExitStack() as held:
                # Whoever has the lock is folding, and will ask again.
                if entry and generation(db) == began and entry.lock.acquire(blocking=False):
                    held.callback(entry.lock.release)
                    if entry.folding and _holds(entry.folding, _versions(db, linked)):
                        self._saved.save(db, linked, entry.folding)

    def _begun(self, fold: FactFold, linked: LinkedScopes) -> FactFold:
        person, settings = partial(self._person, linked), self._settings
        fold.begin(person, settings.max_working_items, settings.zone)
        return fold

    def _fold(self, db: Connection, entry: _Entry, linked: LinkedScopes, rows: _Versions) -> None:
        held, entry.folding = entry.folding, None
        for folding in self._foldings(db, linked, held if held and _holds(held, rows) else None):
            places = _places_after(db, {scope: folding.cursors.get(scope, 0) for scope in linked})
            late = [place for place in places if folding.last and place < folding.last]
            if _stand_alone(_events_at(db, late), folding.named):
                break
        fold = self._begun(folding.fold, linked) if folding is not held else folding.fold
        for event in _events_at(db, places):
            fold.take(event)
            if isinstance(event, Mark):
                folding.named.update(event.targets)
            elif isinstance(event, Note) and event.replaces:
                folding.named.add(event.replaces)
        if late:
            fold.notes = {note.id: note for note in sorted(fold.notes.values(), key=_place_of)}
        folding.last = places[-1] if len(places) > len(late) else folding.last
        folding.cursors = {scope: changed for scope, changed, _ in rows}
        entry.folding, entry.known = folding, FactSnapshot.of(fold, folding.cursors)
        if folding.is_worth_saving(is_closing=True):
            self._unsaved.add((generation(db), linked))

    def _foldings(
        self, db: Connection, linked: LinkedScopes, held: Folding | None
    ) -> Iterator[Folding]:
        """What a fold may go on from, the furthest first."""
        yield from filter(None, [held])
        yield from filter(None, [self._saved.load(db, linked)])
        yield Folding(FactFold())

    def _person(self, linked: LinkedScopes, sender: str | None) -> Person:
        if linked[0].startswith(PERSON) or sender is None:
            return None
        return same_person(sender, self._settings)


def _versions(db: Connection, linked: LinkedScopes) -> _Versions:
    query = "SELECT scope, changed, revised FROM knowledge WHERE scope = ?"
    return [row for scope in linked for row in db.execute(query, (scope,))]


def _holds(folding: Folding, rows: _Versions) -> bool:
    """Whether every event that it has taken is still there, but for hints."""
    return all(revised <= folding.cursors.get(scope, 0) for scope, _, revised in rows)


def _hinted(db: Connection, hints: dict[str, Hint], last: FactSnapshot) -> list[Fact]:
    """The newest that are left. Most are in the `last` snapshot, unless an erasure came since."""
    query = "SELECT 1 FROM knowledge WHERE scope = ? AND erased > ?"
    is_sound = not any(db.execute(query, it).fetchone() for it in last.cursors.items())
    kept = last.hinted if is_sound else ()
    at_hand = {it.id: it for it in kept if hints.get(it.id) is last.hints[it.id]}
    found, waiting = list[Fact](), reversed(hints)
    while some := list(islice(waiting, HINTS_SHOWN - len(found))):
        lacking = {hints[id][:2]: id for id in filterfalse(at_hand.__contains__, some)}
        for key, claim in _by_number(db, lacking).items():
            id = lacking[key]
            at_hand[id] = new_fact(structs.replace(cast(Claim, claim), id=id), None)
        found += filter(None, map(at_hand.get, some))
    return found[::-1]


def _is_behind(known: FactSnapshot, rows: _Versions) -> bool:
    return any(changed > known.cursors.get(scope, 0) for scope, changed, _ in rows)


def _stand_alone(events: Iterable[FactEvent], named: set[str]) -> bool:
    """Whether they are notes that bear on nothing else, so that a fold may take them late."""
    return all(isinstance(e, Note) and not e.replaces and e.id not in named for e in events)


def _place_of(note: Note) -> Place:
    return note.at.timestamp(), note.seq, note.scope


def _places_after(db: Connection, cursors: Mapping[str, int]) -> list[Place]:
    query = "SELECT at, seq FROM fact_events WHERE scope = ? AND seq > ?"
    return sorted(
        (at, seq, scope)
        for scope, cursor in cursors.items()
        for at, seq in db.execute(query, (scope, cursor))
    )


def _events_at(db: Connection, places: Sequence[Place]) -> Iterator[FactEvent]:
    """A few at a time, because a long history would not fit in memory all at once."""
    for start in range(0, len(places), _READ_AT_ONCE):
        some = [(scope, seq) for _, seq, scope in places[start : start + _READ_AT_ONCE]]
        yield from map(_by_number(db, some).__getitem__, some)


def _by_number(
    db: Connection, keys: Collection[tuple[str, int]]
) -> dict[tuple[str, int], FactEvent]:
    return {
        (scope, seq): cast(FactEvent, event)
        for scope in {scope for scope, _ in keys}
        for seq, event in ledger.by_seq(db, scope, (n for its, n in keys if its == scope)).items()
    }


def _grounded(queries: Queries, events: Sequence[Event]) -> list[Event]:
    """Without the claims of a version of a message that the journal refused as stale."""
    found = [event for event in events if isinstance(event, Claim) and event.verbatim]
    sources = queries.by_id(id for claim in found for id in claim.cites) if found else {}

    def is_said(claim: Claim) -> bool:
        cited = (sources.get(id) for id in claim.cites)
        return any(isinstance(source, Message) and claim.text in source.text for source in cited)

    unsaid = {claim.id for claim in found if not is_said(claim)}
    return [event for event in events if event.id not in unsaid]
