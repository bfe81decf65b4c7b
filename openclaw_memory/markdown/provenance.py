"""What a folder's blocks were drawn from, kept outside memory.db so that it can be told without."""

from pathlib import Path

from msgspec import Struct, json

from openclaw_memory.core import disk
from openclaw_memory.core.layout import Layout
from openclaw_memory.journal.protocol import Journal


class Provenance(Struct, frozen=True):
    """drawn/<whose>.json, for the blocks that say `of=<whose>`."""

    scopes: tuple[str, ...]
    """The scopes that they show."""
    seals: dict[str, str]
    """The journal's seal of each scope whose facts were folded with theirs."""
    revision: str | None
    """Of the block in MEMORY.md."""

    def holds(self, journal: Journal) -> bool:
        return all(journal.reseal(scope, seal) is not None for scope, seal in self.seals.items())


def load(layout: Layout, whose: str | None) -> Provenance | None:
    return disk.load(_path(layout, whose), Provenance) if whose else None


def store(layout: Layout, whose: str, provenance: Provenance | None) -> None:
    if provenance is None:
        disk.unlink(_path(layout, whose))
    elif provenance != load(layout, whose):
        disk.replace(_path(layout, whose), json.encode(provenance) + b"\n")


def _path(layout: Layout, whose: str) -> Path:
    return layout.data / "drawn" / f"{whose}.json"
