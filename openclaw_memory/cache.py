"""A cache bounded by bytes, for things whose sizes differ a thousandfold."""

from collections.abc import Callable, Hashable
from operator import itemgetter
from typing import Generic, TypeVar

from cachetools import LRUCache

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")

MB = 1_000_000
_FEWEST_SMALL, _FEWEST_LARGE = 64, 2


class SizedCache(Generic[K, V]):
    """Small values and large ones each have their own budget. Not safe across threads.

    Small ones are many and quick to load again. Kept apart, a stream of them neither grows the
    process for hours nor pushes out a large one, which would take seconds to bring back.
    """

    def __init__(
        self, weigh: Callable[[V], int], *, small: int, large: int, small_up_to: int | None = None
    ) -> None:
        self._weigh, self._small_up_to = weigh, small_up_to or small // _FEWEST_SMALL
        self._small: LRUCache[K, tuple[V, int]] = LRUCache(small, itemgetter(1))
        self._large: LRUCache[K, tuple[V, int]] = LRUCache(large, itemgetter(1))

    def get(self, key: K) -> V | None:
        held = self._small.get(key) or self._large.get(key)
        return held[0] if held else None

    def put(self, key: K, value: V) -> V:
        """Call it again when the value has grown. One too large for its budget is still kept."""
        self.pop(key)
        size = self._weigh(value)
        if size <= self._small_up_to:
            self._small[key] = value, size
        else:
            self._large[key] = value, min(size, int(self._large.maxsize) // _FEWEST_LARGE)
        return value

    def pop(self, key: K) -> V | None:
        held = self._small.pop(key, None) or self._large.pop(key, None)
        return held[0] if held else None

    def values(self) -> list[V]:
        return [value for value, _ in (*self._small.values(), *self._large.values())]

    def clear(self) -> None:
        self._small.clear()
        self._large.clear()
