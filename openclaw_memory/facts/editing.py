"""Listing and changing facts by name. Whoever calls has already decided who may."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import get_args
from urllib.parse import unquote

from msgspec.structs import replace

from openclaw_memory.capture.intake import sanitise
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.errors import InvalidInput, NotFound
from openclaw_memory.core.records.base import Clock, event_id, random_id
from openclaw_memory.core.records.chat import PERSON, ROOM, Chat
from openclaw_memory.core.records.events import Event, Message
from openclaw_memory.core.records.facts import (
    OPEN_KINDS,
    Action,
    Alarm,
    Claim,
    Fact,
    Kind,
    Mark,
    Status,
    Step,
)
from openclaw_memory.facts.finding import classify
from openclaw_memory.facts.gate import MAX_FACT_CHARS
from openclaw_memory.facts.new_facts import TOPICS
from openclaw_memory.facts.snapshots import FactSnapshots
from openclaw_memory.facts.validation import checked_name, checked_text, is_id
from openclaw_memory.language.deadlines import deadline
from openclaw_memory.store.store import Store

_CONFIDENCE = {"operator": 1.0, "hand": 1.0, "command": 0.95, "tool": 0.7}
_MODEL_CONFIDENCE, _HYPOTHESIS_CONFIDENCE = 0.6, 0.3
_MARK_TARGETS = 8


@dataclass
class Facts:
    """Every method blocks. Those that write bring memory.db up to date before they return."""

    store: Store
    snapshots: FactSnapshots
    settings: Settings
    clock: Clock

    def scopes(self) -> list[str]:
        """The scopes that hold facts or notes."""
        holds_some = "EXISTS (SELECT 1 FROM fact_events WHERE scope = k.scope)"
        rows = self.store.database.rows(f"SELECT scope FROM knowledge k WHERE {holds_some}")
        return [scope for (scope,) in rows]

    def of(self, scope: str, status: Status | None = None) -> list[Fact]:
        """The facts filed in one scope, oldest first."""
        facts = self.snapshots.of(scope).facts.values()
        return [fact for fact in facts if fact.scope == scope and status in (None, fact.status)]

    def get(self, id: str) -> Fact:
        """The fact with this id, in any scope."""
        for event in self.events_named(id):
            if fact := self.snapshots.of(event.scope).fact(event.id):
                return fact
        raise NotFound(f"there is no fact with the id {id[:40]!r}")

    def events_named(self, id: str) -> list[Event]:
        """The events, in any scope, that an id stands for as it was shown to someone."""
        if not is_id(id):
            return []
        return self.store.by_prefix(id.strip("[] ").lower())

    def evidence(self, fact: Fact) -> list[Message]:
        found = self.store.by_id(fact.evidence)
        return [source for id in fact.evidence if isinstance(source := found.get(id), Message)]

    def history(self, fact: Fact) -> list[Step]:
        """What it replaced, each time it was stated or changed, and what replaced it."""
        known, claims = self.snapshots.of(fact.scope), set(fact.claims)
        earlier = (old for old in known.facts.values() if old.superseded_by == fact.id)
        steps = [Step(old.created, "earlier", old.by, old.content) for old in earlier]
        for event in self.snapshots.events(self.snapshots.linked(fact.scope)):
            if isinstance(event, Claim) and event.id in claims:
                action = "stated" if event.id == fact.id else "repeated"
                steps.append(Step(event.at, action, event.by, event.text))
            elif isinstance(event, Mark) and not claims.isdisjoint(event.targets):
                steps.append(Step(event.at, event.action, event.by))
        if later := known.facts.get(fact.superseded_by or ""):
            steps.append(Step(fact.updated, "superseded", later.by, later.content))
        return sorted(steps, key=lambda step: step.at)

    def origin(self, fact: Fact) -> Chat | None:
        """The chat in which it was first said, if that is known."""
        if not (fact.subject and fact.sessions[0] and fact.scope.startswith((PERSON, ROOM))):
            return None
        platform, _, sender_id = fact.subject.partition(":")
        room = fact.scope.split(":", 2)[2] if fact.scope.startswith(ROOM) else None
        return Chat(
            fact.sessions[0],
            "group" if room else "direct",
            self.store.layout.agent,
            unquote(platform),
            room,
            sender_id,
            fact.speaker,
        )

    def remember(
        self,
        scope: str,
        text: str,
        *,
        by: str = "operator",
        sender: str | None = None,
        name: str | None = None,
        session: str = "",
        cites: Sequence[str] = (),
        kind: Kind | None = None,
        topic: str | None = None,
        importance: int | None = None,
        status: Status = "active",
        due: datetime | None = None,
        expires: datetime | None = None,
        alarm: Alarm | None = None,
        pinned: bool = False,
        at: datetime | None = None,
        key: str | None = None,
    ) -> Fact:
        """Store a fact. Whatever is not given, the scorer decides.

        With a `key`, storing it again changes nothing, and once forgotten it is `NotFound`.
        """
        if sender is None and scope.startswith(PERSON):
            sender = scope.removeprefix(PERSON)
        claim = self.claim(scope, text, at or self.clock(), by, kind, importance, due)
        claim = replace(
            claim,
            id=event_id(scope, "fact", key) if key else claim.id,
            sender=sender,
            name=name and " ".join(sanitise(name, self.settings).split())[:100],
            session=session,
            cites=tuple(cites),
            topic=topic and checked_name("topic", sanitise(topic, self.settings)).lower(),
            status=status,
            confidence=_HYPOTHESIS_CONFIDENCE if status == "hypothesis" else claim.confidence,
            expires=self._in_utc(expires) if expires else claim.expires,
            alarm=alarm,
        )
        fact = self._commit(self._after_its_sources(claim))
        return self.change(fact, "pin", by=by) if pinned else fact

    def edit(
        self,
        fact: Fact,
        text: str,
        *,
        by: str = "operator",
        cites: Sequence[str] = (),
        staged: bool = False,
    ) -> Fact:
        """Correct a fact. The old one stays as history, and the new one is returned."""
        claim = self._after_its_sources(self.revision(fact, text, by, cites))
        return self._commit(replace(claim, status="staged") if staged else claim)

    def revision(self, fact: Fact, text: str, by: str, cites: Sequence[str] = ()) -> Claim:
        """Unless it `cites` a message of its own, it is derived from the fact and goes with it."""
        at = max(self.clock(), fact.updated, fact.last_verified)
        claim = self.claim(fact.scope, text, at, by, fact.kind, fact.importance)
        return replace(
            claim,
            cites=tuple(cites) or (fact.id,),
            replaces=fact.id,
            sender=fact.subject,
            name=fact.speaker,
            session=fact.sessions[-1],
            topic=fact.topic,
            correction=True,
            due=claim.due or fact.due,
            expires=fact.expires,
            status=fact.status if fact.status in ("staged", "hypothesis") else "active",
        )

    def change(
        self, fact: Fact, action: Action, *, by: str = "operator", into: Fact | None = None
    ) -> Fact:
        if action not in get_args(Action):
            raise InvalidInput(f"the action must be one of {', '.join(get_args(Action))}")
        if action == "merge" and not (into and into.scope in self.snapshots.linked(fact.scope)):
            raise InvalidInput("a fact can be merged only into another of the same person or room")
        fact = self.get(fact.id)
        if not _changes_nothing(fact, action):
            self.store.commit(fact.scope, [self.mark(fact, action, by, into)])
        return self.get(fact.id)

    def mark(self, fact: Fact, action: Action, by: str, into: Fact | None = None) -> Mark:
        # A platform's clock may be ahead of ours, and a change must follow what it changes.
        at = max(self.clock(), fact.updated, fact.last_verified, (into or fact).updated)
        targets = tuple(dict.fromkeys((fact.id, *fact.claims[-_MARK_TARGETS:])))
        return Mark(
            id=random_id(),
            scope=fact.scope,
            at=at,
            action=action,
            targets=targets,
            by=by,
            into=into.id if into else None,
        )

    def mark_message(self, message: Message, action: Action) -> None:
        """Retire a message, which recall then shows as outdated, or restore it."""
        ids, at = (message.id,), max(self.clock(), message.at)
        mark = Mark(
            id=random_id(),
            scope=message.scope,
            at=at,
            cites=ids,
            action=action,
            targets=ids,
            by="operator",
        )
        self.store.commit(message.scope, [mark])

    def claim(
        self,
        scope: str,
        text: str,
        at: datetime,
        by: str,
        kind: Kind | None = None,
        importance: int | None = None,
        due: datetime | None = None,
    ) -> Claim:
        """A checked claim, not yet stored."""
        text = checked_text(text, self.settings, None if by == "hand" else MAX_FACT_CHARS)
        if kind is not None and kind not in TOPICS:
            raise InvalidInput(f"kind must be one of {', '.join(TOPICS)}")
        if importance is not None and not 1 <= importance <= 5:
            raise InvalidInput("importance must be from 1 to 5")
        found = classify(text, at, self.settings.zone)
        if due is None and (kind or found.kind) in OPEN_KINDS:
            due = deadline(text, at, self.settings.zone)
        is_by_a_person = by in ("operator", "hand", "command")
        return Claim(
            id=random_id(),
            scope=scope,
            at=at,
            text=text,
            kind=kind or found.kind,
            by=by,
            importance=importance or (5 if is_by_a_person else 4),
            confidence=_CONFIDENCE.get(by, _MODEL_CONFIDENCE),
            slot=found.slot,
            change=found.change,
            expires=found.expires,
            due=due and self._in_utc(due),
        )

    def _after_its_sources(self, claim: Claim) -> Claim:
        sources = self.store.by_id(claim.cites).values()
        return replace(claim, at=max([claim.at, *(source.at for source in sources)]))

    def _commit(self, claim: Claim) -> Fact:
        self.store.commit(claim.scope, [claim])
        if fact := self.snapshots.of(claim.scope).fact(claim.id):
            return fact
        raise NotFound("what this came from has been forgotten, so it was not stored")

    def _in_utc(self, time: datetime) -> datetime:
        if not 1900 <= time.year < 9000:
            raise InvalidInput("a time must be between the years 1900 and 9000")
        return time.replace(tzinfo=time.tzinfo or self.settings.zone).astimezone(UTC)


def _changes_nothing(fact: Fact, action: Action) -> bool:
    is_active = fact.status == "active"
    return {
        "pin": fact.pinned,
        "unpin": not fact.pinned,
        "promote": is_active and fact.working,
        "demote": not fact.working,
        "restore": is_active,
        "verify": False,
        "retire": fact.reason == "retired",
        "done": fact.reason == "done",
    }.get(action, fact.status == "archived")
