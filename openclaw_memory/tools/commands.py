"""Chat commands, the same on every platform."""

from openclaw_memory.agents import Agents
from openclaw_memory.records.chat import Chat


class Commands:
    def __init__(self, agents: Agents) -> None:
        self._agents = agents

    async def answer(self, chat: Chat, text: str) -> str | None:
        """The plain-text answer, or None if this is not one of our commands or they are off."""
        raise NotImplementedError
