"""One agent's facts, as the rest of the package sees them."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from sqlite3 import Connection
from typing import Any

from msgspec import to_builtins
from msgspec.structs import replace

from openclaw_memory.core.audience import Audience, Source
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.guard import Guard
from openclaw_memory.core.records.base import Clock
from openclaw_memory.core.records.chat import AGENT_SCOPE
from openclaw_memory.core.records.events import Activity, Event, Message
from openclaw_memory.core.records.facts import Claim, Fact
from openclaw_memory.facts import selection, settling, snapshots
from openclaw_memory.facts.admission import Admission
from openclaw_memory.facts.bearing import Statements
from openclaw_memory.facts.consent import Consents
from openclaw_memory.facts.editing import Facts
from openclaw_memory.facts.encoding import EncoderReader
from openclaw_memory.facts.files.sync import MarkdownSync
from openclaw_memory.facts.notes import Notes
from openclaw_memory.facts.outdating import Outdating
from openclaw_memory.facts.profile import by_priority, in_order
from openclaw_memory.facts.rereading import Rereader
from openclaw_memory.facts.snapshots import FactSnapshot, FactSnapshots
from openclaw_memory.language import reminders
from openclaw_memory.search.request import Passage
from openclaw_memory.store.store import Store
from openclaw_memory.store.views import Change

_OVERVIEW_FACTS = 100
_ROOMS_OF_FACTS = 20
"""A person may have spoken in more rooms. There, recall still finds the messages themselves."""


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
        self.rereader = Rereader(store, settings.zone)
        self.encoder = EncoderReader(self.rereader, store.layout.data / "encoder.npz")
        self._admission = Admission(store, settings, guard)

    def admit(self, scope: str, messages: Sequence[Message | Activity]) -> Sequence[Event]:
        """The events to journal for these new messages. It never waits for memory.db."""
        refused = self.consents.refused(scope, (message.sender for message in messages))
        return self._admission.events([it for it in messages if it.sender not in refused])

    def admit_history(self, scope: str, messages: Sequence[Message]) -> Sequence[Event]:
        """The same for an import. A reminder whose time has passed was another's to send."""
        now = self._clock()
        return [
            replace(it, alarm=None) if isinstance(it, Claim) and it.due and it.due <= now else it
            for it in self.admit(scope, messages)
        ]

    def apply(self, db: Connection, change: Change) -> None:
        self.snapshots.apply(db, change)

    def notice_edits(self, audience: Audience) -> None:
        """Journal what was changed by hand in this audience's Markdown."""
        owner_scopes = self._store.layout.owner_scopes if audience.owner_rules else ()
        self.markdown.notice(audience.scopes or tuple(owner_scopes))

    def passages(self, audience: Audience) -> Sequence[Passage]:
        """The facts and generated notes that recall may show this audience."""
        now, home = self._clock(), Source(audience.home, session=audience.only_session)
        with self._store.snapshot():
            known = self.snapshots.known(audience.scopes)
            parts = [self._passages(known, home, now), self._shared(now)]
            others = [s for s in self._store.sources(audience) if s.scope not in audience.scopes]
            for source in others[:_ROOMS_OF_FACTS]:
                parts.append(self._passages(self.snapshots.of(source.scope), source, now))
        return sum(parts, ())

    def preferences(self, audience: Audience) -> Sequence[Passage]:
        """Those of whoever speaks in a room."""
        if not audience.is_room or not (known := self.snapshots.known(audience.scopes)).facts:
            return ()
        speaker, session, now = audience.sender_ids, audience.only_session, self._clock()

        def compute() -> tuple[Passage, ...]:
            facts = selection.in_force(known, now, session)
            return selection.preferences(facts, speaker, self._settings.zone)

        return selection.cached(known, ("preferences", speaker, session), now, compute)

    def statements(self, audience: Audience) -> Statements:
        """What the person of a direct chat has said that a request may bear on."""
        known, now = self.snapshots.with_hints(audience.scopes), self._clock()
        session = audience.only_session
        compute = partial(selection.statements, known, now, session)
        return selection.cached(known, ("statements", session), now, compute)

    def open_loops(self, audience: Audience) -> list[Fact]:
        """Those of its own scopes and, for a person, those that they took on in rooms."""
        now, home = self._clock(), Source(audience.home, session=audience.only_session)
        with self._store.snapshot():
            found = selection.open_loops(self.snapshots.known(audience.scopes), home, now)
            rooms = set(self._store.spoken_in(audience.own_words)).difference(audience.scopes)
            others = [it.scope for it in self._store.sources(audience) if it.scope in rooms]
            for scope in others[:_ROOMS_OF_FACTS]:
                own = Source(scope, audience.own_words)
                found += selection.open_loops(self.snapshots.of(scope), own, now)
        return sorted({fact.id: fact for fact in found}.values(), key=in_order)

    def subject_of(self, reminder: Fact, *, in_its_chat: bool = False) -> str:
        """What it is about. For "remind me of this at 6", the message that it pointed at.

        That may be someone else's, and then is quoted only in the chat where it was said.
        """
        subject = settling.subject_of(reminder)
        if subject == reminder.content and reminders.request_in(subject):
            turns = self.facts.evidence(reminder)
            said = (it for it in turns if in_its_chat or it.author == reminder.subject)
            return next((it.own_text for it in said if not reminders.may_ask(it.text)), subject)
        return subject

    def outdating(self, audience: Audience) -> Outdating:
        return Outdating(self.snapshots, self._clock(), audience)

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
        best = by_priority(listed)[:_OVERVIEW_FACTS]
        return count, [{**to_builtins(fact), "title": fact.title} for fact in best]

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
