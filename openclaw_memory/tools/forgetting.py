"""Forgetting by id, message, session or person."""

from openclaw_memory.agents import Agents
from openclaw_memory.records.chat import Chat
from openclaw_memory.records.results import Forgotten


async def forget(
    agents: Agents,
    *,
    chat: Chat | None = None,
    id: str | None = None,
    message_id: str | None = None,
    session: bool = False,
    person: str | None = None,
    dry_run: bool = False,
) -> Forgotten:
    raise NotImplementedError
