"""A throwaway memory for trying things, which shares nothing with the real one."""

import asyncio
from collections import Counter
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

from msgspec import Meta, Struct

from openclaw_memory.capture.intake import sanitise
from openclaw_memory.core import disk
from openclaw_memory.core.audience import audience_of
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.errors import InvalidInput
from openclaw_memory.core.records.chat import ROOM, Chat, scope_of
from openclaw_memory.core.records.events import Message
from openclaw_memory.core.records.results import Hit
from openclaw_memory.core.threads import in_thread
from openclaw_memory.memory import Memory
from openclaw_memory.operator import Holdings, Operator
from openclaw_memory.web.console.preview import Given, preview

MAX_TURNS = 200
_PLATFORM = "sandbox"
_WITHHELD = 3
# Listed one by one, so that no setting which names a server, a folder or a person gets in.
_COPIED_SETTINGS: dict[str, Any] = {
    **dict.fromkeys(("timezone", "isolation", "memory_window", "max_working_items"), True),
    **dict.fromkeys(("recall", "boot", "flash", "knowledge", "commands"), True),
    "capture": {"redact"},
}

_Name = Annotated[str, Meta(max_length=60, pattern=r"\S")]


class TypedLine(Struct, frozen=True, forbid_unknown_fields=True):
    """What the operator typed. The person named Owner is the owner."""

    person: _Name
    text: Annotated[str, Meta(max_length=4000, pattern=r"\S")]
    room: _Name | None = None
    new_session: bool = False


class Withheld(Struct, frozen=True):
    """A message that matches, and that this chat may not see."""

    text: str
    speaker: str
    room: str | None


class Trial(Struct, frozen=True, kw_only=True):
    line: TypedLine
    stored: str | None = None
    """The text as it was kept, after cleaning and redaction."""
    given: Given | None = None
    withheld: list[Withheld] = []
    learned: list[str] = []
    answer: str | None = None
    """For a chat command, which is answered instead of recorded."""


class Sandbox:
    """It has an agent's recall settings and boot files, and exists from its first message."""

    def __init__(self, operator: Operator, agent: str) -> None:
        self.turns: list[Trial] = []
        self._operator, self._agent = operator, agent
        self._sessions: Counter[str] = Counter()
        self._memory: Memory | None = None
        self._cleanup = AsyncExitStack()
        self._lock = asyncio.Lock()

    async def say(self, line: TypedLine) -> Trial:
        async with self._lock:
            if len(self.turns) >= MAX_TURNS:
                raise InvalidInput(f"the sandbox holds {MAX_TURNS} messages; start over to go on")
            self._memory = self._memory or await self._open()
            await self._operator.call(self._agent, self._copy_boot_files, sync=False)
            self.turns.append(turn := await self._take(self._memory, line))
            return turn

    async def clear(self) -> None:
        async with self._lock:
            self._memory, self.turns = None, []
            self._sessions.clear()
            await self._cleanup.aclose()

    async def _open(self) -> Memory:
        folder = await in_thread(lambda: TemporaryDirectory(prefix="openclaw-sandbox-"))
        self._cleanup.push_async_callback(in_thread, folder.cleanup)
        config = config_like(self._operator.settings(self._agent))
        memory = Memory(folder.name, config, clock=self._operator.clock)
        return await self._cleanup.enter_async_context(memory)

    def _copy_boot_files(self, original: Holdings) -> None:
        """Before each message, so that an edit to a boot file can be tried at once."""
        assert self._memory
        boot, root = original.settings.boot, self._memory.workspace.resolve()
        for name in {*boot.owner, *boot.person, *boot.room}:
            source, copy = original.layout.workspace / name, Path(root, name).resolve()
            if copy.is_relative_to(root):  # An absolute name is read where it is.
                copy.unlink(missing_ok=True)
                with suppress(FileNotFoundError, IsADirectoryError):
                    disk.replace(copy, disk.read_text(source, boot.max_file_bytes).encode())

    async def _take(self, memory: Memory, line: TypedLine) -> Trial:
        chat, operator = self._chat(line), Operator(memory)
        if (answer := await memory.command(chat, line.text)) is not None:
            return Trial(line=line, answer=answer)
        given = await preview(memory, chat, line.text)
        matches = await operator.search("main", line.text, explain=True)
        withheld = await operator.call("main", lambda held: _withheld(held, chat, matches))

        def facts(held: Holdings) -> set[str]:
            return {fact.content for fact in held.facts.of(scope_of(chat), "active")}

        before = await operator.call("main", facts)
        memory.record(chat, line.text)
        await memory.flush()
        return Trial(
            line=line,
            stored=sanitise(line.text, operator.settings("main")),
            given=given,
            withheld=withheld[:_WITHHELD],
            learned=sorted(await operator.call("main", facts) - before),
        )

    def _chat(self, line: TypedLine) -> Chat:
        name, room = line.person.strip(), line.room and line.room.strip().casefold()
        place = f"room:{room}" if room else f"direct:{name.casefold()}"
        self._sessions[place] += line.new_session
        return Chat(
            f"{place}:{self._sessions[place]}",
            "group" if room else "direct",
            platform=_PLATFORM,
            chat_id=room,
            sender_id=name.casefold(),
            sender_name=name,
        )


def config_like(settings: Settings) -> dict[str, Any]:
    copied = settings.model_dump(include=_COPIED_SETTINGS)
    return {**copied, "owners": [f"{_PLATFORM}:owner"], "heartbeat": {"enabled": False}}


def _withheld(held: Holdings, chat: Chat, matches: list[Hit]) -> list[Withheld]:
    sources = held.events.sources(audience_of(chat, held.settings))
    # A question has nothing to give away, and a neighbour of a match is no match itself.
    telling = (hit for hit in matches if "words" in hit.why and "only_asks" not in hit.why)
    events = (event for hit in telling for event in held.facts.events_named(hit.id))
    return [
        Withheld(event.text, event.speaker, _room(event.scope))
        for event in events
        if isinstance(event, Message)
        and not any(
            s.scope == event.scope and s.admits(event.session, event.sender) for s in sources
        )
    ]


def _room(scope: str) -> str | None:
    return scope.removeprefix(f"{ROOM}{_PLATFORM}:") if scope.startswith(ROOM) else None
