"""One agent's health, for the operator and for the tool `memory.health`."""

from functools import partial
from typing import Any

from openclaw_memory.core.errors import Unavailable
from openclaw_memory.core.guard import describe
from openclaw_memory.runtime.agent import Agent


async def overview_of(agent: Agent) -> dict[str, Any]:
    """Health, facts and embeddings. With a failing disk it still answers, and says so."""
    health: dict[str, Any] = {"enabled": True, "messages": 0, "active_facts": 0, "problems": []}
    overview: dict[str, Any] = {"health": health, "facts": [], "embeddings": {}}

    def add_stored() -> None:
        health["problems"] += agent.events.problems()
        with agent.events.snapshot():
            health["messages"] = agent.events.count_messages()
            health["scopes"] = len(agent.events.scopes())
            health["active_facts"], overview["facts"] = agent.knowledge.overview()
        overview["embeddings"] = agent.embedding_health()

    for step in (agent.sync, partial(agent.call, add_stored)):
        try:
            await step()
        except Unavailable as error:
            health["problems"].append(describe(error))
    health.update(agent.health())
    return overview
