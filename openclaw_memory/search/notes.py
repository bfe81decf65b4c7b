"""The Markdown that an audience may search, kept current by looking at the files."""

import os
import time
from datetime import tzinfo
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from openclaw_memory.core import disk
from openclaw_memory.core.layout import Layout
from openclaw_memory.search.corpus import HeldCorpus
from openclaw_memory.search.request import Passage, Request
from openclaw_memory.search.sections import is_drawn_for, passages, without_generated_lines

WORKING_MEMORY, REGISTER, NOTE, ARCHIVE = 1.0, 0.9, 0.8, 0.6
"""What a passage weighs, by where it is kept."""

_MOST_FILE_BYTES = 2_000_000
_MOST_BYTES = 32_000_000
_MOST_ENTRIES = 20_000
_DEEPEST = 6
_WATCHED, _WATCHED_EMPTY, _SMALL_FOLDER = 48, 2, 1000
_LOOK_SECONDS = 1.0
_NOT_NOTES = frozenset({"node_modules", "site-packages", "__pycache__"})


class Folder(NamedTuple):
    path: str
    cited_as: str
    only: tuple[str, ...] | None = None
    """If set, just these files."""
    with_generated: bool = False
    """Whether our generated lines count, because this audience gets their facts no other way."""
    whose: str | None = None
    """If set, only in blocks that were drawn for them."""


def folders(request: Request, layout: Layout) -> tuple[Folder, ...]:
    """In order of path."""
    audience = request.audience
    scopes = audience.scopes if audience.only_session is None else None
    registers = request.granted_registers
    own, *main = layout.shared
    found = {Folder(str(own), "shared/"), *(Folder(str(it), "shared/", None, True) for it in main)}
    if audience.is_subagent:
        found.add(Folder(str(layout.runbooks), "runbooks/"))
        if registers:
            owner = min(layout.owner_scopes, default=None)
            home = layout.markdown(owner) if owner else layout.workspace
            names = tuple(f"{topic.removesuffix('.md')}.md" for topic in registers)
            path, whose = (
                home / "memory" / "registers",
                layout.whose(owner or "", layout.owner_scopes),
            )
            found.add(Folder(str(path), "memory/registers/", names, True, whose))
    elif scopes is not None:
        if audience.is_owner_alone:
            found.add(Folder(str(layout.workspace), ""))
        found.update(Folder(str(layout.markdown(scope)), "") for scope in scopes)
        if layout.archive_drive:
            found.update(Folder(str(layout.archive(scope)), "memory/archive/") for scope in scopes)
    return tuple(sorted(found, key=lambda folder: folder[:2]))


class MarkdownCorpus(HeldCorpus):
    """One folder's passages."""

    def __init__(self, folder: Folder, layout: Layout, zone: tzinfo) -> None:
        super().__init__(zone)
        self._folder, self._zone = folder, zone
        others = (layout.root / "agents", *layout.drives(), *layout.shared)
        self._fenced_off = {str(path) for path in others}
        self._files: dict[str, tuple[disk.Stamp, list[Passage]]] = {}
        self._watched: dict[str, disk.Stamp] = {}
        self._entries, self._next_look = 0, 0.0

    def refresh(self, thorough: bool = False) -> bool:
        """Read what changed; True if anything did.

        A look at every file is taken once a second, or when `thorough` and they are not too many.
        Between looks, only the folders and the likeliest files are checked.
        """
        is_due = time.monotonic() >= self._next_look or (thorough and self._entries < _SMALL_FOLDER)
        if not is_due and list(map(_stamp, self._watched)) == list(self._watched.values()):
            return False
        folders, stamps = self._look()
        known = self._files
        self._files = {
            name: known[name] if known.get(name, [None])[0] == stamp else (stamp, self._read(name))
            for name, stamp in stamps.items()
        }
        self._watched = dict(islice(folders.items(), _WATCHED)) | self._likeliest_to_change()
        self._next_look = time.monotonic() + _LOOK_SECONDS
        return self.stock([passage for _, found in self._files.values() for passage in found])

    def is_current(self, passage: Passage) -> bool:
        """False if its file has changed since the last look, so that erased text is never shown."""
        name = passage.file.removeprefix(self._folder.cited_as)
        path = f"{self._folder.path}/{name}"
        if path in self._watched or name not in self._files or self._files[name][0] == _stamp(path):
            return True
        self._next_look = 0
        return False

    def _likeliest_to_change(self) -> dict[str, disk.Stamp]:
        """The newest files that people have written in, and the very newest of the rest."""
        files = sorted(self._files.items(), key=lambda file: (file[1][0] or (0,))[-1], reverse=True)
        written = [(name, stamp) for name, (stamp, found) in files if found or "/" not in name]
        ours = [(name, stamp) for name, (stamp, found) in files if not found and "/" in name]
        watched = written[:_WATCHED] + ours[:_WATCHED_EMPTY]
        return {f"{self._folder.path}/{name}": stamp for name, stamp in watched}

    def _look(self) -> tuple[dict[str, disk.Stamp], dict[str, disk.Stamp]]:
        """The folders by path and the files by name. memory/ is first, should a limit be met."""
        folders: dict[str, disk.Stamp] = {}
        files: dict[str, disk.Stamp] = {}
        waiting, only = [("", self._folder.path)], self._folder.only
        self._entries = size = 0
        while waiting and self._entries < _MOST_ENTRIES:
            prefix, path = waiting.pop()
            folders[path] = _stamp(path)
            for entry in _listing(path, is_top=not prefix):
                self._entries += 1
                name = prefix + entry.name
                if entry.is_dir(follow_symlinks=False):
                    if entry.path not in self._fenced_off and prefix.count("/") < _DEEPEST:
                        waiting.append((f"{name}/", entry.path))
                elif _is_markdown(entry) and (only is None or name in only) and size < _MOST_BYTES:
                    files[name] = stamp = _stamp(entry.path)
                    size += min(stamp[1], _MOST_FILE_BYTES) if stamp else 0
        return folders, files

    def _read(self, name: str) -> list[Passage]:
        try:
            text = disk.read_text(Path(self._folder.path, name), _MOST_FILE_BYTES)
        except OSError:
            return []
        cited = (self._folder.cited_as + name).encode(errors="replace").decode()
        whose = self._folder.whose
        if not self._folder.with_generated or (whose and not is_drawn_for(whose, text)):
            text = without_generated_lines(text)
        return passages(cited, text, self._zone, _weight(cited))


def _listing(path: str, is_top: bool) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(path) as listing:
            entries = sorted(listing, key=lambda entry: (entry.name == "memory", entry.name))
    except OSError:
        return []
    if not is_top and any(entry.name == ".openclaw" for entry in entries):
        return []  # Another agent's workspace.
    return [entry for entry in entries if entry.name[0] != "." and entry.name not in _NOT_NOTES]


def _is_markdown(entry: os.DirEntry[str]) -> bool:
    """A link is not: it could lead to someone else's."""
    is_named_so = entry.name.lower().endswith((".md", ".markdown"))
    return is_named_so and entry.is_file(follow_symlinks=False)


def _stamp(path: str) -> disk.Stamp:
    """`disk.stamp` without a `Path`, which costs more to make than the system call does."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _weight(name: str) -> float:
    if name.startswith("memory/archive/"):
        return ARCHIVE
    if name.startswith("memory/registers/"):
        return REGISTER
    return WORKING_MEMORY if name == "MEMORY.md" else NOTE
