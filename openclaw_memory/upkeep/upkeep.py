"""Upkeep, as the rest of the package sees it."""

from typing import Any

from openclaw_memory.agents import Agents
from openclaw_memory.llm.model import Model
from openclaw_memory.records.chat import Chat


class Upkeep:
    def __init__(self, agents: Agents, model: Model | None) -> None:
        self._agents = agents

    async def heartbeat(self, *, force: bool = False) -> dict[str, Any]:
        """Run what is due for every agent, and report on each job. Never raises."""
        return {}

    async def consolidate(self, chat: Chat) -> dict[str, Any]:
        raise NotImplementedError

    async def run(self) -> None:
        """Beat until cancelled."""

    async def warn_if_overdue(self) -> None:
        """Called on opening and then hourly, when nothing runs the heartbeat for the host."""

    async def aclose(self) -> None: ...
