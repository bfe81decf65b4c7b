"""Facts as sections of boot."""

from collections.abc import Iterable
from datetime import tzinfo

from openclaw_memory.context.budget import Entry
from openclaw_memory.context.lines import as_line
from openclaw_memory.core.records.base import short_id
from openclaw_memory.core.records.facts import Fact
from openclaw_memory.facts import profile
from openclaw_memory.facts.selection import qualified
from openclaw_memory.language.tokens import estimate_tokens

OF_A_PERSON = "This person's own words, with their dates. Where two differ, the later one holds."
OF_THE_OWNER = "How the owner has asked you to work."
OF_A_ROOM = "Pinned here by a moderator."

_FRAME_TOKENS = 80
"""For the preface and the headings."""


def standing(facts: Iterable[Fact], preface: str, budget: int, zone: tzinfo) -> tuple[Entry, ...]:
    """The best that fit. A person's are grouped by subject, each group oldest first."""
    working = [fact for fact in facts if fact.working]
    lines = {fact.id: _line(fact, zone, is_attributed=preface == OF_A_ROOM) for fact in working}
    room = budget - min(_FRAME_TOKENS, budget // 2)
    costs = {id: estimate_tokens(line.text) + 1 for id, line in lines.items()}
    shown = profile.chosen(working, lambda fact: costs[fact.id], room)
    entries = [Entry("", preface)]
    for heading, facts in (
        profile.grouped(shown) if preface == OF_A_PERSON else {"": shown}
    ).items():
        entries += [Entry("", f"{as_line(heading)}:")] * bool(heading)
        entries += (lines[fact.id] for fact in facts)
    return tuple(entries) if shown else ()


def _line(fact: Fact, zone: tzinfo, *, is_attributed: bool) -> Entry:
    label = f"- [{short_id(fact.id)}] {fact.created.astimezone(zone).date()}"
    words, ending = qualified(fact, zone)
    if is_attributed and fact.subject:
        return Entry(as_line(f"{fact.speaker or fact.subject}: {words}"), f"{label} ", ending, fact)
    return Entry(as_line(words), f"{label}: ", ending, fact)
