"""What a tool is."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal

from msgspec import Struct

from openclaw_memory.core.audience import Audience, audience_of
from openclaw_memory.core.records.chat import Chat, is_conversation, sender_of
from openclaw_memory.runtime.agent import Agent
from openclaw_memory.runtime.agents import Agents


class Arguments(Struct, forbid_unknown_fields=True):
    """A tool's arguments. None of them may name a scope: the caller's chat decides that."""


@dataclass(frozen=True)
class Call:
    """Who is calling a tool or giving a command."""

    agents: Agents
    agent: Agent
    audience: Audience

    @classmethod
    async def of(cls, agents: Agents, chat: Chat) -> "Call":
        """Waits until memory.db has all that this chat has said."""
        agent = agents.get(chat.agent)
        audience = audience_of(chat, agent.settings)
        await agent.sync(audience)
        return cls(
            agents, agent, await agent.call(lambda: agent.events.with_earlier_rooms(audience))
        )

    @property
    def chat(self) -> Chat:
        return self.audience.chat

    @property
    def sender(self) -> str | None:
        return sender_of(self.chat)

    @property
    def is_own(self) -> bool:
        """Whether this is the owner, or a run of the agent that is not on a stranger's behalf."""
        return self.audience.is_owner or not (is_conversation(self.chat) or self.sender)


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[Struct]
    run: Callable[[Call, Any], Awaitable[dict[str, Any]]]
    access: Literal["read", "write", "own"] = "write"
    """`own` is for the owner and the agent's own runs. A reader agent has only `read`."""
