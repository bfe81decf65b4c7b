"""Works out all that must go with something that is forgotten, and erases it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.records.base import short_id
from openclaw_memory.core.records.events import Activity, Erased, Event, Message, Summary
from openclaw_memory.core.records.facts import Claim, Fact, Mark, Note
from openclaw_memory.core.records.results import Forgotten, Item
from openclaw_memory.facts.snapshots import FactSnapshot, FactSnapshots
from openclaw_memory.forgetting.leftovers import Leftovers
from openclaw_memory.forgetting.tracing import MAIL, Likeness, Origin, Text, Trace
from openclaw_memory.journal import strays
from openclaw_memory.journal.protocol import read_all
from openclaw_memory.store import ledger
from openclaw_memory.store.store import Store

MAX_ITEMS = 1000
_ITEM_CHARS = 120
_LISTED = 20


class Reader(NamedTuple):
    """Whoever gets the report."""

    scopes: Sequence[str]
    may_read: Callable[[Event], bool]


class Erasure:
    """One act of forgetting, in one agent. Say what goes, `trace` it, then `run` it.

    Every method blocks.
    """

    def __init__(self, store: Store, snapshots: FactSnapshots, settings: Settings) -> None:
        self._store, self._snapshots, self._settings = store, snapshots, settings
        self._ids: defaultdict[str, set[str]] = defaultdict(set)
        self._said: dict[str, Message | Claim | Note] = {}
        self._origins: set[Origin] = set()
        self._trace = Trace(store, snapshots, settings, self._ids)
        self._leftovers = Leftovers(store.layout, settings)
        self.remaining: list[str] = []

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            self._ids[event.scope].add(event.id)
            if isinstance(event, Claim | Note) or (
                isinstance(event, Message) and event.role == "user"
            ):
                self._said[event.id] = event

    def add_unseen(self, scope: str, id: str) -> None:
        """Refuse a message that has not arrived yet."""
        self._ids[scope].add(id)

    def add_named(self, event: Event) -> None:
        """Something that was chosen by its id, with whatever it is only another wording of."""
        self.add([event])
        if isinstance(event, Message):
            self._said[event.id] = event
        if isinstance(event, Claim) and (fact := self._snapshots.of(event.scope).fact(event.id)):
            self._add_fact(fact)
        with self._store.database.read() as db:
            if isinstance(event, Claim | Summary):
                self.add(ledger.by_id(db, event.cites).values())
            earlier: Event | None = event
            while isinstance(earlier, Note):
                self.add([earlier])
                earlier = ledger.by_id(db, [id := earlier.replaces or ""]).get(id)

    def add_notes_about(self, scope: str) -> None:
        """Report what was written by hand in a person's Markdown, whatever it says."""
        self.remaining += self._leftovers.about(scope)[:_LISTED]

    def in_strays(self) -> Iterator[Event]:
        """The events in stray copies of the journal's files, which the journal may lack."""
        return chain.from_iterable(map(strays.events, self._strays))

    @cached_property
    def _strays(self) -> list[Path]:
        return self._store.strays()

    def passed_to(self, *, inherits: bool, gets_mail: bool) -> set[Origin]:
        """What another agent could have learnt of this, once it is traced."""
        layout, origins = self._store.layout, set[Origin]()
        if inherits:
            origins.update(o for o in self._origins if o.scope in layout.owner_scopes)
        if gets_mail:
            origins.update(origin._replace(scope=MAIL) for origin in self._origins)
        if layout.workspace == layout.root:
            origins |= self._trace.in_shared
        return {origin._replace(seq=0) for origin in origins}

    def trace(self, from_elsewhere: Collection[Origin] = ()) -> None:
        """Add the echoes of what goes, and of what another agent is forgetting."""
        for event in (*self._said.values(), *self._facts_found(), *self._earlier_versions()):
            self._origins.add(origin := Origin.of(event, self._settings))
            if isinstance(event, Note) and event.page.startswith("shared/"):
                self._trace.in_shared.add(origin)
        self._trace.follow({*self._origins, *from_elsewhere})

    def run(self, now: datetime, *, dry_run: bool, reader: Reader | None) -> Forgotten:
        """Erase, and report as much as `reader` may know (None: the operator)."""
        before = [self._snapshots.of(scope) for scope in self._ids]
        self._purge_strays(now, dry_run, reader)
        removed: list[Event] = []
        # Echoes go first. After a crash halfway, the source is still there to be forgotten again.
        homes = {origin.scope for origin in self._origins}
        for scope in sorted(self._ids, key=homes.__contains__):
            removed += self._store.erase(scope, self._ids[scope], now, dry_run=dry_run)
        if not dry_run:
            self._store.flush()
        gone = {event.id: event for event in removed}
        may_read = reader.may_read if reader else lambda _: True
        alike = self._trace.alike.values()
        self.remaining += self._left(
            [it for it in alike if it.event.id not in gone and may_read(it.event)]
        )
        if gone or self._trace.sought.words:
            scopes = self._trace.searched.union(event.scope for event in removed)
            scopes = scopes.intersection(reader.scopes) if reader else scopes
            self.remaining += self._leftovers.holding(
                self._trace.sought, removed, scopes, operator=reader is None
            )
        if (drive := self._store.layout.archive_drive) and removed and not drive.is_dir():
            self.remaining.append("the archive folder: it is away, and is cleaned when it is back")
        texts = (e for e in gone.values() if dry_run and isinstance(e, Text) and e.text)
        items = [self._item(event) for event in islice(filter(may_read, texts), MAX_ITEMS)]
        return Forgotten(erased=_count(removed, before), remaining=self.remaining, items=items)

    def _item(self, event: Text) -> Item:
        text = " ".join(event.text.split())
        return Item(
            id=short_id(event.id),
            kind=_kind(event),
            place=self._place(event),
            at=event.at,
            text=text if len(text) <= _ITEM_CHARS else text[: _ITEM_CHARS - 1] + "…",
        )

    def _left(self, alike: list[Likeness]) -> Iterator[str]:
        """The closest first, and without their text: a report may be stored in its turn."""
        alike.sort(key=lambda it: (it.is_quote, it.closeness), reverse=True)
        for is_quote, _, event in alike[:_LISTED]:
            who = f"{event.speaker} said it too" if isinstance(event, Message) else "it has it too"
            why = who if is_quote else "it only resembles it"
            where = f"{self._place(event)}, {event.at.astimezone(self._settings.zone).date()}"
            yield f"{_kind(event)} {short_id(event.id)}: {why}, so it was left alone ({where})"
        if more := len(alike[_LISTED:]):
            yield f"{more} more that resemble it no more closely, and were left alone"

    def _place(self, event: Event) -> str:
        agent = self._store.layout.agent
        return event.scope if agent == "main" else f"{event.scope} of the agent {agent}"

    def _add_fact(self, fact: Fact) -> None:
        """The fact, its other revisions, and the messages in which it was said."""
        known = self._snapshots.of(fact.scope)
        events = self._snapshots.events(self._snapshots.linked(fact.scope))
        revisions = _revisions(known, fact, [e for e in events if isinstance(e, Claim)])
        claims = {id for revision in revisions for id in revision.claims}
        evidence = {id for revision in revisions for id in revision.evidence}
        with self._store.database.read() as db:
            self.add(ledger.by_id(db, claims | evidence).values())
        self.add(e for e in events if isinstance(e, Mark) and claims.issuperset(e.targets))

    def _facts_found(self) -> list[Claim]:
        """Those that were found in the messages that are going."""
        query = "SELECT id FROM citations WHERE cited = ?"
        with self._store.database.read() as db:
            derived = [id for cited in self._said for (id,) in db.execute(query, (cited,))]
            return [e for e in ledger.by_id(db, derived).values() if isinstance(e, Claim)]

    def _earlier_versions(self) -> Iterator[Message | Claim]:
        """What edited messages used to say, which only the journal still has."""
        edited = [e for e in self._said.values() if isinstance(e, Message) and e.edited_at]
        ids = {message.id for message in edited}
        for scope in {message.scope for message in edited}:
            for event in read_all(self._store.journal, scope):
                if (isinstance(event, Message) and event.id in ids) or (
                    isinstance(event, Claim) and not ids.isdisjoint(event.cites)
                ):
                    yield event

    def _purge_strays(self, now: datetime, dry_run: bool, reader: Reader | None) -> None:
        """Before the journal, so that after a crash the same request can be made again."""
        store = self._store
        scopes = {path: {event.scope for event in strays.events(path)} for path in self._strays}
        if scopes and not dry_run:
            ids = set[str]().union(*self._ids.values())
            for scope in set[str]().union(*scopes.values()):
                going = store.erase(scope, self._ids.get(scope, ()), now, dry_run=True)
                ids.update(event.id for event in going)
                # A copy may have arrived after an earlier forget.
                ids.update(
                    *(e.ids for e in read_all(store.journal, scope) if isinstance(e, Erased))
                )
            with store.file_lock():
                for path in scopes:
                    strays.purge(path, ids)
        self.remaining += (
            f"{self._leftovers.shown(path)}: a stray copy of a journal file; what is erased is "
            "taken out of it too, but it may hold more"
            for path, held in scopes.items()
            if reader is None or not held.isdisjoint(reader.scopes)
        )


def _revisions(known: FactSnapshot, fact: Fact, claims: Sequence[Claim]) -> list[Fact]:
    """The fact, and all that are joined to it by an edit or a merge."""
    links = [(claim.id, claim.replaces) for claim in claims if claim.replaces]
    for old in known.facts.values():
        later = known.facts.get(old.superseded_by or "")
        if later and old.reason == "merged":
            links.append((old.id, later.id))
    joined = defaultdict(list)
    for one, other in ((known.fact(a), known.fact(b)) for a, b in links):
        if one and other:
            joined[one.id].append(other)
            joined[other.id].append(one)
    found, waiting = {}, [fact]
    while waiting:
        if (revision := waiting.pop()).id not in found:
            found[revision.id] = revision
            waiting += joined[revision.id]
    return list(found.values())


def _count(removed: Sequence[Event], snapshots: Iterable[FactSnapshot]) -> dict[str, int]:
    gone = {event.id: event for event in removed}
    kinds = Counter(
        _kind(event)
        for event in gone.values()
        if isinstance(event, Message | Summary | Activity | Note)
    )
    facts = (fact for known in snapshots for fact in known.facts.values())
    kinds["fact"] = len({fact.id for fact in facts if gone.keys() >= set(fact.claims)})
    return dict(+kinds)


def _kind(event: Event) -> str:
    return "fact" if isinstance(event, Claim) else str(event.__struct_config__.tag)
