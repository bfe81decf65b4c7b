"""Who a proxied request speaks for."""

from collections.abc import Mapping
from typing import cast
from urllib.parse import unquote

from openclaw_memory.errors import InvalidInput
from openclaw_memory.memory import Memory
from openclaw_memory.records.chat import Chat, ChatKind

HEADER_PREFIXES = ("x-memory-", "x-openwebui-")

_DEFAULT_SESSION = "proxy"
_ONLY_USER = "local:user"


def chat_of(headers: Mapping[str, str], memory: Memory, single_user: bool) -> Chat | None:
    """None if the request is to pass with no memory."""
    agent = headers.get("X-Memory-Agent") or "main"
    if sender := headers.get("X-Memory-Sender"):
        return _declared(headers, agent, sender, "group")
    if user := headers.get("X-OpenWebUI-User-Id"):
        return _from_open_webui(headers, agent, user)
    if single_user:
        owners = memory.settings(agent).owners
        return _declared(headers, agent, owners[0] if owners else _ONLY_USER, "direct")
    return _declared(headers, agent, None, "group") if headers.get("X-Memory-Session") else None


def own_words(chat: Chat, text: str) -> str | None:
    """What the person typed; None if Open WebUI is asking in their name, as for a title."""
    if chat.platform != "openwebui" or not text.startswith("### Task:"):
        return text
    if "<source" not in text:
        return None
    # Retrieved documents come first, and are not the person's.
    return text.rpartition("</context>")[2].rpartition("</user_query>")[2].strip()


def _declared(headers: Mapping[str, str], agent: str, sender: str | None, kind: ChatKind) -> Chat:
    platform, _, sender_id = (sender or "").partition(":")
    if sender and not (platform and sender_id):
        raise InvalidInput('X-Memory-Sender must be written platform:id, as in "telegram:42"')
    session, stated_kind = headers.get("X-Memory-Session"), headers.get("X-Memory-Kind")
    return Chat(
        session or _DEFAULT_SESSION,
        cast(ChatKind, stated_kind) or kind,
        agent,
        platform,
        chat_id=headers.get("X-Memory-Room") or (session if stated_kind == "group" else None),
        sender_id=sender_id,
        sender_name=unquote(headers.get("X-Memory-Name", "")),
    )


def _from_open_webui(headers: Mapping[str, str], agent: str, user: str) -> Chat | None:
    chat_id = headers.get("X-OpenWebUI-Chat-Id", "")
    if chat_id.startswith("local:"):  # A temporary chat, which Open WebUI itself does not keep.
        return None
    private = chat_id and not chat_id.startswith("channel:")
    return Chat(
        chat_id or _DEFAULT_SESSION,
        "direct" if private else "group",
        agent,
        "openwebui",
        chat_id=chat_id,
        sender_id=user,
        sender_name=unquote(headers.get("X-OpenWebUI-User-Name", "")),
    )
