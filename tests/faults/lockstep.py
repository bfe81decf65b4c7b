"""Runs the product in one thread, so that a history makes the same calls in the same order."""

import asyncio
import time
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from openclaw_memory.capture.writer import Writer
from openclaw_memory.core.chores import Chore
from openclaw_memory.core.threads import Lane


def _run_inline(lane, work):
    future = asyncio.get_running_loop().create_future()
    try:
        future.set_result(work())
    except Exception as error:  # noqa: BLE001 (raised where it is awaited)
        future.set_exception(error)
    return future


class _Time:
    now = float(2**24)  # Later than any real reading that was kept, and exact to add to.


def let_time_pass(seconds):
    _Time.now += seconds


@contextmanager
def lockstep():
    """The writer works when someone waits for it or calls its `step`. The saver never does.

    Time stands still, so no deadline passes and no share of time runs out.
    """
    wait_for = Writer.wait_for

    async def wait_for_now(self, audience, timeout):
        if not self.queue:
            return
        waiting = asyncio.create_task(wait_for(self, audience, timeout))
        await asyncio.sleep(0)
        while not all(waiter.done() for waiter in self._waiters):
            self.step()
        await waiting

    with ExitStack() as stack:
        for owner, name, value in (
            (Chore, "start", lambda self, delay: None),
            (Lane, "_submit", _run_inline),
            (Writer, "wait_for", wait_for_now),
            (time, "monotonic", lambda: _Time.now),
            (time, "sleep", lambda seconds: None),
        ):
            stack.enter_context(patch.object(owner, name, value))
        yield
