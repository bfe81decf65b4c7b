"""The store against a plain model of it: no leak, no loss, and no return of forgotten text."""

import asyncio
import os
import re
import shutil
import tempfile
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from openclaw_memory import Memory
from openclaw_memory.memory import admin_of
from tests.support import direct, everything_in, files_holding, group, texts

CONFIG = {"timezone": "UTC", "flash": {"max_turns": 2}, "recall": {"deadline_ms": 30_000}}
CHATS = [
    *(direct(person, session=session) for person in "12" for session in ("main", "other")),
    *(group(room, person, session="main") for room in "12" for person in "12"),
]
FORMS = ["the parcel is {}", "I prefer parcel {}", "Remember that the parcel code is {}."]
MARKER = re.compile(r"zq\d+qz")

chats, forms, picks = st.sampled_from(CHATS), st.sampled_from(FORMS), st.integers(0, 1000)


def may_read(reader, source):
    if reader.kind == "group":
        return source.kind == "group" and source.chat_id == reader.chat_id
    return source.sender_id == reader.sender_id


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.runner = Path(tempfile.mkdtemp()), asyncio.Runner()
        self.now, self.numbers = datetime(2026, 3, 4, tzinfo=UTC), count()
        self.live = {}  # id -> its chat, and the markers of its versions
        self.gone = {}
        self.open()

    def open(self):
        self.memory = Memory(self.folder, CONFIG, clock=lambda: self.now)
        self.runner.run(self.memory.open())

    def teardown(self):
        self.runner.run(self.memory.close())
        self.runner.close()
        shutil.rmtree(self.folder)

    def marker(self):
        self.now += timedelta(hours=9)
        return f"zq{next(self.numbers)}qz"

    def pick(self, among, n):
        return sorted(among)[n % len(among)]

    def erased(self, doomed):
        for id in [id for id, (chat, _) in self.live.items() if doomed(id, chat)]:
            self.gone[id] = self.live.pop(id)

    @rule(chat=chats, form=forms)
    def record(self, chat, form):
        marker = self.marker()
        self.live[id := f"m{len(self.live) + len(self.gone)}"] = (chat, [marker])
        assert self.memory.record(chat, form.format(marker), id=id)

    @precondition(lambda self: self.live)
    @rule(n=picks, form=forms)
    def edit(self, n, form):
        chat, markers = self.live[id := self.pick(self.live, n)]
        markers.append(self.marker())
        self.memory.record(chat, form.format(markers[-1]), id=id, edited_at=self.now)

    @precondition(lambda self: self.live or self.gone)
    @rule(n=picks, form=forms)
    def deliver_again(self, n, form):
        chat, markers = (self.live | self.gone)[id := self.pick(self.live | self.gone, n)]
        self.memory.record(chat, form.format(markers[0]), id=id)

    @precondition(lambda self: self.live)
    @rule(n=picks)
    def delete(self, n):
        chat, _ = self.live[chosen := self.pick(self.live, n)]
        self.runner.run(self.memory.forget(chat=chat, message_id=chosen))
        self.erased(lambda id, _: id == chosen)

    @precondition(lambda self: self.live)
    @rule(n=picks)
    def forget_person(self, n):
        person = self.live[self.pick(self.live, n)][0].sender_id
        self.runner.run(self.memory.forget(person=f"telegram:{person}"))
        self.erased(lambda _, chat: chat.sender_id == person)

    @rule()
    def upkeep(self):
        self.runner.run(self.memory.heartbeat(force=True))

    @rule(lose_views=st.booleans())
    def restart(self, lose_views):
        self.runner.run(self.memory.close())
        if lose_views:
            (self.folder / ".openclaw" / "memory" / "memory.db").unlink()
        self.open()

    @rule()
    def rebuild(self):
        self.runner.run(admin_of(self.memory).rebuild("main"))

    @invariant()
    def each_reader_finds_what_the_model_says(self):
        for reader in (CHATS[0], CHATS[3], CHATS[4], CHATS[7]):
            visible = [markers for chat, markers in self.live.values() if may_read(reader, chat)]
            current = sorted(markers[-1] for markers in visible)
            found = self.runner.run(texts(self.memory, reader, "parcel", limit=1000))
            assert sorted(MARKER.findall(" ".join(found))) == current
            shown = everything_in(self.runner.run(self.memory.context(reader, "which parcel?")))
            assert set(MARKER.findall(shown)) <= set(current)

    @invariant()
    def no_file_holds_what_was_forgotten(self):
        for _, markers in self.gone.values():
            assert not [path for marker in markers for path in files_holding(self.folder, marker)]


TestMachine = Machine.TestCase
TestMachine.settings = settings(
    max_examples=int(os.environ.get("MODEL_EXAMPLES", 12)), stateful_step_count=25
)
