"""What the library hooks share: a lifetime, a handler's view of memory, and our own messages."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any, ClassVar, Self

from openclaw_memory import Chat, ChatMessage, Context, Memory, Signal, set_apart
from openclaw_memory_adapters.core.bridge import Answer, Bridge
from openclaw_memory_adapters.core.events import Event, Said

_ATTEMPTS = 3
_LONGEST_WAIT_SECONDS = 60

# Tasks inherit both, which is how a call deep inside a library is tied to the update behind it.
_handling: ContextVar[Said | None] = ContextVar("handling", default=None)
_speaking: ContextVar[bool] = ContextVar("speaking", default=False)


class ChatMemory:
    """Memory, as the handler of one update sees it. Nothing is recalled until it asks."""

    def __init__(self, bridge: Bridge, said: Said | None) -> None:
        self._bridge, self._said = bridge, said
        self._context: asyncio.Task[Context] | None = None

    def __deepcopy__(self, _: object) -> Self:
        return self  # slack-bolt copies a request's context for its lazy listeners.

    @property
    def chat(self) -> Chat | None:
        """For `memory.search` and `memory.tools`. None if the update belongs to no chat."""
        return self._bridge.members.fill(self._said.message.chat) if self._said else None

    @property
    def to_bot(self) -> bool:
        """Whether the message mentions the bot, answers it, or is in a chat with nobody else."""
        return self._said is not None and self._said.to_bot

    @property
    def text(self) -> str:
        """The message as readable text, with anything that it forwards as a quotation."""
        if (said := self._said) is None:
            return ""
        return set_apart(said.message.text, "forward") if said.message.quoted else said.message.text

    async def context(self) -> Context:
        """What the bot should know before it answers. It is worked out once."""
        if self._said is None:
            return Context()
        self._context = self._context or asyncio.create_task(self._work_out(self._said.message))
        return await asyncio.shield(self._context)

    async def messages(self, *, system: str = "") -> list[dict[str, str]]:
        """`Context.messages` for this message. In a room it says who is speaking."""
        name = self.chat.sender_name if self.chat and self.chat.kind == "group" else None
        gap = "\n" if self.text.startswith(">") else " "  # A quotation begins its line.
        text = f"{name}:{gap}{self.text}" if name else self.text
        return (await self.context()).messages(text, system=system)

    async def _work_out(self, message: ChatMessage) -> Context:
        chat = await self._bridge.members.filled(message.chat)
        return await self._bridge.memory.context(chat, message.text, id=message.id)


class Hook(ABC):
    """Memory inside a bot library. A `Memory` that is not open yet opens and closes with it."""

    platform: ClassVar[str]

    def __init__(self, memory: Memory, agent: str) -> None:
        self.memory = memory
        self._agent = agent
        self._bridge = Bridge(memory, agent, self.platform)
        if memory.settings(agent).recall.member_rooms:
            self._bridge.members.ask = self._rooms_of
        self._opening = asyncio.Lock()
        self._life: asyncio.Task[None] | None = None

    async def __aenter__(self) -> Self:
        await self.open()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def open(self) -> None:
        async with self._opening:
            if self._life is None:
                is_ours = not self.memory.is_open
                await self.memory.open()
                self._life = asyncio.create_task(self._live(is_ours))
                await asyncio.sleep(0)  # A task that has not begun would skip its `finally`.
                await self._bridge.start(self._recall)

    async def close(self) -> None:
        async with self._opening:
            if life := self._life:
                if not life.cancelling():
                    life.cancel()
                await asyncio.wait([life])
                self._life = None

    @abstractmethod
    async def _post(self, chat: Chat, text: str, whisper: dict[str, Any]) -> None:
        """Send plain text to a chat: within its limits, with no markup and no pings."""

    @abstractmethod
    async def _rooms_of(self, chat: Chat) -> list[str]:
        """The rooms that the platform says a direct chat's person can read."""

    def _recall(self, direct_chats: dict[str, str]) -> None:  # noqa: B027
        """Learn who each direct chat was with before the restart."""

    def _retry_after(self, error: Exception) -> float | None:
        """The seconds to wait, if the library raised this for a rate limit."""
        return None

    async def _send(self, call: Callable[[], Awaitable[object]]) -> None:
        """Make one call of the platform's API, waiting out its rate limit."""
        for _ in range(_ATTEMPTS - 1):
            try:
                await call()
                return
            except Exception as error:
                seconds = self._retry_after(error)
                if seconds is None or seconds > _LONGEST_WAIT_SECONDS:
                    raise
            await asyncio.sleep(seconds)
        await call()

    async def _receive(self, event: Event | None) -> bool:
        """Act on an event. True if it was our command, which the bot's handlers need not see."""
        answer = await self._bridge.receive(event)
        if answer and isinstance(event, Said):
            self._bridge.spawn("command", self._deliver(event, answer))
        return answer is not None

    def _enter(self, event: Event | None) -> ChatMemory:
        """Begin the handling of an update. What this task sends from now on answers it."""
        said = event if isinstance(event, Said) and event.message.role == "user" else None
        _handling.set(said)
        if said:
            self._bridge.members.refresh(said.message.chat)
        return ChatMemory(self._bridge, said)

    @property
    def _asked(self) -> Said | None:
        return _handling.get()

    def _sent(self, event: Event | None, *, is_edit: bool = False) -> None:
        """Note what a call of the platform's API did."""
        if not isinstance(event, Said):
            self._bridge.take(event)
        elif not _speaking.get():  # Our own messages repeat memories, and would outlive them.
            self._bridge.sent(event, self._asked, is_edit=is_edit)

    async def _deliver(self, asked: Said, answer: Answer) -> None:
        if text := await answer:
            await self._say(asked.message.chat, text, asked.whisper)

    async def _remind(self, signal: Signal) -> None:
        await self._say(signal.chat, signal.text, {})

    async def _say(self, chat: Chat, text: str, whisper: dict[str, Any]) -> None:
        token = _speaking.set(True)
        try:
            await self._post(chat, text, whisper)
        finally:
            _speaking.reset(token)

    async def _live(self, is_ours: bool) -> None:
        """A task, so that the queue is saved even where the loop just cancels all and ends."""
        stop_reminding = self.memory.signals.deliver_with(
            self._remind, platform=self.platform, agent=self._agent
        )
        try:
            await asyncio.Event().wait()
        finally:
            stop_reminding()
            await self._bridge.finish()
            if is_ours:
                await self.memory.close()
