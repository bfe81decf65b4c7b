"""Who is talking, and the scope that owns what they say."""

import unicodedata
from collections.abc import Collection
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Literal, get_args
from urllib.parse import quote

from msgspec import Meta, Struct
from msgspec.structs import force_setattr

from openclaw_memory.core.cache import clear_on_forgetting
from openclaw_memory.core.errors import InvalidInput

ChatKind = Literal["direct", "group", "subagent", "cron", "heartbeat"]

MAX_KEY_LENGTH = 4096

# What `checked_key` and `optional_key` make a string of. Telegram's ids are numbers.
if TYPE_CHECKING:
    Id = str
    OptionalId = str | None
else:
    _LONGEST = {"maxLength": MAX_KEY_LENGTH}
    Id = Annotated[str, Meta(extra_json_schema={**_LONGEST, "minLength": 1})] | int
    OptionalId = Annotated[str, Meta(extra_json_schema=_LONGEST)] | int | None

MAX_MEMBERSHIPS = 10_000
PERSON, ROOM = "person:", "room:"
AGENT_SCOPE = "agent"
"""Owns what belongs to no chat: job runs, and what sub-agents and cron runs write."""

_KINDS = get_args(ChatKind)
_OPTIONAL_FIELDS = ("platform", "chat_id", "sender_id")
_BLANK_SIGNS = "\u115f\u1160\u2800\u3164\uffa0\U0001d159"
"""Unicode calls them letters or symbols, but they draw nothing."""
_UNSEEN = ("Cc", "Cf", "Me", "Mn", "Zl", "Zp", "Zs")


class Chat(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One sender in one conversation. It decides where a message is kept and what may be recalled.

    The default kind is `group`, the one that is shown the least.
    """

    session_key: Id
    kind: ChatKind = "group"
    agent: Id = "main"
    platform: str | None = None
    chat_id: OptionalId = None
    sender_id: OptionalId = None
    sender_name: str | None = None
    chat_name: str | None = None
    """A room's name, such as `#ops`."""
    member_of: Collection[Id | int] | None = ()
    """The `chat_id`s of the rooms on this platform that the sender can read now.

    A direct chat sees those rooms too. Other chats ignore it, and it is never stored.
    """

    def __post_init__(self) -> None:
        if self.kind not in _KINDS:
            raise InvalidInput(f"kind must be one of {', '.join(_KINDS)}, not {self.kind!r}")
        force_setattr(self, "session_key", checked_key("session_key", self.session_key))
        force_setattr(self, "agent", checked_key("agent", self.agent))
        for name in _OPTIONAL_FIELDS:
            if (value := getattr(self, name)) is not None:
                force_setattr(self, name, optional_key(name, value))
        for name in ("sender_name", "chat_name"):
            if (value := getattr(self, name)) is not None:
                force_setattr(self, name, visible(optional_key(name, value)))
        if self.member_of != ():
            force_setattr(self, "member_of", _checked_rooms(self.member_of))


def _checked_rooms(ids: object) -> tuple[str, ...]:
    if ids is None:
        return ()
    if isinstance(ids, str | bytes) or not isinstance(ids, Collection):
        raise InvalidInput("member_of must be a list of chat ids")
    if len(ids) > MAX_MEMBERSHIPS:
        raise InvalidInput(f"member_of may name {MAX_MEMBERSHIPS} rooms at most")
    return tuple(checked_key("each id in member_of", id) for id in ids)


def checked_key(name: str, value: object) -> str:
    """`value` as a storable id. Numbers are welcome, since platforms hand out numeric ids."""
    if type(value) is int:
        return str(value)
    if not isinstance(value, str) or not value:
        raise InvalidInput(f"{name} must be a non-empty string")
    if len(value) > MAX_KEY_LENGTH:
        raise InvalidInput(f"{name} is longer than {MAX_KEY_LENGTH} characters")
    if value.isprintable():
        return value
    # Escaped rather than replaced, so that ids which differ only in these characters stay apart.
    return value.encode(errors="backslashreplace").decode().replace("\0", "\\x00")


def optional_key(name: str, value: object) -> str | None:
    return None if value is None or value == "" else checked_key(name, value)


@lru_cache(maxsize=256)
def visible(name: str | None) -> str | None:
    """The name, unless nothing of it would be seen."""
    if not name or (name[0].isalnum() and name[0] not in _BLANK_SIGNS):
        return name or None
    shown = (c for c in name if c not in _BLANK_SIGNS)
    return name if any(unicodedata.category(c) not in _UNSEEN for c in shown) else None


clear_on_forgetting(visible.cache_clear)


def sender_of(chat: Chat) -> str | None:
    """The sender's address, as the config writes it: `telegram:42`."""
    return f"{platform_of(chat)}:{chat.sender_id}" if chat.sender_id else None


def room_of(chat: Chat) -> str | None:
    """The address of the room, if this is one: `slack:T1:C01`."""
    return f"{platform_of(chat)}:{chat.chat_id}" if chat.kind == "group" and chat.chat_id else None


def rooms_joined(chat: Chat) -> frozenset[str]:
    """The scopes of `member_of`."""
    start = f"{ROOM}{platform_of(chat)}:"
    return frozenset(f"{start}{id}" for id in chat.member_of or ())


def chat_id_of(room_scope: str) -> str:
    return room_scope.removeprefix(ROOM).partition(":")[2]


def scope_of(chat: Chat) -> str:
    """The scope that owns this chat's memories."""
    if chat.kind == "direct" and (sender := sender_of(chat)):
        return PERSON + sender
    if not is_conversation(chat):
        return AGENT_SCOPE
    if room := room_of(chat):
        return ROOM + room
    # A session key alone identifies nobody, so such a chat shares with no other.
    parts = (chat.kind, chat.platform, chat.chat_id, chat.session_key, chat.sender_id)
    return "session:" + ":".join(quote(part or "", safe="") for part in parts)


def is_conversation(chat: Chat) -> bool:
    return chat.kind in ("direct", "group")


def platform_of(chat: Chat) -> str:
    """As addresses and scopes write it. Ids may hold colons, so the platform may not."""
    platform = chat.platform or "local"
    return platform if platform.isalnum() else quote(platform, safe="")
