"""What can happen to a workspace, done to a real `Memory` and to the model, and the checks."""

import json
import os
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

from openclaw_memory import Memory
from openclaw_memory.context.composer import Composer
from tests.faults.model import MARKER, Model, Said, Setup
from tests.support import direct, everything_in, group, rebuild, texts

CONFIG = {"timezone": "UTC", "flash": {"max_turns": 2}, "recall": {"deadline_ms": 30_000}}
CHATS = [
    *(direct(person, session=session) for person in "12" for session in ("main", "other")),
    *(group(room, person, session="main") for room in ("-1", "-2") for person in "12"),
]
READERS = (CHATS[0], CHATS[3], CHATS[4], CHATS[7])
FORMS = ["the parcel is {}", "I prefer parcel {}", "Remember that the parcel code is {}."]
SETUPS = [
    Setup("1"),
    Setup("2"),
    Setup("12"),
    Setup(),
    Setup("1", are_one_person=True),
    Setup(are_one_person=True),
    Setup("1", opens_room_1_to="-2"),
    Setup("2", opens_room_1_to="2"),
]
START = datetime(2026, 3, 4, tzinfo=UTC)


def pick(among, n):
    return list(among)[n % len(among)]


class Bot:
    """A step with nothing to act on does nothing. `n` picks among whatever there is."""

    def __init__(self, folder, model=None, now=START):
        self.folder, self.model, self.now = folder, model or Model(), now
        self.data = folder / ".openclaw" / "memory"
        self.unanswered = {}

    async def insist(self, call):
        """For the calls that raise when the disk fails."""
        return await call()

    async def open(self):
        self.unanswered.clear()
        config = CONFIG | self.model.setup.config()
        self.memory = Memory(self.folder, config, clock=lambda: self.now)
        await self.memory.open()

    async def close(self):
        await self.memory.close()
        self.model.flushed()

    def record(self, chat, form, marker, id, **fields):
        self.now += timedelta(seconds=10)
        assert self.memory.record(chat, form.format(marker), id=id, **fields)

    async def say(self, chat, form):
        id = self.unanswered[chat] = f"m{self.model.markers}"
        self.model.live[id] = Said(chat, (marker := self.model.marker(),))
        self.record(chat, form, marker, id)

    async def reply(self, n):
        if waiting := [chat for chat, id in self.unanswered.items() if id in self.model.live]:
            question, id = self.unanswered.pop(chat := pick(waiting, n)), f"m{self.model.markers}"
            self.model.live[id] = Said(chat, (marker := self.model.marker(),), answers=question)
            self.record(chat, "your parcel has ticket {}", marker, id, role="assistant")

    async def edit(self, n, form):
        if ids := [id for id, said in self.model.live.items() if not said.answers]:
            said, marker = self.model.live[id := pick(ids, n)], self.model.marker()
            self.model.change(id, versions=(*said.versions, marker), is_orphan=False)
            self.record(said.chat, form, marker, id, edited_at=self.now + timedelta(seconds=1))

    async def deliver_again(self, n, form):
        known = self.model.gone | self.model.live
        if ids := [id for id, said in known.items() if id[0] == "m" and not said.answers]:
            said = known[id := pick(ids, n)]
            self.unanswered.pop(said.chat, None)
            if id in self.model.live:
                self.model.change(id, is_orphan=False)
            self.record(said.chat, form, said.versions[0], id)

    async def delete(self, n):
        if self.model.live:
            chat = self.model.live[id := pick(self.model.live, n)].chat
            self.model.doom([id])
            await self.insist(lambda: self.memory.forget(chat=chat, message_id=id))
            self.model.forgotten([id])

    async def forget_person(self, n):
        person = pick("12", n)
        people = "12" if self.model.setup.are_one_person else person
        ids = [id for id, said in self.model.live.items() if said.chat.sender_id in people]
        self.model.doom(ids)
        await self.insist(lambda: self.memory.forget(person=f"telegram:{person}"))
        self.model.forgotten(ids, people)

    async def flush(self):
        await self.insist(self.memory.flush)
        self.model.flushed()

    async def upkeep(self, n):
        self.now += timedelta(hours=pick((1, 30, 200), n))
        self.unanswered.clear()
        await self.insist(lambda: self.memory.heartbeat(force=True))

    async def restart(self, setup=None, lose_views=False):
        await self.close()
        self.model.setup = setup or self.model.setup
        if lose_views:
            (self.data / "memory.db").unlink()
        await self.open()

    async def rebuild(self):
        await self.insist(lambda: rebuild(self.memory))

    def save_by_hand(self, path, text, mode):
        with path.open(mode) as file:
            file.write(text)

    def append_by_hand(self):
        marker = self.model.marker()
        self.save_by_hand(self.folder / "MEMORY.md", f"\nMy own line, {marker}\n", "a")
        self.model.by_hand += (marker,)

    async def write_by_hand(self):
        self.append_by_hand()

    async def reword_by_hand(self, n):
        """Change one of our lines in the owner's MEMORY.md."""
        await self.flush()
        text = path.read_text() if (path := self.folder / "MEMORY.md").exists() else ""
        sure = (id for id, said in self.model.live.items() if not said.is_orphan)
        if ids := [id for id in sure if self.model.live[id].versions[-1] in text]:
            said, marker = self.model.live[id := pick(ids, n)], self.model.marker()
            self.save_by_hand(path, text.replace(said.versions[-1], marker), "w")
            self.model.change(id, rewordings=(*said.rewordings, marker))

    async def check_contexts(self, readers=READERS, *, may_lag=False):
        for reader in readers:
            context = await self.memory.context(reader, "which parcel?")
            allowed = self.model.showable(reader, may_lag=may_lag or context.degraded)
            leaked = set(MARKER.findall(everything_in(context))) - allowed
            assert not leaked, f"shown: {sorted(leaked)} to {reader}, {context.degraded=}"

    async def check_degraded_contexts(self, readers=READERS):
        with patch.object(Composer, "_from_views", lambda *_: ()):
            await self.check_contexts(readers)

    async def check_searches(self):
        for reader in READERS:
            found = await self.insist(lambda r=reader: texts(self.memory, r, "parcel", limit=1000))
            found, expected = sorted(MARKER.findall(" ".join(found))), self.model.current(reader)
            assert found == expected, f"found: {found}, not {expected}, by {reader}"

    def check_files(self):
        held = {}
        for root, _, names in os.walk(self.folder):
            for path in (Path(root, name) for name in names):
                with suppress(FileNotFoundError):  # A thread may be replacing it.
                    held[path] = path.read_bytes()
        for marker in (marker for said in self.model.gone.values() for marker in said.versions):
            places = [str(path) for path, data in held.items() if marker.encode() in data]
            assert not places, f"not erased: {marker} is in {places}"
        page = held.get(self.folder / "MEMORY.md", b"").decode()
        for marker in self.model.by_hand:
            assert page.count(marker) == 1, f"hand-written: {marker} is {page.count(marker)} times"
        for marker in (marker for said in self.model.live.values() for marker in said.rewordings):
            assert any(marker.encode() in data for data in held.values()), f"reworded: {marker}"

    def journalled(self):
        """The markers of the messages in the journal's files, read without the product."""
        files = self.data.glob("events/*/*.jsonl")
        lines = (line for path in files for line in path.read_bytes().split(b"\n")[:-1])
        messages = (event for event in map(json.loads, lines) if event["type"] == "message")
        return [marker for message in messages for marker in MARKER.findall(message["text"])]
