"""What the platforms' route adapters share."""

import time
from hmac import compare_digest

from cachetools import TTLCache
from msgspec.structs import replace

from openclaw_memory import Chat, ChatMessage, ConfigError, Memory, NotAllowed
from openclaw_memory_adapters.core.bridge import Bridge
from openclaw_memory_adapters.core.events import Event, Said

_MAX_AGE_SECONDS = 300


class PlatformRoute:
    def __init__(self, agent: str, platform: str) -> None:
        self._agent, self._platform = agent, platform
        self._current: Bridge | None = None
        self._pending: TTLCache[tuple[Chat, str | None], Said] = TTLCache(1024, _MAX_AGE_SECONDS)

    async def aopen(self, memory: Memory) -> None:
        """Take up the erasures that the last run left undone. The middleware calls it."""
        await self._bridge(memory).start(self._recall)

    async def aclose(self) -> None:
        """Finish the erasures that are under way. The middleware calls it."""
        if self._current:
            await self._current.finish()

    def _bridge(self, memory: Memory) -> Bridge:
        if self._current is None or self._current.memory is not memory:
            self._current = Bridge(memory, self._agent, self._platform)
        return self._current

    def _recall(self, direct_chats: dict[str, str]) -> None:
        """Learn who each direct chat was with before the restart."""

    def _note(self, said: Said) -> None:
        """Keep an event until its response is seen, but for the words: those are handed back."""
        message, command = replace(said.message, text=""), said.command and said.command.split()[0]
        self._pending[message.chat, message.id] = replace(said, message=message, command=command)

    def _noted(self, message: ChatMessage) -> Said | None:
        said = self._pending.pop((message.chat, message.id), None)
        return said and replace(said, message=message)


def to_answer(event: Event | None) -> ChatMessage | None:
    return event.message if isinstance(event, Said) and event.message.role == "user" else None


def required(name: str, secret: str) -> str:
    if not secret or not isinstance(secret, str):
        raise ConfigError(f"{name} must be a non-empty string; without it anyone could forge chat")
    return secret


def check_equal(given: str, expected: str, what: str) -> None:
    if not compare_digest(given.encode(errors="replace"), expected.encode()):
        raise NotAllowed(f"its {what} is missing or wrong")


def check_fresh(timestamp: str) -> None:
    """A signature stays valid for ever, so only its time stops a replay."""
    is_number = timestamp.isascii() and timestamp.isdecimal() and len(timestamp) < 12
    if not is_number or abs(time.time() - int(timestamp)) > _MAX_AGE_SECONDS:
        raise NotAllowed("its timestamp is missing, or over five minutes from this machine's clock")
