"""A seal of one scope's files, which holds for as long as they are only appended to."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

from openclaw_memory.core import disk


class Seal(NamedTuple):
    """Of the files' bytes, laid end to end. A copy of them has the same size and checksum."""

    size: int = 0
    checksum: int = 0
    stamps: int = 0
    """While these are the same, nothing needs to be read."""

    @classmethod
    def parse(cls, text: str) -> "Seal | None":
        with suppress(TypeError, ValueError):
            return cls(*map(int, text.split()))
        return None

    def text(self) -> str:
        return " ".join(map(str, self)) if self.size else ""

    def extended(self, data: bytes) -> "Seal":
        return Seal(self.size + len(data), crc32(data, self.checksum))

    def renewed(self, paths: Sequence[str]) -> "Seal | None":
        """The seal of these files now, or None unless they begin with what this one sealed."""
        files = [(path, stamp) for path in paths if (stamp := disk.stamp(path))]
        stamps = crc32(repr([stamp for _, stamp in files]).encode())
        if stamps == self.stamps:
            return self
        size = checksum = 0
        for path, stamp in files:
            start, end = 0, stamp[1]
            if size < self.size <= size + end:
                checksum = _checksum(path, stamp, 0, start := self.size - size, checksum)
                if checksum != self.checksum:
                    return None
            size, checksum = size + end, _checksum(path, stamp, start, end, checksum)
        return Seal(size, checksum, stamps) if size >= self.size else None


@lru_cache(maxsize=2048)
def _checksum(path: str, _stamp: disk.Stamp, start: int, end: int, so_far: int) -> int:
    """Remembered by the file's stamp, so that a long scope's full files are read only once."""
    with suppress(FileNotFoundError), open(path, "rb") as file:  # noqa: PTH123 (it is no Path)
        file.seek(start)
        return crc32(file.read(end - start), so_far)
    return so_far
