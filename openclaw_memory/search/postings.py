"""Immutable posting lists: for each term, the positions of the texts that hold it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

KEY = np.dtype("S24")
"""Terms are kept as UTF-8 of one width, so that numpy can search and merge them."""

# An entry is a position, then how the term was used there, then a two-bit count.
POSITION_SHIFT = 4
IN_QUESTION, ABOUT_SELF = 4, 8
COUNT_MASK = 3
COUNTS = np.array([1, 2, 3.5, 7], np.float32)
_COUNT_CODES = np.array([0, 0, 1, 2, 2, 3], np.uint32)

Keys = NDArray[np.bytes_]
Entries = NDArray[np.uint32]


def as_keys(terms: Iterable[str]) -> Keys:
    return np.array([*map(str.encode, terms)], KEY)


class Postings(NamedTuple):
    vocabulary: Keys
    """Sorted."""
    offsets: Entries
    """Term `i` owns `entries[offsets[i]:offsets[i + 1]]`, in order of position."""
    entries: Entries

    @classmethod
    def of(cls, terms: list[str], uses: Entries) -> Self:
        """From every occurrence of a term and its entry, in order of position."""
        numbers = {term: number for number, term in enumerate(dict.fromkeys(terms))}
        vocabulary, ranks = np.unique(as_keys(numbers), return_inverse=True)
        if not terms:
            return cls._grouped(vocabulary, ranks, uses)
        owners = ranks[np.fromiter(map(numbers.__getitem__, terms), np.intp, len(terms))]
        ordered = np.sort(owners << 32 | uses)
        starts = np.flatnonzero(np.diff(ordered >> POSITION_SHIFT, prepend=-1))
        counts = np.diff(starts, append=len(ordered))
        merged = np.bitwise_or.reduceat(ordered, starts)
        entries = merged.astype(np.uint32) | _COUNT_CODES.take(counts, mode="clip")
        return cls._grouped(vocabulary, merged >> 32, entries)

    @classmethod
    def merged(cls, parts: Sequence["Postings"]) -> Self:
        """`parts` must be in order of position."""
        keys = np.concatenate([part.vocabulary for part in parts])
        vocabulary, _, ranks = np.unique(keys, return_index=True, return_inverse=True)
        sizes = np.concatenate([np.diff(part.offsets) for part in parts])
        owners = np.repeat(ranks.astype(np.uint32), sizes)
        entries = np.concatenate([part.entries for part in parts])
        return cls._grouped(vocabulary, owners, entries[np.argsort(owners, kind="stable")])

    def without(self, positions: Sequence[int]) -> Self:
        """A copy with no trace of these texts: a term that only they held is gone too."""
        kept = ~np.isin(self.entries >> POSITION_SHIFT, positions)
        owners = np.repeat(np.arange(len(self.vocabulary), dtype=np.uint32), np.diff(self.offsets))
        return self._grouped(self.vocabulary, owners[kept], self.entries[kept])

    def find(self, keys: Keys) -> list[tuple[int, Entries]]:
        """The entries of each key that is here, with the key's index."""
        if not len(self.vocabulary):
            return []
        places = self.vocabulary.searchsorted(keys)
        (found,) = (self.vocabulary.take(places, mode="clip") == keys).nonzero()
        if not len(found):
            return []
        places = places[found]
        spans = map(slice, self.offsets[places].tolist(), self.offsets[1:][places].tolist())
        return list(zip(found.tolist(), map(self.entries.__getitem__, spans), strict=True))

    def between(self, bounds: Keys, limit: int) -> list[list[bytes]]:
        """For each pair of bounds, the first terms from the one up to the other."""
        places = self.vocabulary.searchsorted(bounds).tolist()
        return [
            self.vocabulary[start : min(end, start + limit)].tolist() if end > start else []
            for start, end in zip(places[::2], places[1::2], strict=True)
        ]

    @property
    def nbytes(self) -> int:
        return self.vocabulary.nbytes + self.offsets.nbytes + self.entries.nbytes

    @classmethod
    def _grouped(cls, vocabulary: Keys, owners: NDArray[np.integer], entries: Entries) -> Self:
        sizes = np.bincount(owners, minlength=len(vocabulary))
        offsets = np.zeros(np.count_nonzero(sizes) + 1, np.uint32)
        offsets[1:] = sizes[sizes > 0].cumsum()
        return cls(vocabulary[sizes > 0], offsets, entries)


def due_for_merge(sizes: Sequence[int], most: int = 600_000) -> int:
    """How many of the last lists to merge, so that each is several times the size of the next.

    A search then opens few lists, and an entry is rewritten few times. `most` entries bound the
    time that one merge or one erasure takes.
    """
    count, total = 1, sizes[-1]
    for size in reversed(sizes[:-1]):
        if size > 3 * total or size + total > most:
            break
        count, total = count + 1, total + size
    return count
