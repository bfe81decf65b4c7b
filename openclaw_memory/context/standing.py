"""Facts as sections of boot."""

from collections.abc import Iterable
from datetime import tzinfo

from openclaw_memory.context.lines import as_line
from openclaw_memory.core.records.base import short_id
from openclaw_memory.core.records.facts import Fact
from openclaw_memory.facts.selection import by_priority, wording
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


def standing(facts: Iterable[Fact], preface: str, budget: int, zone: tzinfo) -> str:
    """The most important facts that fit, grouped by kind, each group oldest first."""
    working = [fact for fact in facts if fact.working]
    budget -= _FRAME_TOKENS
    lines = {}
    for fact in by_priority(working):
        line = _line(fact, zone, is_attributed=preface == OF_A_ROOM)
        if (cost := estimate_tokens(line) + 1) <= budget:
            lines[fact.id], budget = line, budget - cost
    groups: dict[str, list[str]] = {heading: [] for heading in _GROUPS.values()}
    for fact in working:
        if fact.id in lines:
            groups[_GROUPS[fact.kind]].append(lines[fact.id])
    if preface == OF_A_PERSON:
        parts = ["\n".join((f"{heading}:", *shown)) for heading, shown in groups.items() if shown]
    else:
        parts = [line for shown in groups.values() for line in shown]
    return "\n".join((preface, *parts)) if parts else ""


def _line(fact: Fact, zone: tzinfo, *, is_attributed: bool) -> str:
    day = fact.created.astimezone(zone).date()
    speaker = f" {fact.speaker or fact.subject}" if is_attributed and fact.subject else ""
    return as_line(f"- [{short_id(fact.id)}] {day}{speaker}: {wording(fact, zone)}")
