"""Follows what is being forgotten to the places where the bot could have repeated it."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from sqlite3 import Connection
from typing import NamedTuple

from openclaw_memory.audience import matches, same_person
from openclaw_memory.config.settings import Settings, Share
from openclaw_memory.knowledge.echoes import Echoes
from openclaw_memory.knowledge.notes import is_read_by_all
from openclaw_memory.knowledge.shelf import Shelf
from openclaw_memory.records.chat import AGENT_SCOPE, PERSON, ROOM
from openclaw_memory.records.events import MOVED, Activity, Message, Summary, decode_event
from openclaw_memory.records.facts import CONSENT_SCOPE, Claim, Note
from openclaw_memory.storage import ledger
from openclaw_memory.storage.store import Store

Text = Message | Summary | Activity | Claim | Note

MAIL = "mail"
"""In place of a scope: it was said to another agent, which may have written to this one."""

_CLOCKS_DIFFER = timedelta(minutes=1)
"""A message has its platform's time, and what the bot makes of it has ours."""
_EARLIER_EVENTS = 5000
_REPEATS_SOUGHT = 500
_BY_A_PERSON = ("rules", "command", "hand", "operator")


class Origin(NamedTuple):
    """A text that is being forgotten, and where and when the bot came to know it."""

    text: str
    scope: str
    at: datetime
    seq: int
    people: frozenset[str]
    """Every address of whoever said it."""
    is_fact: bool
    is_a_persons: bool
    """False for the bot's own reply. Its stock phrases recur, so repeats are only reported."""

    @classmethod
    def of(cls, event: Message | Claim | Note, settings: Settings) -> "Origin":
        people = same_person(event.sender, settings) if event.sender else frozenset()
        is_a_persons = not isinstance(event, Message) or event.role == "user"
        is_fact = isinstance(event, Claim)
        return cls(event.text, event.scope, event.at, event.seq, people, is_fact, is_a_persons)


_Reach = dict[tuple[str, frozenset[str]], bool]
"""By an origin's scope and people: whether it reaches all of a scope, or only what is theirs."""


class Trace:
    """`going` are the ids, by scope, that are erased anyway. Every method blocks."""

    def __init__(
        self, store: Store, shelf: Shelf, settings: Settings, going: defaultdict[str, set[str]]
    ) -> None:
        self._store, self._shelf, self._settings, self._going = store, shelf, settings, going
        self.sought = Echoes[Origin]()
        self.searched: set[str] = set()
        self.repeats: dict[str, Text] = {}
        """What has the text too, but was not taken from it."""
        self.in_shared: set[Origin] = set()
        """What was copied into shared/, as from when it was."""

    def follow(self, origins: Collection[Origin]) -> None:
        """Add their echoes to `going`."""
        for origin in origins:
            self.sought.add(origin, origin.text, is_fact=origin.is_fact)
        if not (origins and self.sought):
            return
        self._take_in(origins)
        since = min(origin.at for origin in origins) - _CLOCKS_DIFFER
        passed_on: set[Origin] = set()
        with self._store.database.read() as db:
            for scope, reach in self._reach(db, origins).items():
                self.searched.add(scope)
                for echo, echoed in self._echoes_in(db, scope, since, reach):
                    self._going[scope].add(echo.id)
                    passed_on.update(self._passed_on(echo, echoed))
        self.follow(passed_on)

    def _echoes_in(
        self, db: Connection, scope: str, since: datetime, reach: _Reach
    ) -> list[tuple[Text, set[Origin]]]:
        speakers = frozenset[str]().union(*(people for _, people in reach))
        suspects: list[tuple[Text, set[Origin]]] = []
        known_already: set[Origin] = set()
        said_by_others: dict[str, set[Origin]] = {}
        for event in _texts(db, scope, since, self._going.get(scope, ())):
            sender, is_reply = _sender(event), _is_reply(event)
            if not ((is_reply and sender in speakers) or self.sought.touches(event.text)):
                continue
            quoted = {o for o in self.sought.quoted_in(event.text) if _reaches(o, event, reach)}
            if quoted and len(self.repeats) < _REPEATS_SOUGHT and _stands_alone(event):
                self.repeats[event.id] = event
            others = {origin for origin in quoted if sender not in origin.people}
            known_already.update(origin for origin in others if _precedes(event, origin))
            if _is_a_persons(event):
                said_by_others[event.id] = others
                continue
            found = self._given_away(db, event, reach, sender in speakers) if is_reply else quoted
            if found:
                suspects.append((event, found))

        def is_taken_from(origin: Origin, event: Text) -> bool:
            if not origin.is_a_persons or _precedes(event, origin):
                return False
            is_from_others = any(origin in said_by_others.get(id, ()) for id in event.cites)
            return _sender(event) in origin.people or not (
                is_from_others or origin in known_already
            )

        judged = ((e, {o for o in found if is_taken_from(o, e)}) for e, found in suspects)
        return [(event, echoed) for event, echoed in judged if echoed]

    def _given_away(
        self, db: Connection, reply: Text, reach: _Reach, is_to_a_speaker: bool
    ) -> set[Origin]:
        answered = ledger.by_id(db, reply.cites).values()
        question = next((it.text for it in answered if isinstance(it, Message)), "")
        found = self.sought.echoed_in(reply.text, question)
        if is_to_a_speaker:
            told_back = self.sought.told_back_in(reply.text, question)
            found.update(origin for origin in told_back if _sender(reply) in origin.people)
        return {origin for origin in found if _reaches(origin, reply, reach)}

    def _passed_on(self, echo: Text, echoed: set[Origin]) -> set[Origin]:
        """A copy in shared/, the lessons or an inbox has readers of its own."""
        if is_read_by_all(echo):
            readers = AGENT_SCOPE
        elif _is_mail(echo) and self._store.layout.owner_scopes:
            readers = min(self._store.layout.owner_scopes)
        else:
            return set()
        copies = {origin._replace(scope=readers, at=echo.at) for origin in echoed}
        if isinstance(echo, Note) and echo.page.startswith("shared/"):
            self.in_shared |= copies
        return copies

    def _take_in(self, origins: Collection[Origin]) -> None:
        """A replica may not yet serve every scope that these could have reached."""
        store, homes = self._store, {origin.scope for origin in origins} - {MAIL}
        if not store.journal.shared or AGENT_SCOPE in homes or self._shares(homes):
            store.follower.catch_up()
            return
        people = frozenset[str]().union(*(origin.people for origin in origins))
        scopes = {*self._going, *(PERSON + who for who in people)}
        scopes.update(*map(self._shelf.circle, homes), *map(store.journal.scopes_of, people))
        store.follower.catch_up(scopes | {AGENT_SCOPE})

    def _reach(self, db: Connection, origins: Collection[Origin]) -> dict[str, _Reach]:
        """The scopes where the bot could have repeated these."""
        reach: defaultdict[str, _Reach] = defaultdict(dict)
        readers = {home: self._readers(db, home) for home in {origin.scope for origin in origins}}
        for key in {(origin.scope, origin.people) for origin in origins}:
            home, people = key
            # Anyone in a room can have the bot copy its words. A direct chat has only its person.
            reach[AGENT_SCOPE][key] = not home.startswith(PERSON)
            if home == MAIL:
                continue
            for who in people:
                for (scope,) in db.execute("SELECT scope FROM speakers WHERE sender = ?", (who,)):
                    reach[scope][key] = False
            for scope in (*readers[home], *(PERSON + who for who in people)):
                reach[scope][key] = True
        return reach

    def _readers(self, db: Connection, home: str) -> set[str]:
        """The scopes whose chats may read all of this one."""
        if home == AGENT_SCOPE:
            return set(ledger.scopes(db)) - {CONSENT_SCOPE}
        readers = set(self._shelf.circle(home))
        if not home.startswith(ROOM):
            return readers
        where = "scope IN (SELECT scope FROM scopes) AND type = ?"
        moved = {move.scope for move in ledger.select(db, where, f"activity:{MOVED}")}
        readers.update(room for room in moved if home in self._shelf.circle(room))
        opened_to = tuple(whom for share in self._shares(readers) for whom in share.with_)
        for scope in ledger.scopes(db) if opened_to else ():
            if any(matches(s.partition(":")[2], opened_to) for s in self._shelf.circle(scope)):
                readers.add(scope)
        return readers

    def _shares(self, scopes: Collection[str]) -> list[Share]:
        rooms = [scope.removeprefix(ROOM) for scope in scopes if scope.startswith(ROOM)]
        return [s for s in self._settings.share if any(matches(r, s.rooms) for r in rooms)]


def _texts(db: Connection, scope: str, since: datetime, skipped: Collection[str]) -> Iterator[Text]:
    """All that was said from `since` on, and what was said shortly before."""
    query = "SELECT id, body FROM events WHERE scope = ? AND (at >= ? OR seq > ?)"
    recent = ledger.cursor(db, scope) - _EARLIER_EVENTS
    for id, body in db.execute(query, (scope, since.timestamp(), recent)):
        if id not in skipped and isinstance(event := decode_event(body), Text):
            yield event


def _reaches(origin: Origin, event: Text, reach: _Reach) -> bool:
    is_whole, sender = reach.get((origin.scope, origin.people)), _sender(event)
    if is_whole is None or (origin.scope == MAIL and not _is_mail(event)):
        return False
    return is_whole or sender in origin.people or (event.scope == AGENT_SCOPE and sender is None)


def _precedes(event: Text, origin: Origin) -> bool:
    if _is_a_persons(event) and event.scope == origin.scope:
        return (event.at, event.seq) < (origin.at, origin.seq)
    return event.at < origin.at - _CLOCKS_DIFFER


def _is_a_persons(event: Text) -> bool:
    """If so, they said it again, which is theirs to forget."""
    if isinstance(event, Message):
        return event.role == "user"
    return isinstance(event, Claim | Note) and event.by in _BY_A_PERSON


def _stands_alone(event: Text) -> bool:
    """The rest are reported as the message that they came from."""
    return isinstance(event, Message) or (isinstance(event, Claim | Note) and not event.cites)


def _is_reply(event: Text) -> bool:
    return isinstance(event, Message) and event.role == "assistant"


def _is_mail(event: Text) -> bool:
    return isinstance(event, Activity) and event.kind == "mail"


def _sender(event: Text) -> str | None:
    return None if isinstance(event, Summary) else event.sender
