"""What the bot would be given for a message, with its cost. Nothing is recorded."""

import time
from typing import Literal
from urllib.parse import unquote

from msgspec import Struct

from openclaw_memory.core.audience import Reader, audience_of
from openclaw_memory.core.errors import InvalidInput
from openclaw_memory.core.records.chat import Chat
from openclaw_memory.core.records.results import Context
from openclaw_memory.language.tokens import estimate_tokens
from openclaw_memory.memory import Memory
from openclaw_memory.operator import Holdings, Operator


class Given(Struct, frozen=True, kw_only=True):
    context: Context
    rule: Reader | Literal["session"]
    """Which part of the audience rule applied."""
    tokens: dict[str, int]
    """The estimated cost of `boot`, `recall` and `recent`."""
    budget: int
    milliseconds: float


async def preview(memory: Memory, chat: Chat, text: str) -> Given:
    settings, start = Operator(memory).settings(chat.agent), time.perf_counter()
    context = await memory.context(chat, text, explain=True)
    elapsed = time.perf_counter() - start
    audience = audience_of(chat, settings)
    return Given(
        context=context,
        rule="session" if audience.only_session else audience.reader,
        tokens={
            "boot": estimate_tokens(context.boot),
            "recall": estimate_tokens(context.recall),
            "recent": sum(estimate_tokens(turn.text) for turn in context.recent),
        },
        budget=settings.recall.budget,
        milliseconds=elapsed * 1000,
    )


def chat_in(held: Holdings, scope: str, sender: str | None) -> Chat:
    """The latest session of a person or a room, where `sender` is who speaks in a room. Blocks."""
    kind, _, address = scope.partition(":")
    platform, _, id = address.partition(":")
    if kind not in ("person", "room") or not (platform and id):
        raise InvalidInput('choose a person or a room, written platform:id as in "telegram:42"')
    if sender and not sender.startswith(f"{platform}:"):
        raise InvalidInput(f"a speaker in this room is written {platform}:id")
    session = next((turn.session for turn in held.events.newest_turns(scope, 1)), "console")
    if kind == "person":
        return Chat(session, "direct", held.layout.agent, unquote(platform), sender_id=id)
    sender_id = sender.partition(":")[2] if sender else None
    return Chat(session, "group", held.layout.agent, unquote(platform), id, sender_id)
