"""Facts as sections of boot."""

from collections.abc import Iterable
from datetime import tzinfo

from openclaw_memory.context.budget import Entry
from openclaw_memory.context.lines import as_line
from openclaw_memory.core.records.base import short_id
from openclaw_memory.core.records.facts import Fact
from openclaw_memory.facts.selection import by_priority, qualified
from openclaw_memory.language.tokens import estimate_tokens

OF_A_PERSON = 'What this person has told you, with its date. "I" and "my" are theirs.'
OF_THE_OWNER = "How the owner has asked you to work."
OF_A_ROOM = "Pinned here by a moderator."

_GROUPS = {
    "rule": "How to behave",
    "preference": "Preferences",
    "fact": "Facts",
    "decision": "Decisions",
    "commitment": "Still open",
    "open_loop": "Still open",
}
_FRAME_TOKENS = 45


def standing(facts: Iterable[Fact], preface: str, budget: int, zone: tzinfo) -> tuple[Entry, ...]:
    """The most important facts that fit, grouped by kind, each group oldest first."""
    working = [fact for fact in facts if fact.working]
    budget -= _FRAME_TOKENS
    lines = {}
    for fact in by_priority(working):
        line = _line(fact, zone, is_attributed=preface == OF_A_ROOM)
        if (cost := estimate_tokens(line.text) + 1) <= budget:
            lines[fact.id], budget = line, budget - cost
    groups: dict[str, list[Entry]] = {heading: [] for heading in _GROUPS.values()}
    for fact in working:
        if fact.id in lines:
            groups[_GROUPS[fact.kind]].append(lines[fact.id])
    entries = [Entry("", preface)]
    for heading, shown in groups.items():
        entries += [Entry("", f"{heading}:"), *shown] if shown and preface == OF_A_PERSON else shown
    return tuple(entries) if lines else ()


def _line(fact: Fact, zone: tzinfo, *, is_attributed: bool) -> Entry:
    label = f"- [{short_id(fact.id)}] {fact.created.astimezone(zone).date()}"
    words, ending = qualified(fact, zone)
    if is_attributed and fact.subject:
        return Entry(as_line(f"{fact.speaker or fact.subject}: {words}"), f"{label} ", ending, fact)
    return Entry(as_line(words), f"{label}: ", ending, fact)
