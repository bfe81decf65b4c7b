"""Whether something that was said still holds, wherever it was changed.

A room's facts are folded without its members' direct chats. So what a person has since corrected in
private is worked out on reading, and all that comes of it is a remark with none of their words.
"""

from datetime import datetime
from functools import partial
from itertools import takewhile
from typing import Literal

from openclaw_memory.core.audience import Audience
from openclaw_memory.core.records.chat import PERSON, ROOM
from openclaw_memory.core.records.events import Event, Message
from openclaw_memory.core.records.facts import Claim, Fact
from openclaw_memory.facts import wording
from openclaw_memory.facts.new_facts import new_fact
from openclaw_memory.facts.selection import cached
from openclaw_memory.facts.snapshots import FactSnapshot, FactSnapshots
from openclaw_memory.facts.speaker import Speaker, wording_of
from openclaw_memory.language import cues
from openclaw_memory.language.analysis import term_set, words
from openclaw_memory.language.languages import STOP_WORDS

Verdict = Literal["", "may be outdated", "partly outdated", "outdated"]

_ONE_AT_A_TIME = (("home",), ("work",))
"""News of these puts the earlier word in doubt, though the two share none."""
_BRIEF = 200
_BY_A_PERSON = ("rules", "operator", "hand")


class Outdating:
    """For one request: it asks only about the lines that it is given. Blocks."""

    def __init__(
        self, snapshots: FactSnapshots, now: datetime, audience: Audience | None = None
    ) -> None:
        self._snapshots, self._now = snapshots, now
        self._own = audience.scopes if audience else ()
        self._crosses_scopes = not (audience and audience.only_session)
        self._known: dict[str, FactSnapshot] = {}

    def of_event(self, it: Event) -> Verdict:
        return self.of_message(it) if isinstance(it, Message) else self.of_claim(it.scope, it.id)

    def of_message(self, it: Message) -> Verdict:
        return self.of_source(it.scope, it.id, it.text) or self._of_its_words(it)

    def of_source(self, scope: str, id: str, text: str = "") -> Verdict:
        """Of a message, by its facts. With its `text`, "partly" if another of them stands."""
        if id in (known := self.known(scope)).retired_messages:
            return "outdated"
        if not (facts := known.facts_in(id)):
            return ""
        if "outdated" not in (verdicts := [*map(self.of_fact, facts)]):
            return "may be outdated" if any(verdicts) else ""
        standing = (it for it, said in zip(facts, verdicts, strict=True) if said != "outdated")
        return "partly outdated" if any(it.content in text for it in standing) else "outdated"

    def facts_in(self, scope: str, id: str) -> list[Fact]:
        """Those drawn from a message."""
        return self.known(scope).facts_in(id)

    def of_claim(self, scope: str, id: str) -> Verdict:
        fact = self.known(scope).fact(id)
        return self.of_fact(fact) if fact else ""

    def of_fact(self, fact: Fact) -> Verdict:
        if _has_ended(fact):
            return "outdated"
        if not (fact.subject and fact.scope.startswith(ROOM) and self._crosses_scopes):
            return ""
        return overtaken(fact, self.known(PERSON + fact.subject), self._now)

    def known(self, scope: str) -> FactSnapshot:
        if scope not in self._known:
            linked = self._own if scope in self._own else self._snapshots.linked(scope)
            self._known[scope] = self._snapshots.known(linked)
        return self._known[scope]

    def _of_its_words(self, it: Message) -> Verdict:
        """A room keeps few of its messages as facts, and any may have been corrected in private."""
        is_open = it.scope.startswith(ROOM) and len(it.text) <= _BRIEF and self._crosses_scopes
        if not (is_open and (author := it.author)):
            return ""
        if not (private := self.known(PERSON + author)).events or self.facts_in(it.scope, it.id):
            return ""
        said = cached(private, "newest", self._now, partial(_newest_first, private))
        later = takewhile(lambda entry: _last_word(entry[0]) >= it.at, said)
        own = term_set(it.text)
        if not any(_may_replace(new, len(own & its) / max(len(own), 1)) for new, its in later):
            return ""
        return "outdated" if self.of_fact(_as_statement(it)) == "outdated" else ""


def overtaken(old: Fact, private: FactSnapshot, now: datetime) -> Verdict:
    """What its speaker's direct chats have made of a statement in a room. The last word counts."""
    if not private.events:
        return ""
    since, own, doubt = max(old.updated, old.last_verified), term_set(old.content), False
    for new, its_terms in cached(private, "newest", now, partial(_newest_first, private)):
        if _last_word(new) < since:
            break
        if not (is_near := not own.isdisjoint(its_terms)) and old.subjects[:1] != new.subjects[:1]:
            continue
        if wording_of(new.content, new.speaker) == wording_of(old.content, old.speaker):
            if _has_ended(new):
                return "outdated"
            break
        if new.last_verified >= since and new.reason != "retired":
            if is_near and _replaces(new, old):
                return "outdated"
            doubt = doubt or _puts_in_doubt(new, old, is_near)
    return "may be outdated" if doubt else ""


def _may_replace(new: Fact, shared: float) -> bool:
    """A quick look. Unless it tells of a change, it must say much the same as the old words."""
    return shared >= 1 / 2 or (shared > 0 and (new.change or new.correction))


def _replaces(new: Fact, old: Fact) -> bool:
    """As it would, had both been said in one chat."""
    speaker, said = Speaker().among({old.id: old}), wording_of(new.content, new.speaker)
    speaker.add(old)
    claim = Claim(
        id=new.id,
        scope=new.scope,
        at=new.created,
        text=new.content,
        kind=new.kind,
        name=new.speaker,
        change=new.change,
        correction=new.correction,
    )
    return bool(speaker.outdated_by(claim, said) or (new.correction and speaker.denied_by(said)))


def _puts_in_doubt(new: Fact, old: Fact, shares_a_word: bool) -> bool:
    subject = old.subjects[:1] if old.subjects[:1] == new.subjects[:1] else ()
    if shares_a_word and (new.correction or (new.change and subject)):
        return True
    is_personal = cues.cues_in(old.content) & cues.cues_in(new.content) & cues.SELF
    if not (subject in _ONE_AT_A_TIME and is_personal):
        return False
    return new.change or new.correction or _gives_another(new, old)


def _gives_another(new: Fact, old: Fact) -> bool:
    """As "I live in Linz" does after "I live in Graz", and "I live with my sister" does not."""
    pairs = zip(words(new.content), words(old.content), strict=False)
    parting = next((pair for pair in pairs if pair[0] != pair[1]), ())
    wordings = wording_of(new.content, new.speaker), wording_of(old.content, old.speaker)
    return STOP_WORDS.isdisjoint(parting) and wording.corrects(*wordings)


def _as_statement(it: Message) -> Fact:
    said = Claim(id=it.id, scope=it.scope, at=it.at, text=it.own_text, sender=it.author, score=0)
    return new_fact(said, None)


def _has_ended(fact: Fact) -> bool:
    """Not a proposal that was turned down, which says nothing against the message behind it."""
    return fact.status == "historical" or (fact.reason == "retired" and fact.by in _BY_A_PERSON)


def _last_word(fact: Fact) -> datetime:
    return fact.updated if _has_ended(fact) else fact.last_verified


def _newest_first(known: FactSnapshot) -> list[tuple[Fact, frozenset[str]]]:
    facts = (it for it in known.facts.values() if it.status not in ("staged", "hypothesis"))
    hints = (hint.fact for hint in known.hints.values() if hint.fact)
    said = (*facts, *(it for it in hints if it.change or it.correction))
    ordered = sorted(said, key=lambda it: (_last_word(it), it.seq), reverse=True)
    return [(it, term_set(it.content)) for it in ordered]
