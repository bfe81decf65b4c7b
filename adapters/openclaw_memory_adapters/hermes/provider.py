"""Hermes makes one provider for each agent, and its gateway one agent for each sender and chat."""

from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any
from uuid import uuid4

from agent.memory_provider import MemoryProvider
from cachetools import LRUCache
from hermes_constants import get_hermes_home
from msgspec.structs import replace

from openclaw_memory import Chat, SyncMemory
from openclaw_memory_adapters.agent_calls import run_tool, tool_schemas
from openclaw_memory_adapters.hermes.wrappers import with_parts_set_apart

_OPERATORS_SEATS = ("cli", "tui", "desktop", "acp")
_MAX_SESSIONS, _MAX_SHOWN, _MAX_UNANSWERED = 500, 2000, 8


@dataclass
class _History:
    """What Hermes holds of a session. It keeps whatever we add, so nothing is added twice."""

    turns: int = 0
    shown: LRUCache[int, bool] = field(default_factory=lambda: LRUCache(_MAX_SHOWN))

    def is_new(self, text: str) -> bool:
        is_new, self.shown[hash(text)] = hash(text) not in self.shown, True
        return is_new


_histories: LRUCache[str, _History] = LRUCache(_MAX_SESSIONS)
_lock = Lock()


class Provider(MemoryProvider):  # type: ignore[misc]
    name = "openclaw_memory"

    def __init__(self) -> None:
        self._home = get_hermes_home()
        self._chat: Chat | None = None
        self._unanswered: LRUCache[int, tuple[Chat, str]] = LRUCache(_MAX_UNANSWERED)

    @property
    def _memory(self) -> SyncMemory:
        with _lock:
            return _memory_in(self._home)

    def is_available(self) -> bool:
        return bool(self._memory.settings().enabled)

    def initialize(self, session_id: str, **about: Any) -> None:
        self._chat = _chat_of(session_id, about)
        self._memory.open()

    def on_session_switch(self, new_session_id: str, **_: Any) -> None:
        """After a compression too, which leaves only a summary of what was shown."""
        if self._chat:
            self._chat = replace(self._chat, session_key=new_session_id)
        with _lock:
            _histories.pop(new_session_id, None)

    def system_prompt_block(self) -> str:
        if (chat := self._chat) is None:
            return ""
        boot = self._memory.context(chat, "").boot
        _new_lines(boot, _history_of(chat))
        return boot

    def prefetch(self, query: str, **_: Any) -> str:
        """The message is recorded here, because an interrupted turn is never synced."""
        if (chat := self._chat) is None:
            return ""
        text, id = self._record(chat, query)
        with _lock:
            self._unanswered[hash(query)] = chat, id
        history = _history_of(chat)
        context = self._memory.context(chat, text, id=id, have_recent=history.turns)
        # Hermes never builds a session's system prompt again, so what changes in boot goes here.
        parts = _new_lines(context.boot, history), _new_recall(context.recall, history)
        return "\n\n".join(filter(None, parts))

    def sync_turn(self, user_content: str, assistant_content: str, **_: Any) -> None:
        if self._chat is None:
            return
        with _lock:
            asked = self._unanswered.pop(hash(user_content), None)
        # A message with a picture gets no prefetch.
        chat, id = asked or (self._chat, self._record(self._chat, user_content)[1])
        self._memory.record(chat, assistant_content, role="assistant", reply_to=id)
        _history_of(chat).turns += 2

    def get_tool_schemas(self) -> list[dict[str, Any]]:
        return tool_schemas(self._memory, "main")

    def handle_tool_call(self, tool_name: str, args: dict[str, Any], **_: Any) -> str:
        assert self._chat
        return run_tool(self._memory, self._chat, tool_name, args)

    def shutdown(self) -> None:
        """Other agents go on with the memory, but Hermes may now end without its exit handlers."""
        with self._memory.guard("hermes"):
            self._memory.flush()

    def _record(self, chat: Chat, message: str) -> tuple[str, str]:
        text, id = with_parts_set_apart(message, chat.sender_name), uuid4().hex
        self._memory.record(chat, text, id=id)
        return text, id


def register(plugins: Any) -> None:
    plugins.register_memory_provider(Provider())


@cache
def _memory_in(home: Path) -> SyncMemory:
    """One for each of Hermes's profiles."""
    return SyncMemory(home / "openclaw-memory", heartbeat=True)


def _history_of(chat: Chat) -> _History:
    with _lock:
        return _histories.setdefault(chat.session_key, _History())


def _new_lines(boot: str, history: _History) -> str:
    """Those that this session was not shown yet, under their headings."""
    lines, headings = [], {}
    with _lock:
        for line in boot.splitlines():
            if line.startswith("#"):
                headings = {"section": line}
            elif line.endswith(":"):
                headings["group"] = line
            elif line and history.is_new(line):
                lines += [*headings.values(), line]
                headings = {}
    return "\n".join(lines)


def _new_recall(block: str, history: _History) -> str:
    """Each recalled line starts with its id. The others are the block's frame."""
    with _lock:
        lines = [it for it in block.splitlines() if not it.startswith("[") or history.is_new(it)]
    return "\n".join(lines) if any(it.startswith("[") for it in lines) else ""


def _chat_of(session_id: str, about: dict[str, Any]) -> Chat:
    platform, sender, room = about.get("platform"), about.get("user_id"), about.get("chat_id")
    if platform == "cron" or about.get("agent_context", "primary") != "primary":
        return Chat(session_id, "cron" if platform == "cron" else "subagent")
    if platform in _OPERATORS_SEATS and not sender:
        return Chat(session_id, "direct", platform="cli", sender_id="user")
    # Hermes calls Slack's group DMs `dm` too. Only the id of one with a single person starts so.
    is_direct = about.get("chat_type") == "dm" and (platform != "slack" or str(room)[0] == "D")
    return Chat(
        session_id,
        "direct" if is_direct and sender else "group",
        platform=platform,
        chat_id=room or about.get("gateway_session_key"),
        chat_name=None if is_direct else about.get("chat_name"),
        sender_id=sender,
        sender_name=about.get("user_name"),
    )
