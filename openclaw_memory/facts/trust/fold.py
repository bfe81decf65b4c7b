"""Folds one person's or one room's events into facts and notes.

The result depends only on the events and their order in time, so it is the same after a rebuild,
an import in any order, or an erasure.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from openclaw_memory.core.records.facts import (
    OPEN_KINDS,
    Claim,
    Fact,
    FactEvent,
    Filed,
    Kind,
    Mark,
    Note,
)
from openclaw_memory.facts.trust.meaning import Meaning, completes, contradicts
from openclaw_memory.facts.trust.slots import stated_sort, thing_changed, with_value
from openclaw_memory.facts.trust.speaker import Speaker, meaning_for, meaning_of_fact

TOPICS: dict[Kind, str] = {
    "preference": "preferences",
    "rule": "behaviour",
    "fact": "facts",
    "decision": "decisions",
    "commitment": "commitments",
    "open_loop": "commitments",
}
REQUESTS = "requests"
"""The topic of requests that were made often enough to be kept."""
_REQUESTS_TO_STICK = 3
_REQUESTS_WATCHED = 500
ONE_OFF = "one_off"
"""The `by` of a note that records a correction meant for one occasion."""
_JUST_SAID = timedelta(minutes=15)
_SURE = 0.95
_ENDINGS = {
    "archive": ("archived", "stale"),
    "expire": ("archived", "expired"),
    "retire": ("archived", "retired"),
    "merge": ("archived", "merged"),
    "done": ("historical", "done"),
}


class FactFold:
    """`person` gives one name to all the addresses of a speaker. Not safe across threads."""

    def __init__(self, person: Callable[[str | None], object], cap: int) -> None:
        self.facts: dict[str, Fact] = {}
        self.notes: dict[str, Note] = {}
        self.archived_notes: set[str] = set()
        self.fact_of: dict[str, str] = {}
        """Each claim's fact."""
        self.filed_before = date.min
        self.events = 0
        self._person, self._cap = lru_cache(10_000)(person), cap
        self._speakers: defaultdict[object, Speaker] = defaultdict(Speaker)
        self._slots: dict[str, str] = {}
        self._would_replace: dict[str, str] = {}

    def take(self, event: FactEvent) -> None:
        """Events must come in order of time."""
        self.events += 1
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
        speaker = self._speakers[self._person(claim.sender)]
        meaning = meaning_for(claim.text, claim.name)
        if claim.kind == "done":
            for task in self._sharing_words(speaker, meaning):
                if task.kind in OPEN_KINDS and completes(meaning, meaning_of_fact(task)):
                    self._end(task, claim.at, "done")
        elif claim.kind == "one_off" and (corrected := self._just_said(speaker, claim)):
            text = with_value(corrected.content, claim.text)
            cites = (*corrected.evidence[-1:], *claim.cites)
            revised = replace(
                claim, text=text, kind=corrected.kind, replaces=corrected.id, cites=cites
            )
            self._state(speaker, revised, meaning_for(text, claim.name))
        elif claim.kind == "one_off" and (updated := self._updated(speaker, claim, meaning)):
            due = claim.due if updated.kind in OPEN_KINDS else None
            revised = replace(
                claim,
                kind=updated.kind,
                importance=updated.importance,
                replaces=updated.id,
                due=due,
            )
            self._state(speaker, revised, meaning)
        elif claim.kind in ("request", "one_off"):
            self._request(speaker, claim, meaning)
        else:
            self._state(speaker, claim, meaning)

    def _request(self, speaker: Speaker, claim: Claim, meaning: Meaning) -> None:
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
        asked = speaker.requests.setdefault(meaning.gist, [])
        asked.append(claim)
        if len(speaker.requests) > _REQUESTS_WATCHED:
            del speaker.requests[next(iter(speaker.requests))]
        if len(asked) == _REQUESTS_TO_STICK or meaning.gist in speaker.by_gist:
            for earlier in speaker.requests.pop(meaning.gist):
                request = replace(earlier, kind="preference", topic=REQUESTS, importance=2)
                self._state(speaker, replace(request, at=claim.at, correction=False), meaning)

    def _state(self, speaker: Speaker, claim: Claim, meaning: Meaning) -> None:
        replaced = self._current(claim.replaces)
        known = self.facts.get(speaker.by_gist.get(meaning.gist, ""))
        if known and known is not replaced and _is_repeat(claim, known):
            fact = self._repeat(known, claim)
        else:
            fact = _new_fact(claim, replaced)
            if claim.status == "active" or known is None:
                speaker.by_gist[meaning.gist] = fact.id
            if slot := claim.slot or (replaced and self._slots.get(replaced.id)):
                self._slots[fact.id] = slot
        self.fact_of[claim.id] = fact.id
        self.facts[fact.id] = fact
        if claim.status == "active":
            self._activate(fact, claim.at, replaced, correcting=claim.correction)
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
            last_verified=claim.at,
            correction=fact.correction or claim.correction,
            due=claim.due or fact.due,
            expires=claim.expires,
            working=True,
        )

    def _activate(
        self, fact: Fact, at: datetime, replaced: Fact | None = None, *, correcting: bool = False
    ) -> None:
        speaker, meaning = self._speakers[self._person(fact.subject)], meaning_of_fact(fact)
        outdated = {old.id: old for old in self._outdated(speaker, fact, at, correcting)}
        if replaced and replaced.id != fact.id:
            outdated[replaced.id] = replaced
        for old in outdated.values():
            self._leave(
                old, status="historical", reason="superseded", updated=at, superseded_by=fact.id
            )
        self.facts[fact.id] = replace(
            fact,
            status="active",
            reason=None,
            superseded_by=None,
            updated=at,
            supersedes=fact.supersedes or bool(outdated),
        )
        speaker.add(fact)
        speaker.latest = fact.id
        speaker.by_gist[meaning.gist] = fact.id
        if slot := self._slots.get(fact.id):
            speaker.by_slot[slot] = fact.id
        if len(speaker.active) > self._cap and (least := speaker.least_useful()):
            self._leave(self.facts[least], status="archived", reason="cap", updated=at)

    def _outdated(
        self, speaker: Speaker, fact: Fact, at: datetime, correcting: bool
    ) -> Iterator[Fact]:
        if fact.id in speaker.active:
            return
        meaning, slot = meaning_of_fact(fact), self._slots.get(fact.id)
        holder = self.facts.get(speaker.by_slot.get(slot or "", ""))
        if holder and holder.id != fact.id and _may_return(holder):
            yield holder
        for old in self._sharing_words(speaker, meaning):
            comparable = (old.kind in OPEN_KINDS) == (fact.kind in OPEN_KINDS)
            if comparable and contradicts(meaning, meaning_of_fact(old), correcting=correcting):
                yield old
        last = self.facts.get(speaker.latest or "")
        if correcting and last and last.id in speaker.active and at - last.updated <= _JUST_SAID:
            before = meaning_of_fact(last)
            if meaning.prefers and before.prefers and len(meaning.about) == len(before.about) == 1:
                yield last

    def _sharing_words(self, speaker: Speaker, meaning: Meaning) -> list[Fact]:
        wanted = meaning.words | meaning.rejected
        ids = set[str]().union(*(speaker.by_word.get(word, ()) for word in wanted))
        return [self.facts[id] for id in sorted(ids)]

    def _just_said(self, speaker: Speaker, claim: Claim) -> Fact | None:
        """The fact that a bare "no, it's 59" is about."""
        last = self.facts.get(speaker.latest or "")
        is_bare = claim.text.lower().startswith("it") or claim.text[:1].isdigit()
        if not last or last.id not in speaker.active or not is_bare or thing_changed(claim.text):
            return None
        rejected = meaning_for(claim.text, claim.name).rejected
        if rejected and rejected <= meaning_of_fact(last).words:
            return last
        sort = stated_sort(claim.text)
        is_recent = claim.session in last.sessions and claim.at - last.updated <= _JUST_SAID
        return last if is_recent and sort and sort == stated_sort(last.content) else None

    def _updated(self, speaker: Speaker, claim: Claim, meaning: Meaning) -> Fact | None:
        """The one fact that "dentist moved to the 19th" gives a new value."""
        if not (thing := thing_changed(claim.text)):
            return None
        named = [
            fact
            for fact in self._sharing_words(speaker, meaning)
            if thing <= meaning_of_fact(fact).words
            and stated_sort(fact.content) in ("date", "number")
        ]
        return named[0] if len(named) == 1 else None

    def _mark(self, mark: Mark) -> None:
        for id in self.notes.keys() & set(mark.targets):
            if mark.action == "archive":
                self.archived_notes.add(id)
            else:
                del self.notes[id]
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
            # It is no news about the fact, so neither its date nor its rank under the cap moves.
            self.facts[fact.id] = replace(fact, working=False)
        elif mark.action == "verify":
            sure = max(fact.confidence, _SURE)
            self._put(replace(fact, last_verified=mark.at, confidence=sure))
        else:
            if mark.action == "restore":
                fact = replace(fact, expires=None)
            pinned = fact.pinned or mark.action == "pin"
            replaced = self.facts.get(self._would_replace.pop(fact.id, ""))
            self._activate(replace(fact, pinned=pinned, working=True), mark.at, replaced)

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

    def _end(self, fact: Fact, at: datetime, action: str) -> None:
        status, reason = _ENDINGS[action]
        self._leave(fact, status=status, reason=reason, updated=at)

    def _leave(self, fact: Fact, **changes: Any) -> None:
        self._put(replace(fact, pinned=False, **changes))

    def _put(self, fact: Fact) -> None:
        self.facts[fact.id] = fact
        speaker = self._speakers[self._person(fact.subject)]
        (speaker.add if fact.status == "active" else speaker.remove)(fact)

    def _current(self, claim: str | None) -> Fact | None:
        return next(self._facts_of([claim]), None) if claim else None

    def _facts_of(self, claims: Iterable[str]) -> Iterator[Fact]:
        return (self.facts[self.fact_of[id]] for id in claims if id in self.fact_of)


def _is_repeat(claim: Claim, known: Fact) -> bool:
    """What was superseded or done, and is then said again, is a new fact with a new date."""
    return known.status != "historical" or claim.status != "active"


def _may_return(fact: Fact) -> bool:
    return fact.status == "active" or fact.reason in ("cap", "stale")


def _new_fact(claim: Claim, replaced: Fact | None) -> Fact:
    kind: Kind = next((kind for kind in TOPICS if kind == claim.kind), "fact")
    inherited = replaced.evidence if replaced and replaced.id in claim.cites else ()
    return Fact(
        id=claim.id,
        scope=claim.scope,
        kind=kind,
        content=claim.text,
        subject=claim.sender,
        speaker=claim.name,
        topic=claim.topic or TOPICS[kind],
        importance=claim.importance,
        confidence=claim.confidence,
        status=claim.status,
        by=claim.by,
        created=claim.at,
        updated=claim.at,
        last_verified=claim.at,
        evidence=inherited + tuple(id for id in claim.cites if id != claim.replaces),
        claims=(claim.id,),
        sessions=(claim.session,),
        seq=claim.seq,
        pinned=bool(
            replaced and replaced.pinned and claim.by != "rules" and claim.status == "active"
        ),
        correction=claim.correction,
        due=claim.due,
        expires=claim.expires,
    )
