"""The route adapter for a bot with a JSON API of its own."""

import codecs
import json
from datetime import datetime
from typing import Any

import msgspec
from aiohttp import web

from openclaw_memory.core.errors import ConfigError, NotAllowed
from openclaw_memory.core.records.chat import Chat, Id
from openclaw_memory.core.records.incoming import ChatMessage
from openclaw_memory.memory import Memory
from openclaw_memory.web.access import bearer, is_key
from openclaw_memory.web.bodies import decode, json_response

_TEXT_PATHS: tuple[tuple[str | int, ...], ...] = (
    ("text",),
    ("reply",),
    ("message", "content"),
    ("choices", 0, "message", "content"),
    ("choices", 0, "delta", "content"),
)


class _Inbound(msgspec.Struct, gc=False):
    """Other fields are the bot's own."""

    chat: Chat
    text: str
    id: Id | None = None
    at: datetime | None = None
    edited_at: datetime | None = None
    reply_to: Id | None = None
    quoted: bool = False


class JsonRoute:
    """For a route that takes `{"chat": {...}, "text": "..."}` and answers with JSON or text.

    The body says who is talking, so its sender must be trusted: requests need
    `Authorization: Bearer <token>`. Pass `token=None` only if an earlier middleware sees to that.
    """

    def __init__(self, *, token: str | None) -> None:
        if token == "":
            raise ConfigError("JsonRoute's token is empty")
        self._token = token

    async def receive(
        self, memory: Memory, request: web.Request, body: bytes
    ) -> ChatMessage | web.Response:
        if self._token is not None and not is_key(bearer(request), self._token):
            raise NotAllowed("its Authorization header does not hold the route's bearer token")
        said = decode(body, _Inbound)
        chat, text = said.chat, said.text
        message = ChatMessage(
            chat, text, "user", said.id, said.at, said.edited_at, said.reply_to, said.quoted
        )
        is_command = text.startswith("/") and not (said.quoted or said.edited_at)
        if is_command and (answer := await memory.command(chat, text)):
            return json_response({"text": answer})
        memory.record(**msgspec.structs.asdict(message))
        return message

    def reply(
        self, memory: Memory, asked: ChatMessage, content_type: str, body: bytes
    ) -> str | None:
        if content_type == "application/json":
            return _text_in(body)
        try:
            # Not `final`, because a stream may have been cut inside a character.
            text = codecs.getincrementaldecoder("utf-8")().decode(body)
        except UnicodeDecodeError:
            return None
        if content_type == "text/event-stream":
            return "".join(_event_text(event) for event in text.replace("\r\n", "\n").split("\n\n"))
        if content_type.endswith(("ndjson", "jsonl")):
            return "".join(_text_in(line) or "" for line in text.split("\n"))
        return text if content_type.startswith(("text/", "application/octet-stream")) else None


def _event_text(event: str) -> str:
    lines = (line[5:].removeprefix(" ") for line in event.split("\n") if line.startswith("data:"))
    data = "\n".join(lines)
    if data.startswith("{"):
        return _text_in(data) or ""
    return "" if data == "[DONE]" else data


def _text_in(document: bytes | str) -> str | None:
    try:
        value = msgspec.json.decode(document)
    except (ValueError, RecursionError):
        try:
            value = json.loads(document)  # It takes lone surrogates.
        except (ValueError, RecursionError):
            return None
    if isinstance(value, str):
        return value
    for path in _TEXT_PATHS:
        found: Any = value
        try:
            for step in path:
                found = found[step]
        except (LookupError, TypeError):
            continue
        if isinstance(found, str):
            return found
    return None
