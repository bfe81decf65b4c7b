"""What a platform's wire format is translated into."""

import json
import re
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from openclaw_memory import Chat, ChatMessage, InvalidInput

SHARED = ":shared"
"""Ends the id under which the first release recorded what a message shared."""

_T = TypeVar("_T")
_ABOUT_A_MEMBER = re.compile(r"/(memory (un)?block|forget user)\b", re.IGNORECASE)


class Said(Struct):
    """A message, new or edited, by a person or by the bot."""

    message: ChatMessage
    to_bot: bool = True
    """Whether it mentions the bot, answers it, or is in a chat with nobody else."""
    hidden: bool = False
    """Whether the rest of its room cannot see it, so that the room must not remember it."""
    command: str | None = None
    """The text as a chat command, if it has the form of one."""
    whisper: dict[str, Any] = {}
    """If it is hidden, the arguments with which a message that answers it is hidden too."""


class Deleted(Struct):
    chats: list[Chat]
    """Every chat that the messages may have been recorded under, the likeliest first."""
    ids: list[str]
    for_good: bool = True
    """Whether to refuse these ids from now on, in case a late delivery is still to come."""


class Moved(Struct):
    old: Chat
    new: Chat


Event = Said | Deleted | Moved


def chat_in(
    agent: str,
    platform: str,
    kind: str,
    id: str | None,
    sender: str | None,
    name: str | None,
    title: str | None = None,
    *,
    key: str | None = None,
    topic: str | None = None,
    thread: str | None = None,
) -> Chat:
    """A `direct` chat, `group` or `channel`, the same whether it is heard live or imported.

    Its session key is in OpenClaw's grammar, such as `agent:main:telegram:group:-100:topic:7`.
    That names the chat by `key`, or else by its person or its id.
    """
    key = (key or sender or "").lower() if kind == "direct" else key or id
    session = f"agent:{agent}:{platform}:{kind}:{key}"
    session += (f":topic:{topic}" if topic else "") + (f":thread:{thread}" if thread else "")
    audience: Literal["direct", "group"] = "direct" if kind == "direct" else "group"
    return Chat(session, audience, agent, platform, id, sender, name, title)


def user_of(chat: Chat) -> str:
    """The sender's id on their platform, without Slack's workspace."""
    return (chat.sender_id or "").rpartition(":")[2]


def in_private(chat: Chat) -> Chat:
    """The direct chat of a room's sender."""
    who = chat.sender_id, chat.sender_name
    return chat_in(chat.agent, chat.platform or "", "direct", None, *who, key=user_of(chat))


def key_part(chat: Chat, name: Literal["topic", "thread"]) -> str | None:
    """The topic or thread in a chat's session key."""
    _, found, rest = chat.session_key.rpartition(f":{name}:")
    return rest if found else None


def as_command(text: str, named: str | None = None) -> str | None:
    """`named` is the id of the user whom the message points at.

    It stands in for their name in a moderator's command, since anyone can take any name.
    """
    if named and (order := _ABOUT_A_MEMBER.match(text)):
        return f"{order[0]} {named}"
    return text if text.startswith("/") else None


def parse(payload: Any, shape: type[_T]) -> _T:
    """A platform's payload, as bytes or parsed, with the fields that we use checked."""
    try:
        value = json.loads(payload) if isinstance(payload, bytes) else payload
        return msgspec.convert(value, shape, strict=False)
    except (ValueError, RecursionError) as error:
        raise InvalidInput(f"the payload is not what the platform sends: {error!s:.200}") from None
