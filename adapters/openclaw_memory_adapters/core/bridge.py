"""Carries a platform's events to `Memory`. The policy of every adapter and hook is here."""

import asyncio
import re
from collections.abc import Callable, Coroutine
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

from cachetools import LRUCache, TTLCache
from msgspec.structs import asdict, replace

from openclaw_memory import ChatMessage, Memory, Unavailable
from openclaw_memory_adapters.core.eraser import Eraser
from openclaw_memory_adapters.core.events import Deleted, Event, Moved, Said, in_private
from openclaw_memory_adapters.core.memberships import Memberships
from openclaw_memory_adapters.core.notebook import Notebook
from openclaw_memory_adapters.core.places import Places

PATIENCE = 1.0
"""Seconds that one step may hold an update back. Slack and Discord want an answer within three."""

_MAX_TASKS = 1000
_CLOSING_SECONDS = 5
_FAILED = "That did not work, because of a fault on my side. Please try again."
_SLOW = "I am working on it. Ask /memory in a moment to see the result."
_KEPT_APART = "Nobody else here saw that, so it is kept for our direct chat, and undone there."
_REMEMBER = re.compile(r"/remember(@\w+)?\s+\S", re.IGNORECASE)

Answer = asyncio.Future[str | None]
"""A chat command that is under way."""


class Bridge:
    def __init__(self, memory: Memory, agent: str, platform: str) -> None:
        self.memory, self.agent = memory, agent
        self.notebook = Notebook(memory, agent, platform)
        self.places = Places(self.notebook)
        self.eraser = Eraser(memory, self.notebook)
        self.members = Memberships(self.spawn)
        self._is_started = False
        self._tasks: set[asyncio.Task[None]] = set()
        self._commands: TTLCache[tuple[str | None, str], Answer] = TTLCache(4096, 3600)
        self._questions: TTLCache[tuple[str | None, str | None], Said] = TTLCache(8192, 1800)
        self._replies: LRUCache[tuple[str | None, str], ChatMessage] = LRUCache(4096)

    async def start(self, recall: Callable[[dict[str, str]], None]) -> None:
        """Go on from where the last run ended. `recall` is told who each direct chat is with."""

        async def resume() -> None:
            await self.places.load()
            recall(self.places.direct_chats())
            await asyncio.wait([await self.eraser.resume()], timeout=PATIENCE)

        if not self._is_started:
            self._is_started = True
            if starting := self.spawn("notebook", resume()):
                await asyncio.wait([starting], timeout=PATIENCE)

    async def receive(self, event: Event | None) -> Answer | None:
        """Act on an event. A result means that it was our command, which the bot need not see."""
        if isinstance(event, Said) and (answer := await self.command(event)):
            return answer
        if erasing := self.take(event):
            await asyncio.wait([erasing], timeout=PATIENCE)
        return None

    def take(self, event: Event | None) -> asyncio.Task[None] | None:
        """Act on an event that is no command, without waiting. An erasure goes on as a task."""
        match event:
            case Deleted():
                return self.eraser.add(event)
            case Moved():
                self.memory.move_room(event.old, event.new)
            case Said() if event.message.role == "assistant":
                self.sent(event, self._likely_question(event.message))
            case Said():
                return self._heard(event)
        return None

    def answered(self, reply: Said, asked: Said, *, is_edit: bool = False) -> None:
        """Record the answer to a slash command, and the command if that shows it to the room."""
        if asked.hidden and not reply.hidden:
            asked.hidden = False
            self._heard(asked)
        if reply.message.text:
            self.sent(reply, asked, is_edit=is_edit)

    def amend(self, said: Said) -> None:
        """Record a message again, now that more is known of it. Any real edit outranks this."""
        message = said.message
        if (at := message.edited_at or message.at) and self._is_wanted(said) and not said.hidden:
            self._record(replace(message, edited_at=at + timedelta(microseconds=1)))

    def sent(self, reply: Said, asked: Said | None, *, is_edit: bool = False) -> None:
        """Record what the bot sent while it was handling `asked`."""
        message = reply.message
        if reply.hidden:
            return
        key = (message.chat.chat_id, message.id or "")
        if earlier := self._replies.get(key):
            message = replace(message, chat=earlier.chat, at=earlier.at, reply_to=earlier.reply_to)
        elif asked and asked.message.chat.chat_id == message.chat.chat_id:
            if not self._is_wanted(asked):
                return
            chat = replace(asked.message.chat, session_key=message.chat.session_key)
            message = replace(message, chat=chat, reply_to=asked.message.id)
        if is_edit:
            # Our own clock, since a stream's edits can share the platform's one-second stamp.
            last = (earlier and earlier.edited_at) or datetime.min.replace(tzinfo=UTC)
            message.edited_at = max(datetime.now(UTC), last + timedelta(microseconds=1))
        if message.id:
            self._replies[key] = replace(message, text="")
        self._record(message)

    def may_be_command(self, said: Said) -> bool:
        return bool(said.command) and self.memory.settings(self.agent).commands.enabled

    async def command(self, said: Said) -> Answer | None:
        """Run one of our chat commands; None if this is not one."""
        message = said.message
        if not self.may_be_command(said) or message.quoted or message.edited_at:
            return None
        # A second delivery must not run it again: it could pass for a confirmation.
        key = (message.chat.chat_id, message.id or "")
        first = self._commands.get(key) if message.id else None
        answer = first or asyncio.create_task(self._run(said))
        if not first:
            self._commands[key] = answer
            answer.add_done_callback(partial(self._drop_words, key))
        await asyncio.wait([answer], timeout=PATIENCE)
        if answer.done() and answer.result() is None:
            return None
        return asyncio.create_task(_no_answer()) if first else answer

    def spawn(self, where: str, work: Coroutine[Any, Any, object]) -> asyncio.Task[None] | None:
        """Go on with `work` beside the bot. Its faults are counted, never raised."""

        async def guarded() -> None:
            with self.memory.guard(where):
                await work

        if len(self._tasks) >= _MAX_TASKS:
            work.close()
            self.memory.guard.trip(where, Unavailable("too much work is waiting already"))
            return None
        task = asyncio.create_task(guarded())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def finish(self) -> None:
        """Wait a little for answers that are under way, and longer for erasures."""
        if tasks := set(self._tasks):
            await asyncio.wait(tasks, timeout=_CLOSING_SECONDS)
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
        await self.eraser.finish()
        await self.notebook.settle(_CLOSING_SECONDS)
        self._is_started = False

    def _drop_words(self, key: tuple[str | None, str], answer: Answer) -> None:
        """They may be forgotten, and a second delivery needs only to know that there were some."""
        self._commands[key] = outcome = Answer()
        outcome.set_result("" if answer.cancelled() or answer.result() is not None else None)

    def _heard(self, said: Said) -> asyncio.Task[None] | None:
        message = said.message
        if said.hidden or not message.text:
            return None
        if not self._is_wanted(said):
            # An edit may have taken the mention away, and the earlier text must not outlive it.
            if message.edited_at and message.id:
                return self.take(Deleted([message.chat], [message.id], for_good=False))
            return None
        if message.edited_at and self.may_be_command(said):
            return None
        if not message.edited_at:
            self._note_question(said)
        self._record(message)
        return None

    def _note_question(self, said: Said) -> None:
        chat, question = said.message.chat, Said(replace(said.message, text=""), said.to_bot)
        if said.message.id:
            self._questions[chat.chat_id, said.message.id] = question
        last = self._questions.get((chat.chat_id, chat.session_key))
        if said.to_bot or not (last and last.to_bot):
            self._questions[chat.chat_id, chat.session_key] = question

    def _likely_question(self, echo: ChatMessage) -> Said | None:
        """An echo does not say what it answers: its session's last question, or its thread's."""
        room = echo.chat.chat_id
        last = self._questions.get((room, echo.chat.session_key))
        parent = self._questions.get((room, echo.reply_to))
        return max(filter(None, (last, parent)), key=lambda said: said.to_bot, default=None)

    def _is_wanted(self, said: Said) -> bool:
        return said.to_bot or not self.memory.settings(self.agent).capture.mentions_only

    def _record(self, message: ChatMessage) -> None:
        if message.text and self.memory.record(**asdict(message)):
            self.places.note(message.chat)

    async def _run(self, said: Said) -> str | None:
        chat, text = said.message.chat, said.command or ""
        with self.memory.guard("command"):
            # A room must not learn what it never saw.
            if said.hidden and chat.kind != "direct" and chat.sender_id and _REMEMBER.match(text):
                answer = await self.memory.command(in_private(chat), text)
                return answer and f"{answer}\n{_KEPT_APART}"
            return await self.memory.command(await self.members.filled(chat), text)
        return _FAILED


async def promptly(answer: Answer) -> str:
    """A command's answer in time for an acknowledgement, or word that it is still running."""
    await asyncio.wait([answer], timeout=PATIENCE)
    return (answer.result() or "") if answer.done() else _SLOW


async def _no_answer() -> str:
    return ""
