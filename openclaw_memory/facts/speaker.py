"""The trust gate: which of a speaker's facts a new claim repeats, replaces or closes."""

from collections.abc import Mapping
from copy import copy
from datetime import timedelta
from itertools import islice
from typing import Self

from msgspec import Struct
from msgspec.structs import astuple, replace

from openclaw_memory.core.records.facts import OPEN_KINDS, Claim, Fact
from openclaw_memory.facts import wording
from openclaw_memory.facts.profile import rank
from openclaw_memory.facts.wording import Wording
from openclaw_memory.language.analysis import terms

_JUST_SAID = timedelta(minutes=15)
_MOST_TASKS = 300


class Speaker(Struct, dict=True):
    """One person's active facts, indexed so that most claims are compared with few of them."""

    active: dict[str, Wording] = {}
    by_slot: dict[str, str] = {}
    by_wording: dict[Wording, str] = {}
    requests: dict[Wording, list[Claim]] = {}
    latest: str = ""
    _ranks: dict[str, tuple[bool, bool, float]] = {}
    _by_frame: dict[frozenset[str], set[str]] = {}
    _tasks: dict[str, None] = {}

    def among(self, facts: Mapping[str, Fact]) -> Self:
        """Where its ids are looked up."""
        self._facts = facts
        return self

    def fork(self) -> "Speaker":
        other = Speaker(*map(copy, astuple(self)))
        requests = {said: [*claims] for said, claims in self.requests.items()}
        by_frame = {frame: {*ids} for frame, ids in self._by_frame.items()}
        return replace(other, requests=requests, _by_frame=by_frame)

    def add(self, fact: Fact, said: Wording | None = None) -> None:
        said = said or self.active.get(fact.id) or wording_of(fact.content, fact.speaker)
        self.remove(fact)
        self.active[fact.id] = said
        self._ranks[fact.id] = fact.pinned, fact.working, rank(fact)
        self._by_frame.setdefault(said.frame, set()).add(fact.id)
        if fact.kind in OPEN_KINDS:
            self._tasks[fact.id] = None

    def remove(self, fact: Fact) -> None:
        if fact.reason != "cap":  # What was only crowded out is still to be done.
            self._tasks.pop(fact.id, None)
        if said := self.active.pop(fact.id, None):
            del self._ranks[fact.id]
            if others := self._by_frame.pop(frame := said.frame) - {fact.id}:
                self._by_frame[frame] = others

    def least_useful(self) -> Fact | None:
        """Of equals, the one that was confirmed longest ago."""
        least = self._facts[min(self._ranks, key=self._ranks.__getitem__)]
        return None if least.pinned else least

    def just_said(self, claim: Claim) -> Fact | None:
        last = self._facts[self.latest] if self.latest in self.active else None
        return last if last and claim.at - last.updated <= _JUST_SAID else None

    def outdated_by(self, claim: Claim, said: Wording) -> list[Fact]:
        """The facts that it plainly reverses, gives a new value for, or corrects."""
        is_change = claim.change or claim.correction
        lead = wording_of(wording.first_clause(claim.text), claim.name) if is_change else said
        alike = sorted(
            self._by_frame.get(said.frame, set()) | self._by_frame.get(lead.frame, set())
        )
        found = [
            id
            for id in alike
            if wording.reverses(lead, old := self.active[id])
            or wording.reverses(said, old)
            or wording.gives_new_value(said, old, is_change=is_change or claim.kind in OPEN_KINDS)
        ]
        if not found and is_change and not claim.text.endswith(("?", "？")):
            found = self._named_by(claim, lead)
        return [self._facts[id] for id in found if not self._facts[id].alarm]

    def denied_by(self, said: Wording) -> list[Fact]:
        return [self._facts[id] for id, old in self.active.items() if wording.denies(said, old)]

    def tasks(self) -> list[Fact]:
        """The open loops that were last heard of, the latest last."""
        return [self._facts[id] for id in islice(reversed(self._tasks), _MOST_TASKS)][::-1]

    def is_changed_by(self, claim: Claim) -> bool:
        """Whether it seems to tell of a change to something that is known, by naming it."""
        named, subjects = set(terms(claim.text)), set(claim.subjects)
        return claim.change and any(
            len(shared) * 2 >= len(frame) or subjects.intersection(self._facts[id].subjects[:1])
            for frame, ids in self._by_frame.items()
            if (shared := named & frame)
            for id in ids
        )

    def _named_by(self, claim: Claim, said: Wording) -> list[str]:
        """Only if it can mean just one of them."""
        found, olds = [], self.active.items()
        if said.values:
            found = [
                id
                for id, old in olds
                if wording.gives_new_value(said, old, is_change=True)
                # If a statement says more than that, the rest of it still holds.
                and (wording.surplus(old, said) <= 1 or self._facts[id].kind in OPEN_KINDS)
            ]
        if not found and claim.correction:
            found = [id for id, old in olds if wording.corrects(said, old)]
            if (last := self.just_said(claim)) and last.id in found:
                return [last.id]
            found = [] if wording.is_only_a_taste(said) else found
        return found if len(found) == 1 else []


def wording_of(text: str, name: str | None) -> Wording:
    """Without the speaker's name, so that "Ana lives in Porto" repeats her "I live in Porto"."""
    is_named = name and text.startswith((f"{name} ", f"{name}'s "))
    return Wording.of(text.partition(" ")[2] if is_named else text)
