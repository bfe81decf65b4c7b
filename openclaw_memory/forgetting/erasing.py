"""Carries out a plan, in an order that lets the same request be made again after a crash."""

from pathlib import Path
from secrets import token_hex
from typing import NamedTuple

from openclaw_memory.core.records.events import Erased, Event
from openclaw_memory.core.records.facts import Fact
from openclaw_memory.forgetting.plan import Plan
from openclaw_memory.journal import strays
from openclaw_memory.runtime.agent import Agent


class Outcome(NamedTuple):
    dry_run: bool
    removed: list[Event]
    facts: list[Fact]
    """Those that had no claim but the removed."""
    strays: dict[Path, set[str]]
    """Each stray copy, with the scopes that it held."""


def erase(plan: Plan, *, dry_run: bool) -> Outcome:
    """Stray copies first, then quotes and echoes, and their source last. Blocks."""
    agent, now = plan.agent, plan.agent.clock()
    before = {scope: agent.knowledge.snapshots.of(scope) for scope in plan.ids}
    copies = {path: {event.scope for event in strays.events(path)} for path in plan.strays}
    if copies and not dry_run:
        _purge_strays(plan, set[str]().union(*copies.values()))
    for scope, (edits, outdated) in () if dry_run else plan.traced.amendments.items():
        agent.events.append(scope, edits)
        agent.events.erase(scope, outdated, now)
    homes, removed = {origin.scope for origin in plan.origins}, []
    for scope in sorted(plan.ids, key=homes.__contains__):
        removed += agent.events.erase(scope, plan.ids[scope], now, dry_run=dry_run)
    if not dry_run:
        if agent.settings.inherit_from and not homes:  # What goes is another agent's.
            outdate_inherited(agent)
        agent.events.flush()
    gone = {event.id for event in removed}
    losing = (known.fact(e.id) for e in removed if (known := before.get(e.scope)))
    facts = {fact.id: fact for fact in losing if fact and gone.issuperset(fact.claims)}
    return Outcome(dry_run, removed, list(facts.values()), copies)


def outdate_inherited(heir: Agent) -> None:
    """A tombstone of nothing, at which each replica drops the prompts that it kept. Blocks."""
    for scope in heir.layout.owner_scopes:
        heir.events.erase(scope, [token_hex(8)], heir.clock())
    heir.events.flush()


def _purge_strays(plan: Plan, scopes: set[str]) -> None:
    events, ids = plan.agent.events, set[str]().union(*plan.ids.values())
    ids.update(*(amendment.outdated for amendment in plan.traced.amendments.values()))
    for scope in scopes:
        ids.update(event.id for event in events.with_dependants(scope, plan.ids.get(scope, ())))
        # A copy may have arrived after an earlier forget.
        ids.update(*(e.ids for e in events.journalled(scope) if isinstance(e, Erased)))
    with events.file_lock():
        for path in plan.strays:
            strays.purge(path, ids)
