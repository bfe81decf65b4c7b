"""Hands freed memory back to the system.

glibc gives each thread a heap of its own and keeps each at the largest size that it ever had. Work
moves between our threads, so a busy process would grow while holding no more than before.
"""

import ctypes
import sys
import time

_EVERY = 20.0
_REST = 1000
"""Times as long as a trim took. It holds up other threads, and a host's heap may be huge."""

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
_due = time.monotonic() + _EVERY


def trim_if_due() -> None:
    global _due  # The heap is the process's, however many agents it has.
    if _trim and (began := time.monotonic()) >= _due:
        _due = began + _EVERY
        _trim(ctypes.c_size_t(0))
        _due = max(_due, began + (time.monotonic() - began) * _REST)
