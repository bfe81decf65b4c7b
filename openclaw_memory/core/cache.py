"""Caches bounded by size, and the one way in which forgotten text leaves every cache.

Add one only where it is measured to save a few percent of a context, or of taking a message in.
"""

from collections.abc import Callable, Collection, Hashable, Iterable
from operator import itemgetter
from threading import Lock
from typing import Generic, Protocol, TypeVar
from weakref import WeakSet

from cachetools import LRUCache

K = TypeVar("K", bound=Hashable)
V = TypeVar("V")
Text = TypeVar("Text", str, bytes)

MB = 1_000_000
_FEWEST_SMALL, _FEWEST_LARGE = 64, 2
_ENTRY_CHARS = 16


class Holder(Protocol):
    def forget(self, scopes: Collection[str]) -> None:
        """Drop whatever may hold text of these scopes. Called from any thread."""


_clears: list[Callable[[], None]] = []
_holders: WeakSet[Holder] = WeakSet()
_registering = Lock()


def clear_on_forgetting(clear: Callable[[], None]) -> None:
    """For a module's own cache, which cannot tell whose text it holds."""
    _clears.append(clear)


def tell_of_forgetting(holder: Holder) -> None:
    """For an object's cache, for as long as the object lives."""
    with _registering:
        _holders.add(holder)


class Memo(dict[Text, V]):
    """See `memo`. Use it as such where results are also worked out many at a time."""

    def __init__(self, compute: Callable[[Text], V], longest: int, chars: int) -> None:
        self._compute: Callable[[Text], V] = compute
        self._longest, self._room, self._used = longest, chars, 0
        clear_on_forgetting(self.clear)

    def fill(self, texts: Iterable[Text], compute: Callable[[list[Text]], Iterable[V]]) -> None:
        """Have all of these at hand. The bound may be passed by this one batch."""
        wanted = {text for text in texts if len(text) <= self._longest}
        if self._used > self._room // 2:
            self.clear()
            self._used = 0
        if new := list(wanted.difference(self)):
            self._used += min(sum(map(len, new)) + len(new) * _ENTRY_CHARS, self._room // 4)
            self.update(zip(new, compute(new), strict=True))

    def __missing__(self, text: Text) -> V:
        value = self._compute(text)
        if len(text) <= self._longest:
            self._used += len(text) + _ENTRY_CHARS
            if self._used > self._room:
                self.clear()
                self._used = 0
            self[text] = value
        return value


def memo(*, longest: int, chars: int) -> Callable[[Callable[[Text], V]], Callable[[Text], V]]:
    """Keep results for texts up to `longest`, and start afresh past `chars` in all.

    Unlike `lru_cache` it is bounded by size, and unlike cachetools a hit runs no Python code.
    """
    return lambda compute: Memo(compute, longest, chars).__getitem__


def forget_texts(scopes: Collection[str] = ()) -> None:
    """Empty the modules' caches, and take these scopes out of the others."""
    for clear in _clears:
        clear()
    with _registering:
        holders = list(_holders) if scopes else []
    for holder in holders:
        holder.forget(scopes)


class SizedCache(Generic[K, V]):
    """Small values and large ones each have their own budget.

    Small ones are many and quick to load again. Kept apart, a stream of them neither grows the
    process for hours nor pushes out a large one, which would take seconds to bring back.
    `scopes_of` says whose text an entry holds (None: anyone's), so that forgetting drops it.
    """

    def __init__(
        self,
        weigh: Callable[[V], int],
        *,
        small: int,
        large: int,
        small_up_to: int | None = None,
        scopes_of: Callable[[K, V], Collection[str] | None] | None = None,
    ) -> None:
        self._weigh, self._small_up_to = weigh, small_up_to or small // _FEWEST_SMALL
        self._small: LRUCache[K, tuple[V, int]] = LRUCache(small, itemgetter(1))
        self._large: LRUCache[K, tuple[V, int]] = LRUCache(large, itemgetter(1))
        self._scopes_of, self._lock = scopes_of, Lock()
        if scopes_of:
            tell_of_forgetting(self)

    def get(self, key: K) -> V | None:
        with self._lock:
            held = self._small.get(key) or self._large.get(key)
        return held[0] if held else None

    def put(self, key: K, value: V) -> V:
        """Call it again when the value has grown. One too large for its budget is still kept."""
        size = self._weigh(value)
        with self._lock:
            self._pop(key)
            if size <= self._small_up_to:
                self._small[key] = value, size
            else:
                self._large[key] = value, min(size, int(self._large.maxsize) // _FEWEST_LARGE)
        return value

    def pop(self, key: K) -> V | None:
        with self._lock:
            return self._pop(key)

    def values(self) -> list[V]:
        with self._lock:
            return [value for value, _ in (*self._small.values(), *self._large.values())]

    def clear(self) -> None:
        with self._lock:
            self._small.clear()
            self._large.clear()

    def forget(self, scopes: Collection[str]) -> None:
        with self._lock:
            for key, (value, _) in (*self._small.items(), *self._large.items()):
                held = self._scopes_of(key, value) if self._scopes_of else ()
                if held is None or any(scope in scopes for scope in held):
                    self._pop(key)

    def _pop(self, key: K) -> V | None:
        held = self._small.pop(key, None) or self._large.pop(key, None)
        return held[0] if held else None
