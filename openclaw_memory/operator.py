"""The operator's view, the only one that reaches across scopes."""

from functools import partial
from typing import TYPE_CHECKING, Any

from openclaw_memory.core.audience import Audience
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.errors import NotFound, Unavailable
from openclaw_memory.core.guard import describe
from openclaw_memory.core.records.chat import AGENT_SCOPE, Chat
from openclaw_memory.core.records.results import Hits
from openclaw_memory.runtime.agent import Agent
from openclaw_memory.store import ledger

if TYPE_CHECKING:
    from openclaw_memory.memory import Memory


class Operator:
    def __init__(self, memory: "Memory") -> None:
        self.agents, self.upkeep = memory._agents, memory._upkeep

    def settings(self, name: str) -> Settings:
        return self.agents.config.for_agent(name)

    async def agent(self, name: str) -> Agent:
        """An agent that exists already: looking at one never creates it."""
        if name not in (names := await self.agents.names()):
            raise NotFound(f"there is no agent {name!r}; there are: {', '.join(names)}")
        return self.agents.get(name)

    async def overview(self, name: str) -> dict[str, Any]:
        if not self.agents.config.for_agent(name).enabled:
            health = {"enabled": False, "messages": 0, "active_facts": 0, "dropped": 0}
            return {"health": health, "facts": [], "embeddings": {}}
        return await overview_of(await self.agent(name))

    async def search(
        self, name: str, query: str, limit: int = 10, *, explain: bool = False
    ) -> Hits:
        agent = await self.agent(name)
        await agent.sync()
        return await agent.search(await everyone(agent), query, limit, explain=explain)

    async def rebuild(self, name: str) -> None:
        """Draw every view again from the journal."""
        agent = await self.agent(name)
        await agent.flush()
        await agent.call(agent.store.rebuild)
        await agent.call(agent.tiers.tidy)


async def overview_of(agent: Agent) -> dict[str, Any]:
    """Health, facts and embeddings. With a failing disk it still answers, and says so."""
    overview: dict[str, Any] = {"health": _counters(agent), "facts": [], "embeddings": {}}
    for step in (agent.sync, partial(agent.call, partial(_add_stored, agent, overview))):
        try:
            await step()
        except Unavailable as error:
            overview["health"]["problems"].append(describe(error))
    overview["health"]["queued"] = len(agent.writer.queue)
    return overview


async def everyone(agent: Agent) -> Audience:
    """The operator as an audience: every scope, and the workspace's Markdown."""

    def scopes() -> tuple[str, ...]:
        with agent.store.database.read() as db:
            return tuple(ledger.scopes(db))

    return Audience(
        chat=Chat("operator", "direct", agent.name),
        reader="owner",
        home=AGENT_SCOPE,
        sender_ids=frozenset(),
        is_owner=True,
        is_moderator=True,
        scopes=await agent.call(scopes),
    )


def _counters(agent: Agent) -> dict[str, Any]:
    stats = agent.stats
    return {
        "enabled": True,
        "messages": 0,
        "active_facts": 0,
        "dropped": stats.dropped.total(),
        "dropped_by_reason": dict(+stats.dropped.copy()),
        "skipped": dict(+stats.skipped.copy()),
        "contexts": stats.counts["contexts"],
        "degraded": stats.counts["degraded"],
        "failures": dict(agent.guard.failures),
        "problems": [],
    }


def _add_stored(agent: Agent, overview: dict[str, Any]) -> None:
    health = overview["health"]
    health.update(_counters(agent), problems=health["problems"] + agent.store.journal.problems())
    with agent.store.database.read() as db:
        health["messages"] = ledger.count_messages(db)
        health["scopes"] = len(ledger.scopes(db))
        health["active_facts"], overview["facts"] = agent.knowledge.overview()
    overview["embeddings"] = agent.searcher.embedding_health()
