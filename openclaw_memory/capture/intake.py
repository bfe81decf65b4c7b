"""Decides what is recorded, and turns it into events that are safe to store."""

from datetime import UTC, datetime, timedelta

from cachetools import LRUCache

from openclaw_memory.audience import matches
from openclaw_memory.capture.cleaning import clean
from openclaw_memory.capture.queue import Waiting
from openclaw_memory.capture.redaction import redact
from openclaw_memory.config.settings import Settings
from openclaw_memory.records.base import event_id, random_id
from openclaw_memory.records.chat import is_conversation, room_of
from openclaw_memory.records.events import MOVED, Activity, Message
from openclaw_memory.records.incoming import ACTIVITY_KINDS, ChatMessage

_ANSWER_WINDOW = timedelta(minutes=30)
_MAX_NAME_CHARS = 100
# Enough beyond the cut for redaction to see the whole of a secret that straddles it.
_SECRET_MARGIN = 16_000


def sanitise(text: str, settings: Settings) -> str:
    """Text as it may be stored, searched for or shown to a model. Every way in goes through it."""
    return redact(clean(text), settings.capture.redact)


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
        self._last_asked: LRUCache[tuple[str, str, str | None], tuple[str, datetime]]
        self._last_asked = LRUCache(20_000)
        self._names: LRUCache[str, str] = LRUCache(5000)

    def event(self, scope: str, waiting: Waiting) -> Message | Activity | None:
        """None if nothing is left once it is cleaned."""
        message, sender = waiting.message, waiting.sender
        if message.kind == MOVED:
            id, at = event_id(scope, MOVED, message.text), waiting.received
            return Activity(id=id, scope=scope, at=at, kind=MOVED, text=message.text)
        if not (text := self._text(message)):
            return None
        session = message.chat.session_key
        at = self._in_utc(message.at or waiting.received)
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

        reply_to = event_id(scope, message.reply_to) if message.reply_to else None
        if message.role != "user":
            reply_to = reply_to or self._being_answered((scope, session, sender), at)
        elif not message.edited_at:
            self._last_asked[scope, session, sender] = (id, at)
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
            name=self._name(message.chat.sender_name) if message.role == "user" else None,
            message_id=message.id,
            reply_to=reply_to,
            edited_at=message.edited_at and self._in_utc(message.edited_at),
            quoted=message.quoted,
        )

    def _text(self, message: ChatMessage) -> str:
        if message.role != "tool" and message.kind != "error":
            return sanitise(message.text, self._settings)
        limit = self._settings.capture.max_tool_chars
        return sanitise(message.text[: limit + _SECRET_MARGIN], self._settings)[:limit]

    def _name(self, name: str | None) -> str | None:
        if name is None:
            return None
        if (safe := self._names.get(name)) is None:
            safe = " ".join(sanitise(name, self._settings).split())[:_MAX_NAME_CHARS]
            self._names[name] = safe
        return safe or None

    def _being_answered(self, chat: tuple[str, str, str | None], at: datetime) -> str | None:
        asked = self._last_asked.get(chat)
        return asked[0] if asked and abs(at - asked[1]) <= _ANSWER_WINDOW else None

    def _in_utc(self, time: datetime) -> datetime:
        if time.utcoffset() is None:
            time = time.replace(tzinfo=self._settings.zone)
        return time.astimezone(UTC)
