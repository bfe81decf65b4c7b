"""OpenClaw's transcripts: an agent's SQLite database, or the JSONL files of earlier releases."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any, NamedTuple

from msgspec import Struct, convert, field

from openclaw_memory import Chat, ChatMessage
from openclaw_memory_adapters.importers import common
from openclaw_memory_adapters.importers.common import Entry, File, Found, Hints, time_of

_DATABASE = "openclaw-agent.sqlite"
_TABLES = "SELECT 1 FROM sqlite_master WHERE name = 'transcript_events'"
_EVENTS = """
SELECT session_id, session_key, chat_type, channel, event_json, {compressed}
FROM transcript_events LEFT JOIN session_windows USING (session_id) ORDER BY session_id, seq
"""
_HAS_ZSTD = "SELECT 1 FROM pragma_table_info('transcript_events') WHERE name = 'event_zstd'"

_OPERATOR = "openclaw:operator"
"""The plugin's address for whoever uses the host's command line or web UI."""
_REPLY_KINDS = {"toolUse": "tool", "aborted": "aborted"}

_AGENT = re.compile(r"agent:([^:]+):(.*)", re.DOTALL)
_ROOM = re.compile(r"(?s)([^:]+):(?:[^:]+:)??(?:group|channel|room):(.+?)(?::(?:topic|thread):.*)?")
_DIRECT = re.compile(r"(?s)(?:([^:]+):)?(?:[^:]+:)?(?:direct|dm):(.+?)(?::(?:topic|thread):.*)?")
_MACHINE = re.compile(r"(?:^|:)(?:subagent|cron|hook|acp|heartbeat)(?::|$)")
_MACHINE_PROMPT = re.compile(
    r"Read HEARTBEAT\.md|\[OpenClaw heartbeat|\[cron:|Pre-compaction memory flush"
    r"|A new session was started via|/(?:new|reset|compact|status|stop)\b"
)
_SYSTEM_LINES = re.compile(r"\A(?:System(?: \(untrusted\))?: \[\d{4}-[^\n]*+\n*+)++")
_METADATA = re.compile(
    r"(?:\[media attached[^\n]*+\n(?:To send [^\n]*+\n)?)?"
    r"Conversation info(?: \(untrusted metadata\):|: ⟦openclaw:ctx⟧)\n```json\n([^`]*+)```"
)
_ENVELOPE = re.compile(r"\[(Telegram|Discord|Slack|Signal) [^\n\]]{0,200}?\bid:(\w+) ")


class _Session(NamedTuple):
    key: str
    chat_type: str | None = None
    channel: str | None = None


class _Transport(Struct, rename="camel"):
    channel: str | None = None
    message_id: str | int | None = None


class _Identity(Struct, rename="camel"):
    account_id: str | None = None


class _Origin(Struct, rename="camel"):
    sender_id: str | int | None = None
    sender_name: str | None = None
    transport: _Transport = field(default_factory=_Transport)
    in_group: bool = False
    sender_is_owner: bool = False
    sender_identity: _Identity = field(default_factory=_Identity)


class _Provenance(Struct):
    kind: str | None = None


class _Message(Struct, rename={"origin": "__openclaw", "stop_reason": "stopReason"}):
    role: str
    content: str | list[Any] | None = None
    timestamp: str | float | None = None
    model: str | None = None
    stop_reason: str | None = None
    provenance: _Provenance = field(default_factory=_Provenance)
    origin: _Origin | None = None


class _Event(Struct):
    type: str | None = None
    id: str | int | None = None
    timestamp: str | float | None = None
    message: Any = None


def claim(files: Sequence[File]) -> list[File]:
    # The host has other databases, which it uses as locks. They are opened only if named.
    others = (f for f in files if f.path.suffix == ".sqlite" and f.path.name != _DATABASE)
    skipped = set(others) if len(files) > 1 else set()
    return [file for file in files if file not in skipped and _is_transcript(file)]


def _is_transcript(file: File) -> bool:
    if (head := file.head()).startswith("SQLite format 3"):
        return bool(list(file.rows(_TABLES)))
    first_line = head.lstrip().partition("\n")[0]
    is_event = re.search(r'"type"\s*:\s*"(?:session|message)"', first_line)
    return bool(is_event) and not common.has_key(first_line, "messages", "ts")


def read(files: Sequence[File], hints: Hints) -> Iterator[Entry]:
    indexes: dict[object, dict[str, _Session]] = {}
    for file in files:
        parts = file.path.parts
        agent = parts[-3] if parts[-4:-3] == ("agents",) else "main"
        if file.head().startswith("SQLite format 3"):
            for session, events in _stored_sessions(file):
                yield from _entries(session, events, agent, hints)
            continue
        if file.path.parent not in indexes:
            indexes[file.path.parent] = _index(file.neighbour("sessions.json"))
        name = file.path.name.partition(".jsonl")[0]
        session = indexes[file.path.parent].get(name.partition("-topic-")[0], _Session(name))
        yield from _entries(session, file.values(), agent, hints)


def _stored_sessions(file: File) -> Iterator[tuple[_Session, Iterator[Any]]]:
    compressed = "event_zstd" if list(file.rows(_HAS_ZSTD)) else "NULL"
    rows = file.rows(_EVENTS.format(compressed=compressed))
    for (id, key, chat_type, channel), group in groupby(rows, lambda row: row[:4]):
        yield _Session(key or id, chat_type, channel), _decoded(file, group)


def _decoded(file: File, rows: Iterable[tuple[Any, ...]]) -> Iterator[Any]:
    for number, (id, *_, text, blob) in enumerate(rows, 1):
        try:
            yield json.loads(text or file.expand(blob or b""))
        except (ValueError, RecursionError) as error:
            raise ValueError(f"event {number} of session {id} cannot be read ({error})") from None


def _index(file: File | None) -> dict[str, _Session]:
    """sessions.json, by session id. It lists only the latest session of each key."""
    sessions = {}
    for value in file.values() if file else ():
        for key, entry in convert(value, dict[str, dict[str, Any]]).items():
            channel = entry.get("channel") or entry.get("lastChannel")
            sessions[str(entry.get("sessionId"))] = _Session(key, entry.get("chatType"), channel)
    return sessions


def _entries(session: _Session, events: Iterable[Any], agent: str, hints: Hints) -> Iterator[Entry]:
    # A reply goes where its question went, since one session may hold many people's direct chats.
    asked: Entry = "a reply whose question is not in the transcript"
    reply_id = None
    for event in (convert(value, _Event) for value in events):
        if event.type != "message":
            continue
        message = convert(event.message, _Message)
        message.timestamp = message.timestamp or event.timestamp
        text, key = common.text_of(message.content), f"{event.id} {message.timestamp}"
        if message.role == "user":
            asked = _question(session, message, key, agent, hints)
            reply_id = None if isinstance(asked, str) or asked.key else f"{asked.message.id}:reply"
            yield _checked(asked)
        elif message.model == "delivery-mirror":
            yield "a copy of a reply"
        elif message.role != "assistant" or not text:
            yield common.TOOL_OUTPUT
        elif isinstance(asked, str):
            yield asked
        else:
            reply = ChatMessage(asked.message.chat, text, "assistant", reply_to=asked.message.id)
            reply.at = time_of(message.timestamp)
            reply.kind = _REPLY_KINDS.get(message.stop_reason or "")
            if reply.kind is None:
                reply.id, reply_id = reply_id, None
            yield _checked(Found(reply, None if reply.id else key))


def _checked(entry: Entry) -> Entry:
    if isinstance(entry, Found) and not entry.message.text.strip():
        return common.NO_TEXT
    return common.NO_DATE if isinstance(entry, Found) and not entry.message.at else entry


def _question(session: _Session, message: _Message, key: str, agent: str, hints: Hints) -> Entry:
    text, rest = _SYSTEM_LINES.sub("", common.text_of(message.content)), session.key
    if named := _AGENT.fullmatch(session.key):
        agent, rest = named.groups()
    if "incognito-" in rest:
        return "incognito"
    is_relayed = message.provenance.kind not in (None, "external_user")
    if is_relayed or _MACHINE.search(rest) or _MACHINE_PROMPT.match(text):
        return common.MACHINE_TURN

    origin = message.origin or _origin_in_text(text)
    chat = _chat(session, rest, origin, agent, hints)
    id, account = origin.transport.message_id, origin.sender_identity.account_id
    if id and chat.kind == "direct" and account not in (None, "default"):
        id = f"{account}:{id}"  # As the plugin does: each bot numbers messages for itself.
    question = ChatMessage(chat, text, id=str(id) if id else None, at=time_of(message.timestamp))
    return Found(question, None if id and message.origin else key)


def _chat(session: _Session, rest: str, origin: _Origin, agent: str, hints: Hints) -> Chat:
    channel = origin.transport.channel or session.channel
    if rest.startswith(("openai:", "openai-user:")):
        channel = channel or "webchat"  # Hooks are told this, and the transcript is not.
    sender, name = str(origin.sender_id or ""), origin.sender_name
    if room := _ROOM.fullmatch(rest):
        return Chat(session.key, "group", agent, room[1], room[2], sender, name)
    if origin.in_group or session.chat_type in ("group", "channel"):
        return Chat(session.key, "group", agent, channel, None, sender, name)
    if direct := _DIRECT.fullmatch(rest):
        channel, sender = direct[1] or channel, sender or direct[2]
    # A session that sessions.json no longer lists may name its sender, but not their platform.
    if not channel and hints.sender and hints.sender.partition(":")[2] == sender:
        channel = hints.sender.partition(":")[0]
    if not sender and (rest == "main" or rest.startswith(("dashboard:", "explicit:"))):
        operator = _OPERATOR if origin.sender_is_owner else None
        return common.on_console(session.key, hints.sender or operator, agent)
    return Chat(session.key, "direct", agent, channel, None, sender, name)


def _origin_in_text(text: str) -> _Origin:
    """Earlier releases name the sender only in a wrapper, which comes before anything typed."""
    if envelope := _ENVELOPE.match(text):
        return _Origin(envelope[2], transport=_Transport(envelope[1].lower()))
    with suppress(ValueError, RecursionError):
        if (block := _METADATA.match(text)) and isinstance(info := json.loads(block[1]), dict):
            name = info.get("sender") if isinstance(info.get("sender"), str) else None
            transport = _Transport(None, info.get("message_id"))
            return _Origin(info.get("sender_id"), name, transport, bool(info.get("is_group_chat")))
    return _Origin()
