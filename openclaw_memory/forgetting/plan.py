"""All that must go, in one agent, with something that is forgotten."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path

from openclaw_memory.core.audience import same_person
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.records.chat import PERSON, ROOM
from openclaw_memory.core.records.events import Erased, Event, Message, Summary
from openclaw_memory.core.records.facts import Claim, Fact, Mark, Note
from openclaw_memory.facts.outdating import overtaken
from openclaw_memory.facts.snapshots import FactSnapshot
from openclaw_memory.forgetting.echoes import Origin
from openclaw_memory.forgetting.tracing import MAIL, Trace
from openclaw_memory.journal import strays
from openclaw_memory.runtime.agent import Agent


class Plan:
    """Add what goes, then `trace` it. Nothing is changed yet. Every method blocks."""

    def __init__(self, agent: Agent) -> None:
        self.agent, self._events, self._snapshots = agent, agent.events, agent.knowledge.snapshots
        self.ids: defaultdict[str, set[str]] = defaultdict(set)
        """By scope. Whatever cites these goes with them."""
        self.origins: set[Origin] = set()
        self.traced = Trace(agent, self.ids)
        self.remaining: list[str] = []
        """What is known from the start to stay."""
        self._said: dict[str, Message | Claim | Note] = {}

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            self.ids[event.scope].add(event.id)
            if isinstance(event, Claim | Note) or (
                isinstance(event, Message) and event.role == "user"
            ):
                self._said[event.id] = event

    def add_named(self, event: Event) -> None:
        """Something that was chosen by its id, with whatever it is only another wording of."""
        self.add([event])
        if isinstance(event, Message):
            self._said[event.id] = event
        if isinstance(event, Claim) and (fact := self._snapshots.of(event.scope).fact(event.id)):
            self._add_fact(fact)
        if isinstance(event, Claim | Summary):
            self.add(self._events.by_id(event.cites).values())
        earlier: Event | None = event
        while isinstance(earlier, Note):
            self.add([earlier])
            earlier = self._events.by_id([id := earlier.replaces or ""]).get(id)

    @cached_property
    def strays(self) -> list[Path]:
        return self._events.strays()

    def in_strays(self) -> Iterator[Event]:
        """The events in stray copies of the journal's files, which the journal may lack."""
        return chain.from_iterable(map(strays.events, self.strays))

    def held_in(self, scopes: Iterable[str]) -> Iterator[Event]:
        """All that the journal holds of these scopes, and all that stray copies hold of any."""
        for scope in scopes:
            yield from (e for e in self._events.journalled(scope) if not isinstance(e, Erased))
        yield from self.in_strays()

    def trace(self, from_elsewhere: Collection[Origin] = ()) -> None:
        """Add the echoes of what goes, and of what another agent is forgetting."""
        facts = [event for event in self._events.citing(self._said) if isinstance(event, Claim)]
        for event in (*self._said.values(), *facts, *self._earlier_versions()):
            self.origins.add(origin := Origin.of(event, self.agent.settings))
            if isinstance(event, Note) and event.page.startswith("shared/"):
                self.traced.in_shared.add(origin)
        self.traced.follow({*self.origins, *from_elsewhere})

    def passed_to(self, other: str, its_settings: Settings) -> set[Origin]:
        """What another agent could have learnt of this, once it is traced."""
        layout, origins = self.agent.layout, set[Origin]()
        if its_settings.inherit_from == self.agent.name:
            origins.update(o for o in self.origins if o.scope in layout.owner_scopes)
        if not {other, "*"}.isdisjoint(self.agent.settings.signals.message_agents):
            origins.update(origin._replace(scope=MAIL) for origin in self.origins)
        if layout.workspace == layout.root:
            origins |= self.traced.in_shared
        return {origin._replace(seq=0) for origin in origins}

    def returning(self, going: Collection[Event]) -> list[Fact]:
        """The facts that would be current again without these, in rooms too."""
        gone, now, found = {e.id for e in going}, self.agent.clock(), list[Fact]()
        changes = (e for e in going if isinstance(e, Claim | Mark))
        for linked in {self._snapshots.linked(scope) for scope in {e.scope for e in changes}}:
            before = self._snapshots.known(linked)
            facts = (
                self._within_reach(before, going)
                if linked[0].startswith(ROOM)
                else before.facts.values()
            )
            ended = {f.id for f in facts if f.status != "active"} - gone
            people = [it.removeprefix(PERSON) for it in linked if it.startswith(PERSON)]
            rooms = (it for it in self._events.spoken_in(people) if it.startswith(ROOM))
            said = (f for room in rooms for f in self._snapshots.of(room).active)
            marked = [f for f in said if f.subject in people and overtaken(f, before, now)]
            if marked or _may_free(before, ended, going):
                after = self._snapshots.preview(linked[0], (), gone)
                found += (fact for fact in after.active if fact.id in ended)
                found += (f for f in marked if f.id not in gone and not overtaken(f, after, now))
        return found

    def _within_reach(self, room: FactSnapshot, going: Collection[Event]) -> list[Fact]:
        """What a member says alters only their own facts, and those that it names."""
        claims = [e for e in going if isinstance(e, Claim)]
        named = [id for e in going if isinstance(e, Mark) for id in e.targets]
        named += (claim.replaces for claim in claims if claim.replaces)
        who = {it.sender for it in claims} | {f.subject for f in map(room.fact, named) if f}
        who.update(*[same_person(it, self.agent.settings) for it in who if it])
        return [fact for fact in room.facts.values() if fact.subject in who]

    def _add_fact(self, fact: Fact) -> None:
        """The fact, its other revisions, and the messages in which it was said."""
        known = self._snapshots.of(fact.scope)
        events = self._snapshots.events(self._snapshots.linked(fact.scope))
        revisions = _revisions(known, fact, [e for e in events if isinstance(e, Claim)])
        claims = {id for revision in revisions for id in revision.claims}
        evidence = {id for revision in revisions for id in revision.evidence}
        self.add(self._events.by_id(claims | evidence).values())
        self.add(e for e in events if isinstance(e, Mark) and claims.issuperset(e.targets))

    def _earlier_versions(self) -> Iterator[Message | Claim]:
        """What edited messages used to say, which only the journal still has."""
        edited = [e for e in self._said.values() if isinstance(e, Message) and e.edited_at]
        ids = {message.id for message in edited}
        for scope in {message.scope for message in edited}:
            for event in self._events.with_dependants(scope, ids):
                if (isinstance(event, Message) and event.id in ids) or (
                    isinstance(event, Claim) and not ids.isdisjoint(event.cites)
                ):
                    yield event


def _may_free(known: FactSnapshot, ended: Collection[str], going: Collection[Event]) -> bool:
    """Whether what goes can have ended any of these. To be sure takes folding all facts again."""
    gone, claims = {e.id for e in going}, [e for e in going if isinstance(e, Claim)]
    losing = {fact.id: fact for claim in claims if (fact := known.fact(claim.id))}
    makes_room = any(fact.status == "active" for fact in losing.values())
    overrules = any(isinstance(e, Mark) for e in going) or any(
        it.retracts or it.correction or it.replaces or it.rereads or it.alarm for it in claims
    )
    return any(
        fact.superseded_by in losing
        or fact.closed_by in gone
        or (makes_room if fact.reason == "cap" else overrules)
        for fact in map(known.facts.__getitem__, ended)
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
