"""Folds one person's or one room's events into facts and notes.

The result depends only on the events and their order in time, so it is the same after a rebuild,
an import in any order, or an erasure.
"""

from collections.abc import Callable, Iterable, Iterator
from copy import copy
from datetime import date, datetime, tzinfo
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import astuple, replace

from openclaw_memory.core.records.facts import (
    FLOOR,
    OPEN_KINDS,
    ZONE_SLOT,
    Claim,
    Fact,
    FactEvent,
    Filed,
    Mark,
    Note,
)
from openclaw_memory.facts.new_facts import UNSCORED, labels_of, new_fact
from openclaw_memory.facts.settling import Settling
from openclaw_memory.facts.speaker import Speaker, wording_of
from openclaw_memory.facts.wording import Wording, with_value
from openclaw_memory.language import scorer
from openclaw_memory.language.time_words import zone_in

Person = frozenset[str] | None

REQUESTS = "requests"
"""The topic of requests that were made often enough to be kept."""
_REQUESTS_TO_STICK = 3
_REQUESTS_WATCHED = 500
ONE_OFF = "one_off"
"""The `by` of a note that records a correction meant for one occasion."""
HINTS_SHOWN = 2000
_HINTS_KEPT = 2 * HINTS_SHOWN
"""Older ones take the place of those that are erased."""
_SURE, _PLAIN_SUBJECT = 0.95, 0.2
_ENDINGS = {
    "archive": ("archived", "stale"),
    "expire": ("archived", "expired"),
    "retire": ("archived", "retired"),
    "merge": ("archived", "merged"),
    "done": ("historical", "done"),
}


class Hint(NamedTuple):
    """Where its claim is. Without its words, the fold outlasts its erasure."""

    scope: str
    seq: int
    cites: tuple[str, ...]
    fact: Fact | None
    """Only if it could have changed a fact, so that the fold goes with it anyway."""


class FactFold(Struct, dict=True):
    """Its fields are all of its state, so that it can be saved. Not safe across threads."""

    facts: dict[str, Fact] = {}
    notes: dict[str, Note] = {}
    archived_notes: set[str] = set()
    retired_messages: set[str] = set()
    fact_of: dict[str, str] = {}
    """Each claim's fact."""
    drawn_from: dict[str, tuple[str, ...]] = {}
    """By a message, every fact that ever had it as evidence. It only grows."""
    hints: dict[str, Hint] = {}
    """The newest statements that scored too little to be facts."""
    filed_before: date = date.min
    events: int = 0
    _speakers: dict[Person, Speaker] = {}
    _slots: dict[str, str] = {}
    _would_replace: dict[str, str] = {}

    def begin(self, person: Callable[[str | None], Person], cap: int, zone: tzinfo) -> None:
        """Before it takes any event. `person` gives one name to all of a speaker's addresses."""
        self._person, self._cap, self._zone = person, cap, zone
        for speaker in self._speakers.values():
            speaker.among(self.facts)

    def fork(self) -> "FactFold":
        """One that can take other events and leave this as it is. It has yet to `begin`."""
        speakers = {person: speaker.fork() for person, speaker in self._speakers.items()}
        return replace(FactFold(*map(copy, astuple(self))), _speakers=speakers)

    def take(self, event: FactEvent) -> None:
        """Events must come in order of time."""
        self.events, self._seq = self.events + 1, event.seq
        if isinstance(event, Claim):
            self._claim(event)
        elif isinstance(event, Mark):
            self._mark(event)
        elif isinstance(event, Note):
            self.notes.pop(event.replaces or "", None)
            self.notes[event.id] = event
        elif isinstance(event, Filed):
            self.filed_before = max(self.filed_before, event.before)

    def _claim(self, claim: Claim) -> None:
        speaker = self._speaker(claim.sender)
        if claim.rereads:
            claim = self._read_again(replace(claim, id=claim.rereads))
            if not self._withdraw(claim):
                return
        replaced = self._current(claim.replaces)
        if claim.retracts:
            for fact in [self.facts[id] for id in speaker.active]:
                if fact.evidence == (claim.retracts,) and claim.replaces in (None, fact.id):
                    self._take_back(fact, claim.at)
            self.hints = {id: it for id, it in self.hints.items() if claim.retracts not in it.cites}
        elif claim.kind == "done" or claim.alarm or (replaced and replaced.alarm):
            self._settle(speaker, claim, replaced)
        elif not (claim.correction and claim.verbatim and self._correct(speaker, claim)):
            self._place(speaker, claim)

    def _settle(self, speaker: Speaker, claim: Claim, pointed_at: Fact | None) -> None:
        told = self.facts.get(speaker.by_slot.get(ZONE_SLOT, ""))
        own_zone = zone_in(told.content) if told and _may_return(told) else ""
        outcome = Settling(claim, speaker.tasks(), self._zone, own_zone).outcome(pointed_at)
        for action, tasks in (("done", outcome.done), ("retire", outcome.dropped)):
            for task in tasks:
                self._end(replace(task, closed_by=(None, *claim.cites)[-1]), claim.at, action)
        if stated := outcome.stated:
            self._state(speaker, stated, wording_of(stated.text, stated.name))

    def _place(self, speaker: Speaker, claim: Claim) -> None:
        is_weak = claim.score is not None and claim.score < FLOOR
        if is_weak and not (claim.change or claim.correction):
            self._hint(claim)
            return
        said = wording_of(claim.text, claim.name)
        if claim.kind in ("request", "one_off"):
            self._request(speaker, claim, said)
        elif is_weak and (outdated := speaker.outdated_by(claim, said)):
            self._state(speaker, _in_place_of(outdated[0], claim), said)
        elif is_weak and not speaker.is_changed_by(claim):
            self._hint(claim)
        else:
            self._state(speaker, replace(claim, score=FLOOR) if is_weak else claim, said)

    def _correct(self, speaker: Speaker, claim: Claim) -> bool:
        """Carry out a bare "no, it's 59", or a denial. False if it is neither."""
        last = speaker.just_said(claim) if claim.follows or claim.score is None else None
        if last and not last.alarm and (text := with_value(last.content, claim.text)):
            cites = (*last.evidence[-1:], *claim.cites)
            revised = replace(_in_place_of(last, claim), text=text, cites=cites)
            self._state(speaker, revised, wording_of(text, claim.name))
            return True
        said = wording_of(claim.text, claim.name)
        denied = speaker.denied_by(said) if said.is_negative and not claim.change else []
        for fact in denied:
            self._take_back(fact, claim.at)
        return bool(denied)

    def _read_again(self, claim: Claim) -> Claim:
        """A reader that names no slot has not said that an earlier value holds again."""
        slot = self._slots.get(claim.id)
        if claim.slot or not (claim.score and slot and (slot := _on_its_subject(slot, claim.text))):
            return claim
        least = FLOOR if self.facts[claim.id].supersedes else 0
        return replace(claim, slot=slot, score=max(claim.score, least))

    def _withdraw(self, claim: Claim) -> bool:
        """Make way for a new reading of a claim. False if new labels were all that it took."""
        self.hints.pop(claim.id, None)
        if (fact := self._current(claim.id)) is None:
            return True
        is_settled = fact.pinned or len(fact.claims) > 1 or fact.reason in ("retired", "done")
        is_alike = (claim.text, claim.kind, claim.replaces) == (fact.content, fact.kind, None)
        if (claim.score or 0) >= FLOOR and is_alike and claim.slot == self._slots.get(fact.id):
            if fact.id == claim.id:
                self._put(replace(fact, **labels_of(claim), expires=claim.expires))
            return False
        if not is_settled:
            self._take_back(fact, fact.updated)
            del self.facts[fact.id], self.fact_of[claim.id]
            self._slots.pop(fact.id, None)
        return not is_settled

    def _take_back(self, fact: Fact, at: datetime) -> None:
        """It was never so, and what it had superseded stands again."""
        self._end(fact, at, "retire")
        for old in list(self.facts.values()) if fact.supersedes else ():
            if old.superseded_by == fact.id and old.reason == "superseded":
                self._activate(replace(old, superseded_by=None), old.last_verified, [])

    def _hint(self, claim: Claim) -> None:
        if claim.score:
            fact = None if claim.is_only_a_hint else new_fact(claim, None)
            self.hints[claim.id] = Hint(claim.scope, claim.seq, claim.cites, fact)
        if len(self.hints) > _HINTS_KEPT:
            del self.hints[next(iter(self.hints))]

    def _request(self, speaker: Speaker, claim: Claim, said: Wording) -> None:
        if claim.kind == "one_off":
            self.notes[claim.id] = Note(
                seq=claim.seq,
                id=claim.id,
                scope=claim.scope,
                at=claim.at,
                session=claim.session,
                cites=claim.cites,
                page="daily",
                section="Corrections",
                text=claim.text,
                by=ONE_OFF,
                sender=claim.sender,
            )
        asked = speaker.requests.setdefault(said, [])
        asked.append(claim)
        if len(speaker.requests) > _REQUESTS_WATCHED:
            del speaker.requests[next(iter(speaker.requests))]
        if len(asked) == _REQUESTS_TO_STICK or speaker.by_wording.get(said) in self.facts:
            for earlier in speaker.requests.pop(said):
                request = replace(earlier, kind="preference", topic=REQUESTS, importance=2)
                self._state(speaker, replace(request, at=claim.at, correction=False), said)

    def _state(self, speaker: Speaker, claim: Claim, said: Wording) -> None:
        replaced = self._current(claim.replaces)
        known = self.facts.get(speaker.by_wording.get(said, ""))
        if known and known is not replaced and _is_repeat(claim, known):
            fact = self._repeat(known, claim)
        else:
            fact = new_fact(claim, replaced)
            if claim.status == "active" or known is None:
                speaker.by_wording[said] = fact.id
            if slot := claim.slot or (replaced and self._slots.get(replaced.id)):
                self._slots[fact.id] = slot
        self.fact_of[claim.id] = fact.id
        self.facts[fact.id] = fact
        self._note_evidence(fact.id, claim.cites if len(fact.claims) > 1 else fact.evidence)
        if claim.status == "active":
            is_settled = fact.id in speaker.active or claim.alarm
            outdated = [] if is_settled else speaker.outdated_by(claim, said)
            self._activate(fact, claim.at, [replaced, *outdated], said)
        elif replaced and replaced.status == claim.status:
            self._leave(replaced, status="archived", reason="retired", updated=claim.at)
        elif replaced:
            self._would_replace[fact.id] = replaced.id

    def _repeat(self, fact: Fact, claim: Claim) -> Fact:
        is_new_source = not set(claim.cites) & set(fact.evidence[-20:])
        fact = replace(
            fact,
            claims=(*fact.claims, claim.id),
            evidence=fact.evidence + claim.cites if is_new_source else fact.evidence,
            sessions=tuple(dict.fromkeys((*fact.sessions, claim.session))),
        )
        if claim.status != "active":
            return fact
        surer = min(fact.confidence + 0.05 * is_new_source, _SURE)
        return replace(
            fact,
            confidence=round(max(fact.confidence, claim.confidence, surer), 2),
            importance=max(fact.importance, claim.importance),
            score=max(fact.score, claim.score or UNSCORED) if claim.importance > 4 else fact.score,
            last_verified=claim.at,
            correction=fact.correction or claim.correction,
            due=(claim.due or fact.due) if fact.kind in OPEN_KINDS else fact.due,
            expires=claim.expires,
            working=True,
        )

    def _activate(
        self, fact: Fact, at: datetime, outdated: list[Fact | None], said: Wording | None = None
    ) -> None:
        speaker, slot = self._speaker(fact.subject), self._slots.get(fact.id)
        for each in (slot, _on_its_subject(slot, fact.content) or slot) if slot else ():
            holder = self.facts.get(speaker.by_slot.get(each, ""))
            outdated = [*outdated, holder] if holder and _may_return(holder) else outdated
            speaker.by_slot[each] = fact.id
        ended = [old for old in outdated if old and old.id != fact.id]
        for old in ended:
            self._leave(
                old, status="historical", reason="superseded", updated=at, superseded_by=fact.id
            )
        self.facts[fact.id] = fact = replace(
            fact,
            status="active",
            reason=None,
            superseded_by=None,
            closed_by=None,
            updated=at,
            supersedes=fact.supersedes or bool(ended),
        )
        speaker.add(fact, said)
        speaker.latest = speaker.by_wording[speaker.active[fact.id]] = fact.id
        if len(speaker.active) > self._cap and (least := speaker.least_useful()):
            self._leave(least, status="archived", reason="cap", updated=at)

    def _mark(self, mark: Mark) -> None:
        for id in self.notes.keys() & set(mark.targets):
            if mark.action == "archive":
                self.archived_notes.add(id)
            else:
                del self.notes[id]
        self.retired_messages.difference_update(mark.cites)
        self.retired_messages.update(mark.cites if mark.action == "retire" else ())
        if mark.action == "archive" and mark.by == "operator":  # Not stale, but no longer so.
            mark = replace(mark, action="retire")
        fact = next(self._facts_of(mark.targets), None)
        if fact is None:
            return
        if mark.action == "merge":
            self._merge(fact, mark)
        elif mark.action in _ENDINGS:
            self._end(fact, mark.at, mark.action)
        elif mark.action == "unpin":
            self._put(replace(fact, updated=mark.at, pinned=False))
        elif mark.action == "demote":
            self._put(replace(fact, working=False))  # It is no news, so its date does not move.
        elif mark.action == "verify":
            sure = max(fact.confidence, _SURE)
            self._put(replace(fact, last_verified=mark.at, confidence=sure))
        else:
            if mark.action == "restore":
                fact = replace(fact, expires=None)
            pinned = fact.pinned or mark.action == "pin"
            replaced = self.facts.get(self._would_replace.pop(fact.id, ""))
            self._activate(replace(fact, pinned=pinned, working=True), mark.at, [replaced])

    def _merge(self, fact: Fact, mark: Mark) -> None:
        kept = next(self._facts_of([mark.into or ""]), None)
        if kept and kept.id != fact.id:
            self._leave(
                fact, status="archived", reason="merged", updated=mark.at, superseded_by=kept.id
            )
            kept = replace(
                kept,
                evidence=tuple(dict.fromkeys(kept.evidence + fact.evidence)),
                last_verified=max(kept.last_verified, fact.last_verified),
                pinned=kept.pinned or fact.pinned,
            )
            self._put(kept)
            self._note_evidence(kept.id, fact.evidence)

    def _note_evidence(self, fact: str, messages: Iterable[str]) -> None:
        for message in messages:
            if fact not in (drawn := self.drawn_from.get(message, ())):
                self.drawn_from[message] = (*drawn, fact)

    def _end(self, fact: Fact, at: datetime, action: str) -> None:
        status, reason = _ENDINGS[action]
        self._leave(fact, status=status, reason=reason, updated=at)

    def _leave(self, fact: Fact, **changes: Any) -> None:
        self._put(replace(fact, pinned=False, ended_seq=self._seq, **changes))

    def _put(self, fact: Fact) -> None:
        self.facts[fact.id] = fact
        speaker = self._speaker(fact.subject)
        (speaker.add if fact.status == "active" else speaker.remove)(fact)

    def _speaker(self, sender: str | None) -> Speaker:
        if (person := self._person(sender)) not in self._speakers:
            self._speakers[person] = Speaker().among(self.facts)
        return self._speakers[person]

    def _current(self, claim: str | None) -> Fact | None:
        return next(self._facts_of([claim]), None) if claim else None

    def _facts_of(self, claims: Iterable[str]) -> Iterator[Fact]:
        return (self.facts[self.fact_of[id]] for id in claims if id in self.fact_of)


def _is_repeat(claim: Claim, known: Fact) -> bool:
    """What was superseded or done, and is then said again, is a new fact with a new date."""
    if claim.alarm or known.alarm:
        return (claim.alarm, claim.due, claim.status) == (known.alarm, known.due, known.status)
    return known.status != "historical" or claim.status != "active"


def _on_its_subject(slot: str, text: str) -> str | None:
    """The slot, narrowed to what the text is plainly about. A move to Linux ends no home."""
    scores, (name, _, _) = scorer.score(text), slot.partition("\n")
    plain = (it for it in scorer.subjects(scores)[:1] if scores[it] >= _PLAIN_SUBJECT)
    return next((f"{name}\n{subject}" for subject in plain), None)


def _may_return(fact: Fact) -> bool:
    return fact.status == "active" or fact.reason in ("cap", "stale")


def _in_place_of(old: Fact, claim: Claim) -> Claim:
    """A terse update says little alone, so it takes the standing of what it updates."""
    due = (claim.due or old.due) if old.kind in OPEN_KINDS else None
    labels = {"score": old.score, "subjects": old.subjects, "importance": old.importance}
    return replace(claim, kind=old.kind, replaces=old.id, due=due, correction=True, **labels)
