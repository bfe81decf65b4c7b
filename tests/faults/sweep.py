"""Injects a fault at each write, sync and rename of a history in turn, and checks the model.

A crash needs no second run: at each call, the drive says what could be left, and a new `Memory`
is opened on that. An error, or another program's write, is injected into a run of its own.
"""

import asyncio
import errno
import os
import re
import shutil
import sqlite3
import tempfile
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from random import Random
from unittest.mock import patch

from openclaw_memory.core.records import base
from tests.faults.bot import CHATS, FORMS, READERS
from tests.faults.drive import (
    LATEST,
    SYNCED,
    Call,
    Content,
    Drive,
    restore,
    stamps_that_survive_a_copy,
)
from tests.faults.histories import SteppedBot
from tests.faults.lockstep import lockstep
from tests.faults.model import Model

CRASHES = ("kill", "power cut", "power cut, names kept", "power cut, at random")
ERRORS = ("error", "outage")
INTRUSION = "another program appends"
FAULTS = (*CRASHES, *ERRORS, INTRUSION)
_SEGMENT = re.compile(r"/events/.*\.jsonl$")
_DATA = "./.openclaw/memory"
_DATABASE = f"{_DATA}/memory.db"


class Sweep:
    """One history. `counts` has the faults that were checked, and `failures` what they broke.

    Crashes that leave the same bytes and the same promises are checked, and counted, once.
    """

    def __init__(self, setup, steps, kinds=FAULTS):
        self.setup, self.steps, self.kinds = setup, steps, kinds
        self.counts, self.failures, self.calls = Counter(), [], []
        self._crashes, self._databases, self._random = {}, [None], Random(repr(steps))

    def run(self, *, crashes=slice(None), reruns=slice(None), most_failures=20):
        """The slices choose among the crashes, and among the faults that need a run each."""
        with ExitStack() as stack:
            top = stack.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm"))
            self.folder = Path(top, "workspace")
            stack.enter_context(lockstep())
            stack.enter_context(stamps_that_survive_a_copy())
            self._runner = stack.enter_context(asyncio.Runner())
            self._check("no fault", self._live(self._note_crashes))
            for fault, where, trial in () if self.failures else self._trials(crashes, reruns):
                self.counts[fault] += 1
                self._check(f"{fault} at {where}", trial(), seed=fault in CRASHES)
                if len(self.failures) >= most_failures:
                    break
        return self

    def _trials(self, crashes, reruns):
        yield from list(self._crashes.values())[crashes]
        planned = [
            (fault, f"call {at}, {step}, {name} {path}", partial(self._inject, fault, at))
            for at, (step, name, path) in enumerate(self.calls)
            for fault in (*ERRORS, INTRUSION)
            if fault in self.kinds and (fault != INTRUSION or _is_near_the_page(path))
        ]
        yield from planned[reruns]

    def _check(self, what, trial, seed=0):
        """A process that follows a crash gets another `seed`, so that it repeats no random id."""
        shutil.rmtree(self.folder.parent)
        self.folder.mkdir(parents=True)
        ids = Random(seed)
        try:
            with patch.object(base, "token_hex", lambda size: ids.randbytes(size).hex()):
                self._runner.run(trial)
        except AssertionError as error:
            self.failures.append(f"{error} [{what}]")
        except Exception as error:
            error.add_note(what)
            raise

    @contextmanager
    def _bot(self, model, before, **fields):
        bot = SteppedBot(self.folder, model, **fields)
        with Drive(self.folder, lambda call: before(bot, call)).mounted() as bot.drive:
            yield bot

    async def _live(self, before):
        """The whole history. `before` is also told of the end of each step."""
        with self._bot(Model(self.setup), before) as bot:
            await bot.open()
            try:
                for number, step in enumerate([*self.steps, ("flush",)]):
                    self._step = f"step {number} {step[0]}"
                    await bot.take([step])
                    before(bot, Call("end", "", ()))
                    if bot.outage:
                        await bot.recover()
                bot.drive.before = lambda call: None
                await bot.check_all()
                self._check_synced(bot)
            finally:
                bot.drive.before = lambda call: None
                await bot.abandon()

    def _check_synced(self, bot):
        """A run with an error ends with a look at what a power cut would leave of the journal."""
        image = bot.drive.image(SYNCED, SYNCED)
        journal = b"".join(held.data for name, held in image.items() if _SEGMENT.search(name))
        for said in bot.model.live.values():
            for marker in said.versions[: said.flushed]:
                assert marker.encode() in journal, f"lost: {marker} was flushed, and not synced"

    def _note_crashes(self, bot, call):
        where = f"call {len(self.calls)}, {self._step}, {call.name} {call.path}"
        if call.name != "end":
            self.calls.append((self._step, call.name, call.path))
        if not set(CRASHES).intersection(self.kinds):
            return
        bot.drive.observe()
        if (database := _committed(self.folder / _DATABASE)) != self._databases[-1]:
            self._databases.append(database)
        random, model = self._random, bot.model.copy()
        at_random = (random.choice, self._torn)
        choices = [(LATEST, LATEST), (SYNCED, SYNCED), (LATEST, SYNCED), at_random]
        for fault, (names, content) in zip(CRASHES, choices, strict=True):
            image = bot.drive.image(names, content)
            # memory.db has all its commits, which may be more than the journal has, or an
            # earlier state, or none.
            stored = random.choice((database, database, random.choice(self._databases), None))
            stored = database if fault == "kill" else stored
            if stored and _DATA in image:
                image[_DATABASE] = Content(stored, 0)
            key = (repr(model), *((name, held and held.data) for name, held in image.items()))
            if fault in self.kinds:
                trial = partial(self._recover, image, model, bot.now, Random(f"{fault} {where}"))
                self._crashes.setdefault(key, (fault, where, trial))

    def _torn(self, states):
        content, synced = self._random.choice(states), states[0].data
        if self._random.random() < 0.7 or not content.data.startswith(synced):
            return content
        size = self._random.randint(len(synced), len(content.data))
        return content._replace(data=content.data[:size])

    async def _recover(self, image, model, now, random):
        """Serve at once, then go on as a bot would, which is when a stale view does its harm."""
        restore(image, self.folder)
        say, n = ("say", random.choice(CHATS), FORMS[1]), random.randrange(1000)
        doomed = [("delete", at) for at, said in enumerate(model.live.values()) if said.is_doomed]
        steps = random.choice(([], [say], [("forget_person", n)], doomed[:1]))
        with self._bot(model.copy(), lambda bot, call: None, now=now) as bot:
            await bot.open()
            try:
                await bot.check_degraded_contexts()
                await bot.check_contexts(random.sample(READERS, 2), may_lag=True)
                await bot.take(steps)
                await bot.memory.flush()
                await bot.check_all([random.choice(READERS)])
                assert not bot.memory.guard.failures, f"tripped: {bot.memory.guard.failures}"
            finally:
                await bot.abandon()

    async def _inject(self, fault, at):
        calls = 0

        def before(bot, call):
            nonlocal calls
            if call.name == "end":
                return
            is_due, calls = calls == at, calls + 1
            if is_due and fault == INTRUSION:
                bot.append_by_hand()
            elif is_due or bot.outage == "outage":
                bot.outage = fault
                if is_due and call.name == "_write":  # A short write, and then the error.
                    descriptor, data = call.arguments
                    os.write(descriptor, data[: len(data) * 2 // 3])
                raise OSError(errno.ENOSPC if fault == "error" else errno.EIO, "injected")

        await self._live(before)
        assert calls > at, "the run did not reach the call"


def _is_near_the_page(path):
    """Whether a call may be part of replacing the workspace's MEMORY.md."""
    return "/" not in path or "/displaced" in path


def _committed(path):
    """memory.db as one file, with all that was committed to it."""
    if path.exists() and path.stat().st_size:
        with closing(sqlite3.connect(path)) as db:
            return db.serialize()
    return None
