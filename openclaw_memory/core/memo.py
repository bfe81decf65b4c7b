"""A bounded memo for the functions of a text that run once per word or per line."""

from collections.abc import Callable
from typing import TypeVar

from openclaw_memory.core.cache import clear_on_forgetting

T = TypeVar("T")

_ENTRY_CHARS = 16


class _Memo(dict[str, T]):
    def __init__(self, compute: Callable[[str], T], longest: int, chars: int) -> None:
        self._compute, self._longest, self._room, self._used = compute, longest, chars, 0
        clear_on_forgetting(self.clear)

    def __missing__(self, text: str) -> T:
        value = self._compute(text)
        if len(text) <= self._longest:
            self._used += len(text) + _ENTRY_CHARS
            if self._used > self._room:
                self.clear()
                self._used = 0
            self[text] = value
        return value


def memo(*, longest: int, chars: int) -> Callable[[Callable[[str], T]], Callable[[str], T]]:
    """Keep results for texts up to `longest`, and start afresh past `chars` in all.

    Unlike `lru_cache` it is bounded by size, and unlike cachetools a hit runs no Python code.
    """
    return lambda compute: _Memo(compute, longest, chars).__getitem__
