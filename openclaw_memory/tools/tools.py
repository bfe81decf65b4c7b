"""The agent's tools."""

from collections.abc import Mapping
from typing import Any, Literal

from openclaw_memory.agents import Agents
from openclaw_memory.records.chat import Chat
from openclaw_memory.upkeep.upkeep import Upkeep


class Tools:
    def __init__(self, agents: Agents, upkeep: Upkeep) -> None:
        self._agents, self._upkeep = agents, upkeep

    def definitions(
        self, style: Literal["plain", "openai", "anthropic"] = "plain", *, agent: str = "main"
    ) -> list[dict[str, Any]]:
        """Plain definitions have `name`, `description` and `parameters` (a JSON schema)."""
        raise NotImplementedError

    async def call(self, chat: Chat, name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Run a tool for this chat. `name` may have dots or underscores."""
        raise NotImplementedError
