"""Where the settings put our blocks, and where other settings or another journal left some."""

from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from sqlite3 import Connection

from msgspec import Struct

from openclaw_memory.core import disk
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.layout import Layout
from openclaw_memory.core.records.chat import AGENT_SCOPE, PERSON
from openclaw_memory.facts.files.pages import retired_lessons

_BY_SCOPE = ("reports", "checkpoints")
_Naming = Callable[[Path], Path]


class Placement(Struct, frozen=True):
    """The settings that put whose lines in which file. Shares and isolation act on reading."""

    owners: frozenset[str]
    host_markdown: bool
    joined: frozenset[frozenset[str]]
    drive: str | None
    reachable: frozenset[str]
    """The archive folders, this one or earlier ones, that are not away."""

    @classmethod
    def of(cls, layout: Layout, settings: Settings) -> "Placement":
        joined = frozenset(map(frozenset, settings.identities.values()))
        drive = layout.from_root(layout.archive_drive) if layout.archive_drive else None
        reachable = frozenset(layout.from_root(it) for it in layout.drives() if it.is_dir())
        return cls(layout.owner_scopes, layout.host_markdown, joined, drive, reachable)

    def unsettled(self, db: Connection, was: "Placement | None") -> set[str]:
        """The scopes whose pages must be drawn afresh."""
        if was is None or was.drive != self.drive or self.reachable - was.reachable:
            return set(scopes_with_pages(db))
        scopes = {PERSON + id for ids in was.joined ^ self.joined for id in ids}
        if (was.owners, was.host_markdown) != (self.owners, self.host_markdown):
            scopes |= {AGENT_SCOPE, *was.owners, *self.owners}
        # A room's facts are folded by who is one person with whom.
        query = "SELECT scope FROM speakers WHERE sender = ?"
        rooms = {room for s in scopes for (room,) in db.execute(query, (s.removeprefix(PERSON),))}
        return scopes | rooms


def scopes_with_pages(db: Connection) -> list[str]:
    return [scope for (scope,) in db.execute("SELECT scope FROM knowledge")]


def files_of(layout: Layout, scope: str, named: _Naming = Path) -> Iterator[Path]:
    """The files in a scope's own places, whoever wrote them, or those `named` after such."""
    lessons = named(retired_lessons(layout))
    files = _files(_places(layout, scope), named)
    return (file for file in files if file != lessons or scope == AGENT_SCOPE)


def files_of_nobody(
    layout: Layout, scopes: Collection[str], named: _Naming = Path
) -> Iterator[Path]:
    """The files in places that we draw in, but that are now no place of any of these scopes."""
    if not layout.owner_scopes.isdisjoint(scopes):
        scopes = {*scopes, *layout.owner_scopes}
    taken = {place for scope in scopes for place in _places(layout, scope)}
    homes = (layout.workspace, *(layout.data / "scopes").glob("*/"))
    places = [home / name for home in homes for name in ("MEMORY.md", "memory")]
    places += (layout.workspace / "lessons.md", layout.workspace / "shared")
    places += (
        place for kind in ("staging", *_BY_SCOPE) for place in (layout.data / kind).glob("*")
    )
    for drive in layout.drives():
        places += (drive / disk.folder_name(layout.agent)).glob("*/")
    return _files((place for place in places if place not in taken), named)


def _places(layout: Layout, scope: str) -> Iterator[Path]:
    name, home = disk.folder_name(scope), layout.markdown(scope)
    yield from (home / "MEMORY.md", home / "memory", layout.data / "staging" / f"{name}.md")
    yield from (layout.data / kind / name for kind in _BY_SCOPE)
    if layout.archive_drive:
        yield layout.archive(scope)
    if scope == AGENT_SCOPE:
        yield from (layout.workspace / "lessons.md", layout.workspace / "shared")
        yield retired_lessons(layout)


def _files(places: Iterable[Path], named: _Naming) -> Iterator[Path]:
    pattern = named(Path("*.md")).name
    for place in places:
        found = [named(place)] if place.suffix == ".md" else sorted(place.rglob(pattern))
        yield from filter(Path.is_file, found)
