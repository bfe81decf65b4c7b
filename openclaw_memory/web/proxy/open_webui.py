"""What Open WebUI says about its user, and what it writes in their name."""

import json
import re
from base64 import urlsafe_b64decode
from collections.abc import Mapping
from urllib.parse import unquote

from openclaw_memory.core.errors import InvalidInput
from openclaw_memory.core.records.chat import Chat

HEADER_PREFIX = "x-openwebui-"

_PLATFORM = "openwebui"
_TEMPORARY_CHATS = ("temporary:", "local:")
_TASK = "### Task:"
_CHORES = (
    _TASK,
    "Here are the images from the tool results above.",
    "History:\nUSER:",
    "History:\nASSISTANT:",
    "History:\nSYSTEM:",
    "Query: ",
    "Review the completed conversation turn",
    "You have been provided with a set of responses from various models",
    "Your task is to reflect the speaker's likely facial expression",
)
"""How its default templates begin, for titles, tags, the choice of a tool and the like."""
_ATTACHED_FILES = re.compile(r"\A<attached_files>\n.*?</attached_files>\s*", re.DOTALL)
_CODE_INTERPRETER = "\n\n#### Code Interpreter\n"


def chat_of(headers: Mapping[str, str], agent: str) -> Chat | None:
    """None if no user is named, or for a chat that Open WebUI itself does not keep."""
    chat_id, (user, name) = headers.get("X-OpenWebUI-Chat-Id", ""), _user(headers)
    if not user or chat_id.startswith(_TEMPORARY_CHATS):
        return None
    private = chat_id and not chat_id.startswith("channel:")
    return Chat(
        chat_id or "proxy", "direct" if private else "group", agent, _PLATFORM, chat_id, user, name
    )


def own_words(chat: Chat, text: str) -> str | None:
    """What the person typed; None if Open WebUI is asking in their name.

    It may send no headers, as under `--single-user`, so its unmistakable forms count for any chat.
    """
    is_task = text.startswith(_TASK)
    if is_task and "</chat_history>" in text:
        return None
    if is_task and "</source>" in text:  # Retrieved documents come first.
        text = text.rpartition("</context>")[2].rpartition("</user_query>")[2].strip()
    elif chat.platform == _PLATFORM and text.startswith(_CHORES):
        return None
    return _ATTACHED_FILES.sub("", text).partition(_CODE_INTERPRETER)[0]


def _user(headers: Mapping[str, str]) -> tuple[str | None, str]:
    if not (token := headers.get("X-OpenWebUI-User-Jwt")):
        return headers.get("X-OpenWebUI-User-Id"), unquote(headers.get("X-OpenWebUI-User-Name", ""))
    # The signature is not checked: whoever holds the proxy key may name any sender as it is.
    try:
        claims = json.loads(urlsafe_b64decode(token.split(".")[1] + "=="))
        return str(claims["sub"]), str(claims.get("name", ""))
    except (ValueError, LookupError, TypeError, RecursionError):
        raise InvalidInput("X-OpenWebUI-User-Jwt must be a JWT with a `sub`") from None
