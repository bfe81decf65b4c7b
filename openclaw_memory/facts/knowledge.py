"""One agent's facts, as the rest of the package sees them."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import partial
from sqlite3 import Connection
from typing import Any

from msgspec import to_builtins

from openclaw_memory.core.audience import Audience, Source
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.guard import Guard
from openclaw_memory.core.records.base import Clock, event_id
from openclaw_memory.core.records.chat import AGENT_SCOPE, ROOM
from openclaw_memory.core.records.events import Activity, Event, Message
from openclaw_memory.core.records.facts import Claim, Fact
from openclaw_memory.facts import selection, snapshots
from openclaw_memory.facts.consent import Consents
from openclaw_memory.facts.editing import Facts
from openclaw_memory.facts.files.sync import MarkdownSync
from openclaw_memory.facts.gate import findings
from openclaw_memory.facts.notes import Notes
from openclaw_memory.facts.snapshots import FactSnapshot, FactSnapshots
from openclaw_memory.search.request import Passage
from openclaw_memory.store import ledger
from openclaw_memory.store.store import Store
from openclaw_memory.store.views import Change

_OVERVIEW_FACTS = 100
_ROOMS_OF_FACTS = 20
"""A person may have spoken in more rooms. There, recall still finds the messages themselves."""
_ASKED_CONFIDENCE, _STATED_CONFIDENCE = 0.95, 0.8


class Knowledge:
    schema = snapshots.SCHEMA + MarkdownSync.schema

    def __init__(
        self,
        store: Store,
        settings: Settings,
        clock: Clock,
        guard: Guard,
        inherited: Callable[[], "Knowledge | None"],
    ) -> None:
        self._store, self._settings, self._clock, self._guard = store, settings, clock, guard
        self._inherited = inherited
        self.snapshots = FactSnapshots(store.database, settings)
        self.facts = Facts(store, self.snapshots, settings, clock)
        self.notes = Notes(store, self.snapshots, settings, clock)
        self.markdown = MarkdownSync(store, self.facts, self.notes, settings)
        self.consents = Consents(store, settings, clock)

    def admit(self, scope: str, messages: Sequence[Message | Activity]) -> Sequence[Event]:
        """The events to journal for these new messages. It never touches memory.db."""
        refused = self.consents.refused(scope, (message.sender for message in messages))
        events: list[Event] = []
        for message in messages:
            if message.sender not in refused:
                events.append(message)
                if isinstance(message, Message) and message.role == "user":
                    with self._guard("gate"):
                        events += self._claims(message)
        return events

    def apply(self, db: Connection, change: Change) -> None:
        self.snapshots.apply(db, change)

    def notice_edits(self, audience: Audience) -> None:
        """Journal what was changed by hand in this audience's Markdown."""
        owner_scopes = self._store.layout.owner_scopes if audience.owner_rules else ()
        self.markdown.notice(audience.scopes or tuple(owner_scopes))

    def passages(self, audience: Audience) -> Sequence[Passage]:
        """The facts and generated notes that recall may show this audience."""
        now, home = self._clock(), Source(audience.home, session=audience.only_session)
        with self._store.database.read() as db:
            known = self.snapshots.known(audience.scopes)
            parts = [self._passages(known, home, now), self._shared(now)]
            others = [s for s in ledger.sources(db, audience) if s.scope not in audience.scopes]
            for source in others[:_ROOMS_OF_FACTS]:
                parts.append(self._passages(self.snapshots.of(source.scope), source, now))
        if audience.is_room and known.facts:
            parts.append(self._preferences(known, audience, now))
        return sum(parts, ())

    def retracted(self, audience: Audience) -> frozenset[str]:
        known = self.snapshots.known(audience.scopes)
        compute = partial(selection.retracted, known)
        return selection.cached(known, "retracted", self._clock(), compute)

    def of_the_owner(self) -> FactSnapshot:
        return self.snapshots.known(self._store.layout.owner_scopes)

    def inherited(self) -> FactSnapshot:
        """What the agent named by `inherit_from` knows of the owners that both have."""
        if (other := self._inherited()) is None or other is self:
            return snapshots.NO_FACTS
        return other.of_owners_among(self._store.layout.owner_scopes)

    def of_owners_among(self, scopes: frozenset[str]) -> FactSnapshot:
        scopes &= self._store.layout.owner_scopes
        with self._store.snapshot():
            can_serve = self._store.follower.can_serve(scopes)
            return self.snapshots.known(scopes) if can_serve else snapshots.NO_FACTS

    def overview(self) -> tuple[int, list[dict[str, Any]]]:
        """For the operator: how many facts are active, and the most important of them."""
        with self._store.database.read() as db:
            rows = db.execute("SELECT scope, active, drawn < changed FROM knowledge").fetchall()
            listed, count = list[Fact](), 0
            for scope, active, is_stale in rows:
                if is_stale or (active and len(listed) < _OVERVIEW_FACTS * 10):
                    facts = self.facts.of(scope, "active")
                    listed, active = listed + facts, len(facts)
                count += active
        best = selection.by_priority(listed)[:_OVERVIEW_FACTS]
        return count, [{**to_builtins(fact), "title": fact.title} for fact in best]

    def _claims(self, message: Message) -> Iterator[Claim]:
        if message.quoted or not self._settings.knowledge.extract:
            return
        version = message.edited_at.isoformat() if message.edited_at else ""
        overheard = message.scope.startswith(ROOM) and not self._settings.capture.mentions_only
        said = findings(message.text, message.at, self._settings.zone, overheard=overheard)
        for place, found in enumerate(said):
            yield Claim(
                id=event_id(message.scope, "claim", message.id, version, str(place)),
                scope=message.scope,
                at=message.at,
                session=message.session,
                cites=(message.id,),
                text=found.text,
                kind=found.kind,
                sender=message.sender,
                name=message.name,
                importance=found.importance,
                confidence=_ASKED_CONFIDENCE if found.asked else _STATED_CONFIDENCE,
                slot=found.slot,
                verbatim=True,
                correction=found.correction,
                due=found.due,
            )

    def _shared(self, now: datetime) -> tuple[Passage, ...]:
        if not self._store.follower.can_serve([AGENT_SCOPE]):
            return ()
        known = self.snapshots.known([AGENT_SCOPE])
        notes = (note for note in known.notes if note.page.startswith("shared/"))
        compute = partial(selection.note_passages, notes, self._settings.zone)
        return selection.cached(known, "shared", now, compute)

    def _passages(self, known: FactSnapshot, source: Source, now: datetime) -> tuple[Passage, ...]:
        if known is snapshots.NO_FACTS:
            return ()
        compute = partial(selection.passages, known, source, now, self._settings.zone)
        return selection.cached(known, (source.senders, source.session), now, compute)

    def _preferences(
        self, known: FactSnapshot, audience: Audience, now: datetime
    ) -> tuple[Passage, ...]:
        speaker, session = audience.sender_ids, audience.only_session

        def compute() -> tuple[Passage, ...]:
            facts = selection.in_force(known, now, session)
            return selection.preferences(facts, speaker, self._settings.zone)

        return selection.cached(known, ("preferences", speaker, session), now, compute)
