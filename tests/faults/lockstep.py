"""Runs the product in one thread, so that a history makes the same calls in the same order."""

import asyncio
import time
from contextlib import ExitStack, contextmanager, suppress
from unittest.mock import AsyncMock, patch

from openclaw_memory.capture.writer import Writer
from openclaw_memory.store.saver import Saver


class InlineLoop(asyncio.SelectorEventLoop):
    def run_in_executor(self, executor, work, *arguments):
        future = self.create_future()
        try:
            future.set_result(work(*arguments))
        except Exception as error:  # noqa: BLE001 (raised where it is awaited)
            future.set_exception(error)
        return future


class _Time:
    now = float(2**24)  # Later than any real reading that was kept, and exact to add to.


def let_time_pass(seconds):
    _Time.now += seconds


class _TurnEnded(Exception):
    pass


def take_turn(of: Writer):
    """Once round the loop of the writer's thread."""

    def answer_and_stop(failures):
        Writer._answer(of, failures)
        raise _TurnEnded

    of._answer = answer_and_stop
    with suppress(_TurnEnded):
        of._run()


@contextmanager
def lockstep():
    """The writer works when someone waits for it or on `take_turn`. The saver never does.

    Time stands still, so no deadline passes and no share of time runs out.
    """
    settle = Writer.settle

    async def settle_now(self, scopes, timeout):
        if not self.queue:
            return
        waiting = asyncio.create_task(settle(self, scopes, timeout))
        await asyncio.sleep(0)
        while not all(waiter.done() for waiter in self._waiters):
            take_turn(self)
        await waiting

    def start(self):
        self._thread.join = lambda timeout: None

    with ExitStack() as stack:
        for owner, name, value in (
            (Writer, "start", start),
            (Writer, "settle", settle_now),
            (time, "monotonic", lambda: _Time.now),
            (time, "sleep", lambda seconds: None),
            (Saver, "start", lambda self: None),
            (Saver, "stop", AsyncMock()),
        ):
            stack.enter_context(patch.object(owner, name, value))
        yield
