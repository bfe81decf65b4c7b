"""Finds every cache of the product in this process, to shrink it and to tell how full it gets.

They are looked for and not listed, so that a new one cannot be left out.
"""

# ruff: noqa: SLF001 (the product has no use for a way in)

import gc
import sys
from collections.abc import Iterator
from typing import Any

from cachetools import Cache

from openclaw_memory.core.cache import Memo, SizedCache

_SMALLEST_SHRUNK = 2000
"""In entries or bytes. A smaller cache fills at once, or hardly weighs."""


class Bound:
    def __init__(self, name: str, cache: Any) -> None:
        self.name, self._cache, self._last = name, cache, 0.0
        self.reached = 0.0
        """The most that it was seen to hold, as a share of its bound."""

    @property
    def room(self) -> float:
        return self._use()[1]

    def look(self) -> None:
        used, room = self._use()
        has_started_afresh = isinstance(self._cache, Memo) and used < self._last
        self._last, self.reached = used, max(self.reached, has_started_afresh, used / room)

    def shrink(self, share: float) -> None:
        """`lru_cache` cannot be, but it is small."""
        room = int(self.room * share)
        if isinstance(self._cache, Memo):
            self._cache._room = room
        elif isinstance(self._cache, Cache) and self.room >= _SMALLEST_SHRUNK:
            vars(self._cache)["_Cache__maxsize"] = room
            assert self.room == room

    def _use(self) -> tuple[float, float]:
        if isinstance(self._cache, Memo):
            return self._cache._used, self._cache._room
        if isinstance(self._cache, Cache):
            return self._cache.currsize, self._cache.maxsize
        info = self._cache.cache_info()
        return info.currsize, info.maxsize


def is_bounded(value: object) -> bool:
    parameters = getattr(value, "cache_parameters", None) if callable(value) else None
    return isinstance(value, Memo | Cache) or bool(parameters and parameters()["maxsize"])


def shrunk_to(share: float) -> list[Bound]:
    """Those of the product's modules, and of the parts of each open agent."""
    bounds: dict[int, Bound] = {}
    for name, value in _attributes():
        if isinstance(value, SizedCache):
            value._small_up_to = int(value._small_up_to * share)
            for size, part in (("small", value._small), ("large", value._large)):
                bounds[id(part)] = Bound(f"{name}, {size}", part)
        elif is_bounded(value):
            bounds.setdefault(id(value), Bound(name, value))
    for bound in bounds.values():
        bound.shrink(share)
    return list(bounds.values())


def _attributes() -> Iterator[tuple[str, object]]:
    for name, module in list(sys.modules.items()):
        if name.startswith("openclaw_memory."):
            for key, value in vars(module).items():
                yield key, getattr(value, "__self__", value)  # `memo` gives a bound method.
    for owner in gc.get_objects():
        kind = type(owner)
        is_part = str(kind.__module__).startswith("openclaw_memory.") and kind is not SizedCache
        if is_part and kind.__name__ != "FactSnapshot":  # Those come and go.
            for key, value in getattr(owner, "__dict__", {}).items():
                yield f"{kind.__name__}.{key}", value
