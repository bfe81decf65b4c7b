"""Decides what is recorded, and turns it into events that are safe to store."""

import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from openclaw_memory.capture.cleaning import clean
from openclaw_memory.capture.queue import Waiting
from openclaw_memory.capture.redaction import redact
from openclaw_memory.core.audience import matches
from openclaw_memory.core.cache import clear_on_forgetting
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.records.base import event_id, random_id, system_clock
from openclaw_memory.core.records.chat import is_conversation, room_of
from openclaw_memory.core.records.events import MEMBERS_READ, MOVED, Activity, Message
from openclaw_memory.core.records.incoming import ACTIVITY_KINDS, ChatMessage
from openclaw_memory.core.records.parts import with_each

_CLOCK_SKEW = timedelta(minutes=5)
"""How far ahead of our clock a platform's may be. A later time is a mistake."""
_MAX_NAME_CHARS, _NAMES_KEPT = 100, 5000
# Enough beyond the cut for redaction to see the whole of a secret that straddles it.
_SECRET_MARGIN = 16_000


def sanitise(text: str, settings: Settings) -> str:
    """Text as it may be stored, searched for or shown to a model. Every way in goes through it."""
    return _sanitised(text, settings.capture.redact)


def _sanitised(text: str, secrets: tuple[re.Pattern[str], ...]) -> str:
    return with_each(clean(text), lambda it: redact(it, secrets))


@lru_cache(_NAMES_KEPT)
def _name(name: str, secrets: tuple[re.Pattern[str], ...]) -> str | None:
    return " ".join(_sanitised(name, secrets).split())[:_MAX_NAME_CHARS] or None


clear_on_forgetting(_name.cache_clear)


def is_future(time: datetime, now: datetime) -> bool:
    """Platforms go by the real time, even where the memory was given a clock that is behind it."""
    return time > now + _CLOCK_SKEW and time > system_clock() + _CLOCK_SKEW


def reason_to_skip(message: ChatMessage, settings: Settings) -> str | None:
    capture = settings.capture
    if not capture.enabled:
        return "capture_off"
    if not is_conversation(message.chat) and message.kind not in ACTIVITY_KINDS:
        return "not_conversation"
    if message.chat.kind == "group" and (capture.ignore_rooms or capture.rooms != ("*",)):
        room = room_of(message.chat) or ""
        if matches(room, capture.ignore_rooms) or not matches(room, capture.rooms):
            return "ignored_room"
    return None


class Intake:
    """Used by the writer's thread alone. The same message always gives the same event."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._nonce = random_id()

    def event(self, scope: str, waiting: Waiting) -> Message | Activity | None:
        """None if nothing is left once it is cleaned."""
        message, sender = waiting.message, waiting.sender
        if message.kind in (MOVED, MEMBERS_READ):
            id, at = event_id(scope, message.kind, message.text), waiting.received
            return Activity(id=id, scope=scope, at=at, kind=message.kind, text=message.text)
        if not (text := self._text(message)):
            return None
        session = message.chat.session_key
        at = self.time(message.at or waiting.received, waiting.received)
        source = (message.id,) if message.id else (self._nonce, str(waiting.ticket))
        id = event_id(scope, *source)
        if message.kind in ACTIVITY_KINDS:
            return Activity(
                id=id,
                scope=scope,
                at=at,
                session=session,
                kind=message.kind,
                text=text,
                sender=sender,
            )

        name = message.chat.sender_name if message.role == "user" else None
        room = message.chat.chat_name if message.chat.kind == "group" else None
        reply_to = event_id(scope, message.reply_to) if message.reply_to else None
        return Message(
            id=id,
            scope=scope,
            at=at,
            session=session,
            cites=(reply_to,) if reply_to and message.role != "user" else (),
            role=message.role,
            text=text,
            kind=None if message.kind == "final" else message.kind,
            sender=sender,
            name=name and _name(name, self._settings.capture.redact),
            message_id=message.id,
            reply_to=reply_to,
            edited_at=message.edited_at and self.time(message.edited_at, waiting.received),
            quoted=message.quoted,
            room=room and _name(room, self._settings.capture.redact),
            link=message.link,
        )

    def time(self, stated: datetime, received: datetime) -> datetime:
        """In UTC. A time in the future would stay the newest for good, so it becomes `received`."""
        if stated.utcoffset() is None:
            stated = stated.replace(tzinfo=self._settings.zone)
        return (received if is_future(stated, received) else stated).astimezone(UTC)

    def _text(self, message: ChatMessage) -> str:
        if message.role != "tool" and message.kind != "error":
            return sanitise(message.text, self._settings)
        limit = self._settings.capture.max_tool_chars
        return sanitise(message.text[: limit + _SECRET_MARGIN], self._settings)[:limit]
