"""The Markdown that an audience may search, kept current by looking at the files."""

import os
import time
from collections.abc import Iterator
from datetime import tzinfo
from pathlib import Path
from typing import NamedTuple

from openclaw_memory import disk
from openclaw_memory.layout import Layout
from openclaw_memory.search.corpus import Shelf
from openclaw_memory.search.request import Passage, Request
from openclaw_memory.search.sections import passages, without_generated_lines

WORKING_MEMORY, REGISTER, NOTE, ARCHIVE = 1.0, 0.9, 0.8, 0.6
"""What a passage weighs, by where it is kept."""

_MOST_FILE_BYTES = 2_000_000
_MOST_BYTES = 32_000_000
_MOST_ENTRIES = 20_000
_DEEPEST = 6
_CHECKED_EVERY_TIME = 200
"""A folder with more entries than this is looked over once a second, not for every search."""
_NOT_NOTES = frozenset({"node_modules", "site-packages", "__pycache__"})


class Folder(NamedTuple):
    path: Path
    cited_as: str
    only: tuple[str, ...] | None = None
    """If set, just these files, with our generated lines: their facts come no other way."""


def folders(request: Request, layout: Layout) -> list[Folder]:
    audience = request.audience
    found = [Folder(path, "shared/") for path in layout.shared]
    if audience.reader == "subagent":
        found.append(Folder(layout.runbooks, "runbooks/"))
        if request.granted_registers:
            owner = min(layout.owner_scopes, default=None)
            home = layout.markdown(owner) if owner else layout.workspace
            names = tuple(f"{topic.removesuffix('.md')}.md" for topic in request.granted_registers)
            found.append(Folder(home / "memory" / "registers", "memory/registers/", names))
    elif audience.only_session is None:
        if audience.reader == "owner":
            found.append(Folder(layout.workspace, ""))
        for scope in audience.scopes:
            found.append(Folder(layout.markdown(scope), ""))
            if layout.archive_drive:
                found.append(Folder(layout.archive(scope), "memory/archive/"))
    return list(dict.fromkeys(found))


class Notes(Shelf):
    """One folder's passages."""

    def __init__(self, folder: Folder, layout: Layout, zone: tzinfo) -> None:
        super().__init__(zone)
        self._folder, self._zone = folder, zone
        others = (layout.root / "agents", layout.archive_drive, *layout.shared)
        self._fenced_off = {str(path) for path in others if path}
        self._files: dict[str, tuple[disk.Stamp, list[Passage]]] = {}
        self._next_look = 0.0

    def refresh(self) -> bool:
        """Read what changed; True if anything did."""
        if time.monotonic() < self._next_look:
            return False
        stamps, entries = self._look()
        self._next_look = time.monotonic() + 1 if entries > _CHECKED_EVERY_TIME else 0
        if stamps == {name: stamp for name, (stamp, _) in self._files.items()}:
            return False
        known = self._files
        self._files = {
            name: known[name] if known.get(name, [None])[0] == stamp else (stamp, self._read(name))
            for name, stamp in stamps.items()
        }
        return self.stock([passage for _, found in self._files.values() for passage in found])

    def is_current(self, passage: Passage) -> bool:
        """False if its file has changed since the last look, so that erased text is never shown."""
        if not self._next_look:
            return True
        name = passage.source.partition(" › ")[0].removeprefix(self._folder.cited_as)
        if name in self._files and self._files[name][0] == disk.stamp(self._folder.path / name):
            return True
        self._next_look = -1
        return False

    def _look(self) -> tuple[dict[str, disk.Stamp], int]:
        stamps: dict[str, disk.Stamp] = {}
        entries = size = 0
        for name, entry in self._walk():
            if (entries := entries + 1) > _MOST_ENTRIES or size > _MOST_BYTES:
                break
            if self._folder.only is not None and name not in self._folder.only:
                continue
            if name.lower().endswith((".md", ".markdown")) and entry.is_file(follow_symlinks=False):
                try:
                    status = entry.stat()
                except OSError:
                    continue
                stamps[name] = entry.inode(), status.st_size, status.st_mtime_ns
                size += min(status.st_size, _MOST_FILE_BYTES)
        return stamps, entries

    def _walk(self) -> Iterator[tuple[str, os.DirEntry[str]]]:
        """memory/ comes first, in case a limit is reached. Links are not followed."""
        waiting = [("", str(self._folder.path))]
        while waiting:
            prefix, path = waiting.pop()
            try:
                with os.scandir(path) as listing:
                    entries = sorted(
                        listing, key=lambda entry: (entry.name == "memory", entry.name)
                    )
            except OSError:
                continue
            if prefix and any(entry.name == ".openclaw" for entry in entries):
                continue  # Another agent's workspace.
            for entry in entries:
                if entry.name.startswith("."):
                    continue
                yield prefix + entry.name, entry
                is_open = entry.name not in _NOT_NOTES and entry.path not in self._fenced_off
                if entry.is_dir(follow_symlinks=False) and is_open and prefix.count("/") < _DEEPEST:
                    waiting.append((f"{prefix}{entry.name}/", entry.path))

    def _read(self, name: str) -> list[Passage]:
        try:
            text = disk.read_text(self._folder.path / name, _MOST_FILE_BYTES)
        except OSError:
            return []
        cited = (self._folder.cited_as + name).encode(errors="replace").decode()
        weight = _weight(cited)
        if self._folder.only is None and weight != ARCHIVE:
            text = without_generated_lines(text)
        return passages(cited, text, self._zone, weight)


def _weight(name: str) -> float:
    if name.startswith("memory/archive/"):
        return ARCHIVE
    if name.startswith("memory/registers/"):
        return REGISTER
    return WORKING_MEMORY if name == "MEMORY.md" else NOTE
