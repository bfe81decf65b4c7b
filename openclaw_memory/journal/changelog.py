"""Which scopes of a file journal were written to, so that followers need not look at them all."""

from pathlib import Path

from msgspec import MsgspecError, json

from openclaw_memory.core import disk
from openclaw_memory.core.records.base import random_id

MAX_BYTES = 8 << 20
_HEADER_BYTES = 17


class ChangeLog:
    """A random header line, then one line per write. A point is the header and an offset.

    When the log is full or damaged it starts again under a new header, which tells each follower
    to look at every scope once.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    def note(self, scope: str) -> None:
        stamp = disk.stamp(self.path)
        if stamp is None or not _HEADER_BYTES <= stamp[1] <= MAX_BYTES:
            self.restart()
        disk.append(self.path, json.encode(scope) + b"\n")

    def restart(self) -> None:
        disk.replace(self.path, random_id().encode() + b"\n")

    def read(self, since: str | None) -> tuple[set[str] | None, str]:
        """The scopes noted since a point (None if that cannot be known), and the point now."""
        try:
            file = self.path.open("rb")
        except FileNotFoundError:
            return (set() if since == "none" else None), "none"
        with file:
            header, end = file.read(_HEADER_BYTES).hex(), file.seek(0, 2)
            known, _, offset = (since or "").partition(":")
            scopes = None
            if known == header and offset.isdecimal() and int(offset) <= end:
                file.seek(int(offset))
                scopes = _scopes(file.read(end - int(offset)))
        return scopes, f"{header}:{end}"


def _scopes(lines: bytes) -> set[str] | None:
    try:
        return {json.decode(line, type=str) for line in set(lines.splitlines())}
    except (MsgspecError, ValueError):
        return None
