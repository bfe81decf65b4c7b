"""The journal's events. Their JSON form is a stored format: add optional fields, never rename."""

from collections.abc import Collection
from datetime import datetime
from typing import Any, Literal

import msgspec

from openclaw_memory.core.records.base import BaseEvent, event_id
from openclaw_memory.core.records.chat import visible
from openclaw_memory.core.records.facts import FactEvent
from openclaw_memory.core.records.parts import has_parts, own_text, set_apart

Role = Literal["user", "assistant", "tool"]


class Message(BaseEvent, kw_only=True, tag="message"):
    """A turn of conversation. An edit is the same id again, with a later `edited_at`."""

    role: Role
    text: str
    kind: str | None = None
    """A reply is `final` (None), `block`, `tool` or `aborted`; a tool's is `call` or `result`."""
    sender: str | None = None
    """The address of who wrote it or, for the bot and its tools, of who was being answered."""
    name: str | None = None
    message_id: str | None = None
    reply_to: str | None = None
    """The event id of the message that it answers."""
    edited_at: datetime | None = None
    quoted: bool = False
    amended: bool = False
    """This edit only took forgotten words out of its quotes, so what cites it still holds."""
    room: str | None = None
    """What its room was called then."""
    link: str | None = None

    @property
    def author(self) -> str | None:
        """The person who wrote it, if one did."""
        return self.sender if self.role == "user" else None

    @property
    def speaker(self) -> str:
        if self.role != "user":
            return self.role
        return (self.name and visible(self.name)) or self.sender or "user"

    @property
    def own_text(self) -> str:
        """Without what it quotes, forwards or attaches."""
        return "" if self.quoted else own_text(self.text)

    @property
    def holds_others_words(self) -> bool:
        return self.quoted or has_parts(self.text)

    @property
    def marked_text(self) -> str:
        """For where nothing else would say that all of it is someone else's."""
        return set_apart(self.text, "forward") if self.quoted else self.text


class Summary(BaseEvent, kw_only=True, tag="summary"):
    """One line of Warm. It is an event of its own so that it goes when a message it cites goes."""

    week: str
    """The ISO week in the configured time zone: `2026-W07`."""
    text: str
    speaker: str
    by: str
    """The model that wrote it, or `rules`."""
    weight: float = 0
    """When a week is over its cap, the lightest lines leave Warm first."""


class Activity(BaseEvent, kw_only=True, tag="activity"):
    """Something that happened beside the conversation.

    Its kind is `error`, `decision`, `checkpoint`, `maintenance`, `run`, or a job's own marker.
    """

    kind: str
    text: str = ""
    sender: str | None = None
    data: dict[str, Any] = {}  # noqa: RUF012 (msgspec copies the default)


class Erased(BaseEvent, kw_only=True, tag="erased"):
    """A tombstone: these ids were forgotten, and may never be stored again."""

    ids: tuple[str, ...]
    sessions: tuple[str, ...] = ()
    """The sessions whose files held them."""


MOVED = "moved"
"""The kind of the activity that says a room continues the scope named in its text."""
MEMBERS_READ = "members_read"
"""The kind of the agent's activity that says direct chats have read rooms by `member_of`.

Its text is the platform. Which people and rooms is never stored.
"""

Event = Message | Summary | Activity | Erased | FactEvent


def moment_id(message: Message) -> str:
    """Who said it and when, hashed: an export may number a forgotten message differently."""
    second = str(int(message.at.timestamp()))
    return event_id(message.scope, "moment", message.role, message.sender or "", second)


def version_id(message: Message) -> str:
    """Erasing it takes only this wording of a message that holds others' words."""
    return message.id + event_id(message.scope, "version", str(message.edited_at))


def is_among(event: Event, ids: Collection[str]) -> bool:
    """Whether erasing these ids takes the event itself."""
    if isinstance(event, Message) and event.holds_others_words and version_id(event) in ids:
        return True
    return event.id in ids and not isinstance(event, Erased)


encode_event = msgspec.json.Encoder().encode
_decoder = msgspec.json.Decoder[Event](Event)
decode_event, decode_events = _decoder.decode, _decoder.decode_lines
