"""Care of the heap, which is the host's too. Its two chores hold up every thread, so are paced.

Python would collect all garbage whenever the caches have turned over, which under load is every few
seconds, and in the middle of a reply. glibc keeps each thread's heap at the largest size that it
ever had, so a busy process would grow while holding no more than before.
"""

import ctypes
import gc
import os
import sys
import time
from collections.abc import Callable
from threading import Lock

from openclaw_memory.core.precedence import give_way

_EVERY = 20.0
_REST = 1000
"""Times a round's CPU time, since a host's heap may be huge.

By the clock, one wait for the interpreter would put the next round off for minutes.
"""
_LONGEST_UNCOLLECTED = 120.0
_RARELY = 10_007
"""A threshold that is met only if no saver comes round, as on a disk that hangs."""
_M_ARENA_MAX, _ARENAS = -8, 2

_libc = ctypes.CDLL(None) if sys.platform == "linux" else None
_trim, _tune = getattr(_libc, "malloc_trim", None), getattr(_libc, "mallopt", None)
_put_off: list[int] = []
"""The host's threshold for a full collection, while ours stands in its place."""
_changing = Lock()


class _Paced:
    def __init__(self, work: Callable[[], object], longest_rest: float) -> None:
        self._work, self._longest_rest, self._due = work, longest_rest, time.monotonic() + _EVERY

    def run_if_due(self) -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + _EVERY
            give_way()
            began, spent = time.monotonic(), time.thread_time()
            self._work()
            rest = min((time.thread_time() - spent) * _REST, self._longest_rest)
            self._due = max(self._due, began + rest)


def share_arenas() -> None:
    """Or each new thread gets a heap of its own, whose end no trim reaches.

    Python's threads take turns anyway. A host whose own threads do not can name another number.
    """
    is_named = "MALLOC_ARENA_MAX" in os.environ or "arena_max" in os.getenv("GLIBC_TUNABLES", "")
    if _tune and not is_named:
        _tune(_M_ARENA_MAX, _ARENAS)


def put_off_collections() -> None:
    """Leave the next full collection to `tidy_if_due`. Young objects are collected as usual."""
    with _changing:
        young, older, full = gc.get_threshold()
        if full != _RARELY and gc.isenabled():
            _put_off[:] = [full]
            gc.set_threshold(young, older, _RARELY)


def resume_collections() -> None:
    with _changing:
        young, older, full = gc.get_threshold()
        if full == _RARELY and _put_off:
            gc.set_threshold(young, older, _put_off[0])
        _put_off.clear()


def _collect() -> None:
    if any(gc.get_count()[2] > threshold for threshold in _put_off):
        gc.collect()
    resume_collections()


def _hand_back() -> None:
    if _trim:
        _trim(ctypes.c_size_t(0))


_CHORES = _Paced(_collect, _LONGEST_UNCOLLECTED), _Paced(_hand_back, float("inf"))


def tidy_if_due() -> None:
    for chore in _CHORES:
        chore.run_if_due()
