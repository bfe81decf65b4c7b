"""What went and what is left, as far as whoever asked may know."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from openclaw_memory.core.audience import Audience
from openclaw_memory.core.records.base import short_id
from openclaw_memory.core.records.chat import AGENT_SCOPE
from openclaw_memory.core.records.events import Activity, Event, Message, Summary
from openclaw_memory.core.records.facts import Claim, Note
from openclaw_memory.core.records.results import Forgotten, Item
from openclaw_memory.facts.notes import is_read_by_all
from openclaw_memory.facts.selection import is_in_view
from openclaw_memory.forgetting.erasing import Outcome
from openclaw_memory.forgetting.leftovers import LISTED, Leftovers
from openclaw_memory.forgetting.plan import Plan
from openclaw_memory.forgetting.tracing import Likeness, TextEvent, author_of
from openclaw_memory.runtime.agent import Agent

_MAX_ITEMS = 1000
_ITEM_CHARS = 120


class Viewer(NamedTuple):
    """The chat that gets a report."""

    scopes: Sequence[str]
    may_read: Callable[[Event], bool]


STRANGER = Viewer((), lambda _: False)
"""What a chat is to every agent but its own."""


def viewer_of(agent: Agent, audience: Audience) -> Viewer:
    sources = {source.scope: source for source in agent.events.sources(audience)}

    def may_read(event: Event) -> bool:
        if event.scope == AGENT_SCOPE:
            return is_read_by_all(event)
        if isinstance(event, Claim) and event.scope in audience.scopes:
            fact = agent.knowledge.snapshots.known(audience.scopes).fact(event.id)
            if fact and is_in_view(audience, fact):
                return True
        is_reply = isinstance(event, Message) and event.role != "user"
        source = sources.get(event.scope)
        return bool(source and source.admits(event.session, None if is_reply else author_of(event)))

    return Viewer(audience.scopes, may_read)


def report(plan: Plan, outcome: Outcome, viewer: Viewer | None) -> Forgotten:
    """With no `viewer`, it is the operator's. Blocks."""
    agent, gone = plan.agent, {event.id: event for event in outcome.removed}
    may_read = viewer.may_read if viewer else lambda _: True
    leftovers, traced = Leftovers(agent), plan.traced
    copies = [p for p, held in outcome.strays.items() if not viewer or held & {*viewer.scopes}]
    alike = [it for id, it in traced.alike.items() if id not in gone and may_read(it.event)]
    remaining = [*plan.remaining, *map(leftovers.stray, copies), *_left_alone(agent, alike)]
    if gone or traced.sought.words:
        scopes = traced.searched.union(event.scope for event in outcome.removed)
        scopes = scopes.intersection(viewer.scopes) if viewer else scopes
        remaining += leftovers.holding(traced.sought, outcome.removed, scopes, operator=not viewer)
    if (drive := agent.layout.archive_drive) and gone and not drive.is_dir():
        remaining.append("the archive folder: it is away, and is cleaned when it is back")

    counted = (e for e in gone.values() if isinstance(e, Message | Summary | Activity | Note))
    erased = Counter(map(_kind, counted)) + Counter(fact=outcome.facts)
    texts = (e for e in gone.values() if outcome.dry_run and isinstance(e, TextEvent) and e.text)
    items = [_item(agent, event) for event in islice(filter(may_read, texts), _MAX_ITEMS)]
    return Forgotten(erased=dict(erased), remaining=remaining, items=items)


def together(reports: Sequence[Forgotten]) -> Forgotten:
    erased = sum((Counter(it.erased) for it in reports), Counter[str]())
    remaining = dict.fromkeys(line for it in reports for line in it.remaining)
    items = {(item.place, item.id): item for it in reports for item in it.items}
    listed = sorted(items.values(), key=lambda item: item.at)[:_MAX_ITEMS]
    return Forgotten(erased=dict(erased), remaining=list(remaining), items=listed)


def _item(agent: Agent, event: TextEvent) -> Item:
    text, place = " ".join(event.text.split()), _place(agent, event)
    text = text if len(text) <= _ITEM_CHARS else text[: _ITEM_CHARS - 1] + "…"
    return Item(id=short_id(event.id), kind=_kind(event), place=place, at=event.at, text=text)


def _left_alone(agent: Agent, alike: list[Likeness]) -> Iterator[str]:
    """The closest first, and without their text: a report may be stored in its turn."""
    alike.sort(key=lambda it: (it.is_quote, it.closeness), reverse=True)
    for is_quote, _, event in alike[:LISTED]:
        who = f"{event.speaker} said it too" if isinstance(event, Message) else "it has it too"
        why = who if is_quote else "it only resembles it"
        where = f"{_place(agent, event)}, {event.at.astimezone(agent.settings.zone).date()}"
        yield f"{_kind(event)} {short_id(event.id)}: {why}, so it was left alone ({where})"
    if more := len(alike[LISTED:]):
        yield f"{more} more that resemble it no more closely, and were left alone"


def _place(agent: Agent, event: Event) -> str:
    return event.scope if agent.name == "main" else f"{event.scope} of the agent {agent.name}"


def _kind(event: Event) -> str:
    return "fact" if isinstance(event, Claim) else str(event.__struct_config__.tag)
