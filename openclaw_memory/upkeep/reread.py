"""Reads old messages again with today's scorer, to mend a profile that an earlier one made."""

from typing import NamedTuple

from openclaw_memory.core.records.facts import Claim, Fact
from openclaw_memory.facts.selection import in_force
from openclaw_memory.language import scorer
from openclaw_memory.runtime.agent import Agent
from openclaw_memory.upkeep.cursors import Cursor
from openclaw_memory.upkeep.run import PIECE


class Mended(NamedTuple):
    scope: str
    gained: list[Fact]
    lost: list[Fact]


def reread(agent: Agent, scope: str, *, dry_run: bool) -> Mended:
    """Blocks. Running it again changes nothing."""
    events, knowledge = agent.events, agent.knowledge
    claims: list[Claim] = []
    for session in events.sessions(scope):
        through = 0
        while turns := Cursor("reread", scope, session, through).unread(events, PIECE):
            claims += knowledge.rereader.scored(turns, scorer.score)
            through = turns[-1].seq
    snapshots = knowledge.snapshots.of(scope), knowledge.snapshots.preview(scope, claims)
    before, after = ({fact.id: fact for fact in in_force(it, agent.clock())} for it in snapshots)
    if not dry_run:
        knowledge.rereader.commit(claims)
    gained = [fact for id, fact in after.items() if id not in before]
    return Mended(scope, gained, [fact for id, fact in before.items() if id not in after])
