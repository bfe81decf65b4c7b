"""Replaces and removes files that others write too, and loses nothing that they wrote.

No check can make a rename safe: a writer may get in between, or have the file open already. So
the file that gives way is kept, beside a note of the lines that it had. Any other line that turns
up in it is added to the file that took its place. It is let go when nobody can write to it any
more. All of that is on the disk, so whoever comes after a crash carries on.
"""

import errno
import logging
import os
import stat
import time
from collections import Counter, deque
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec import MsgspecError, Struct, json

from openclaw_memory.core import disk
from openclaw_memory.core.layout import Layout
from openclaw_memory.core.records.base import random_id
from openclaw_memory.markdown.own_lines import Lines, counted

log = logging.getLogger(__name__)

_GRACE_SECONDS = 2.0
"""For a writer to finish an `open`, or a save of what it had read, that was under way."""
_QUIET_SECONDS = 24 * 3600
"""How long an unchanged file is kept where the system cannot tell whether it is open."""
_PAUSE_SECONDS, _TRIES, _TRIES_IF_EMPTY = 0.01, 5, 50
_MOST_KEPT, _MOST_WATCHED = 1000, 16


class _Note(Struct):
    home: str
    """Where the kept file was, relative to the root."""
    heir: str
    """The file that gets its new lines."""
    had: dict[str, int]
    """The lines that are accounted for, by digest."""


@dataclass
class _Kept:
    name: str
    note: _Note
    stamp: disk.Stamp = None
    """As it was when nothing in it was left to carry over."""
    carried_at: float = -_GRACE_SECONDS


class Keeper:
    """The caller holds the lock on file views. `folder` is for this alone."""

    def __init__(self, root: Path, folder: Path) -> None:
        self._root, self._folder = root, folder
        self._kept: dict[str, _Kept] = {}
        self._watched: deque[tuple[float, int, int, _Note]] = deque()
        """Files without a name any more, in case an `open` was under way: since when, a
        descriptor, a hash of what was in it, and its note."""

    @classmethod
    def of(cls, layout: Layout) -> "Keeper":
        return cls(layout.workspace, layout.data / "displaced")

    @property
    def is_idle(self) -> bool:
        return not (self._kept or self._watched)

    def replace(self, path: Path, old: bytes | None, new: bytes, own: Iterable[str]) -> disk.Stamp:
        """Put `new` where `old` was read (None: no file), whose `own` lines are a person's.

        Returns the new file's stamp, or None if someone saved first and their file stays.
        """
        staged, had = disk.temporary(path), counted(own)
        try:
            stamp = _stage(staged, new, like=path)
            if old is None:
                disk.rename_new(staged, path)
                if had:
                    disk.sync(path.parent)
                return stamp
            kept = self._begin(path, path, had)
            aside = self._move_in(staged, kept)
            is_placed = self._swap(aside, path, old)
        except (FileExistsError, FileNotFoundError):
            self.settle()
            return None
        finally:
            disk.unlink(staged)
        if had:
            disk.sync(path.parent)
        self._settle(kept, seen=old)
        return stamp if is_placed else None

    def remove(self, path: Path, old: bytes, own: Iterable[str], heir: Path | None = None) -> None:
        """Whatever the file has beyond `old` goes to `heir`, or to a new file in its place."""
        kept = self._begin(path, heir or path, counted(own))
        with suppress(FileNotFoundError):
            self._move_in(path, kept)
        self._settle(kept, seen=old)

    def settle(self, *, is_erasing: bool = False, is_last: bool = False) -> None:
        """Carry over what has reached the kept files. When erasing, they lose all of ours."""
        self._look_at_watched(keep=0 if is_last else _MOST_WATCHED)
        try:
            paths = list(self._folder.iterdir())
        except (FileNotFoundError, NotADirectoryError):
            paths = []
        for path in (path for path in paths if path.suffix == ".tmp"):
            disk.unlink(path)
        names = {path.stem for path in paths if path.suffix not in (".md", ".tmp")}
        found = (self._kept.get(name) or self._recover(name) for name in sorted(names))
        self._kept = {kept.name: kept for kept in found if kept}
        # Past the bound, those that nobody ever wrote in go first, and then the oldest.
        ranked = sorted(self._kept.values(), key=lambda kept: bool(kept.note.had))
        failure = None
        for place, kept in enumerate(ranked):
            if is_last:
                kept.carried_at = -_GRACE_SECONDS
            try:
                self._settle(kept, is_erasing=is_erasing, must_go=place < len(ranked) - _MOST_KEPT)
            except OSError as error:  # One file that cannot be written holds up no other.
                failure = error
        if failure:
            raise failure

    def _begin(self, home: Path, heir: Path, had: dict[str, int]) -> _Kept:
        names = (str(p.relative_to(self._root) if self._holds(p) else p) for p in (home, heir))
        note = _Note(next(names), next(names), had)
        kept = _Kept(f"{time.time_ns():x}-{random_id()[:6]}", note)
        with disk.closing(disk.open_private(self._note_of(kept), os.O_WRONLY)) as descriptor:
            disk.write(descriptor, json.encode(note))
            if had:
                disk.fsync(descriptor)
                disk.sync(self._folder)
                disk.sync(self._folder.parent)
        self._kept[kept.name] = kept
        return kept

    def _holds(self, path: Path) -> bool:
        return path.is_relative_to(self._root)

    def _note_of(self, kept: _Kept) -> Path:
        return self._folder / f"{kept.name}.json"

    def _places(self, kept: _Kept) -> tuple[Path, Path]:
        """The second is for a file on another drive, which cannot come to our folder."""
        name = f"{kept.name}.kept"
        return self._folder / name, (self._root / kept.note.home).with_name(f".{name}")

    def _move_in(self, source: Path, kept: _Kept) -> Path:
        place, beside = self._places(kept)
        try:
            disk.rename(source, place)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            disk.rename(source, place := beside)
        return place

    def _swap(self, aside: Path, path: Path, old: bytes) -> bool:
        """False if the file turns out to have been saved anew. It then gets its place back."""
        if disk.exchange(aside, path):
            if aside.read_bytes().startswith(old):
                return True
            disk.exchange(aside, path)
            return False
        # For a moment there is no file. While `waiting` exists, the note's lines do not count.
        disk.rename(aside, waiting := aside.with_suffix(".new"))
        disk.rename(path, aside)
        if is_placed := aside.read_bytes().startswith(old):
            disk.rename_new(waiting, path)
        else:
            disk.rename_new(aside, path)
        return is_placed

    def _recover(self, name: str) -> _Kept | None:
        note, aside = self._folder / f"{name}.json", self._folder / f"{name}.kept"
        with suppress(FileNotFoundError, MsgspecError):
            return _Kept(name, json.decode(note.read_bytes(), type=_Note))
        # A power cut took the note, so nothing says whose lines these are.
        if aside.exists() and (lines := Lines(aside.read_bytes())).own:
            disk.replace(saved := aside.with_suffix(".md"), lines.own_bytes(), durable=True)
            log.warning("lines written by hand just before a power cut are in %s", saved)
        for path in (aside, aside.with_suffix(".new"), note):
            disk.unlink(path)
        return None

    def _settle(
        self,
        kept: _Kept,
        *,
        seen: bytes | None = None,
        is_erasing: bool = False,
        must_go: bool = False,
    ) -> None:
        if (aside := self._find(kept)) is None:
            if not self._is_away(kept):
                self._let_go(kept)
            return
        # Asked first: if nobody has it open, what is read next is all that it will ever hold.
        is_open, stamp = disk.is_open_for_writing(aside), disk.stamp(aside)
        data = b"" if stamp == kept.stamp and is_open is not False else aside.read_bytes()
        if stamp != kept.stamp and (data == seen or self._carry_over(kept, data)):
            kept.stamp = stamp
        is_quiet = stamp and time.time() - max(stamp[2], _born(kept)) / 1e9 > _QUIET_SECONDS
        if must_go or (kept.stamp == stamp and (is_quiet if is_open is None else not is_open)):
            if is_open is False:
                watch = os.open(aside, os.O_RDONLY)
                self._watched.append((time.monotonic(), watch, hash(data), kept.note))
            self._let_go(kept)
            if len(self._watched) > _MOST_WATCHED:
                self._look_at_watched(keep=_MOST_WATCHED // 2)
        elif is_erasing:
            self._scrub(kept, aside)

    def _find(self, kept: _Kept) -> Path | None:
        """The kept file, once a replacement that stopped halfway has been undone."""
        for aside in self._places(kept):
            if (waiting := aside.with_suffix(".new")).exists():
                kept.note.had = {}
                self._save(kept)
                with suppress(FileExistsError, FileNotFoundError):
                    disk.rename_new(aside, self._root / kept.note.home)
                    disk.sync((self._root / kept.note.home).parent)
                disk.unlink(waiting)
            if aside.exists():
                return aside
        return None

    def _is_away(self, kept: _Kept) -> bool:
        """Whether it may be on a drive that is not there now."""
        home = self._root / kept.note.home
        return not self._holds(home) and not home.parent.exists()

    def _carry_over(self, kept: _Kept, data: bytes) -> bool:
        """True once its new lines have stayed in the heir: a save under way may undo ours."""
        lines = Lines(data)
        if not (new := lines.counts - Counter(kept.note.had)):
            return True
        if self._add_missing(kept.note, lines, new):
            kept.carried_at = time.monotonic()
        if time.monotonic() - kept.carried_at < _GRACE_SECONDS:
            return False
        kept.note.had = dict(lines.counts | Counter(kept.note.had))
        disk.sync(self._root / kept.note.heir)
        self._save(kept)
        return True

    def _add_missing(self, note: _Note, lines: Lines, new: Counter[str]) -> bool:
        """By appending, which takes nothing from any other writer."""
        heir = self._root / note.heir
        present = _whole(heir)
        if not (missing := new & (lines.counts - present.counts)):
            return False
        with disk.closing(disk.open_private(heir, os.O_WRONLY | os.O_APPEND)) as descriptor:
            disk.write(descriptor, present.continuation(lines.last(missing)))
            disk.fsync(descriptor)
        disk.sync(heir.parent)
        return True

    def _scrub(self, kept: _Kept, aside: Path) -> None:
        """Blank all but a person's lines, in place, so that whoever has it open can write on."""
        lines, present = Lines.of(aside), Lines.of(self._root / kept.note.heir)
        deleted = Counter(kept.note.had).keys() - present.counts.keys()
        if aside.stat().st_nlink > 1:  # It is someone's backup as well, which is not ours to edit.
            self._let_go(kept)
        elif blanks := lines.blanks(also=deleted):
            with disk.closing(disk.open_private(aside, os.O_WRONLY)) as descriptor:
                for offset, blank in blanks:
                    os.lseek(descriptor, offset, os.SEEK_SET)
                    disk.write(descriptor, blank)
                disk.fsync(descriptor)
            kept.note.had = {line: n for line, n in kept.note.had.items() if line not in deleted}
            self._save(kept)

    def _look_at_watched(self, keep: int) -> None:
        """What did reach one is kept under a name again."""
        for _ in range(len(self._watched)):
            since, watch, was, note = self._watched[0]
            is_open = disk.is_open_for_writing(Path(f"/proc/self/fd/{watch}"))
            if hash(now := os.pread(watch, os.fstat(watch).st_size, 0)) != was:
                kept = self._begin(self._root / note.home, self._root / note.heir, note.had)
                disk.replace(self._places(kept)[0], Lines(now).own_bytes(), durable=True)
            since = time.monotonic() if is_open else since
            is_over = len(self._watched) > keep or time.monotonic() - since > _GRACE_SECONDS
            self._watched.popleft()
            if is_over:
                os.close(watch)
            else:
                self._watched.append((since, watch, hash(now), note))

    def _save(self, kept: _Kept) -> None:
        disk.replace(self._note_of(kept), json.encode(kept.note), durable=True)

    def _let_go(self, kept: _Kept) -> None:
        for path in self._places(kept):
            if path.exists():
                disk.unlink(path)
        disk.unlink(self._note_of(kept))
        self._kept.pop(kept.name, None)


def wait_for_writer(path: Path) -> None:
    """Give a save in place, which empties the file first, some time to end."""
    for tries in range(_TRIES_IF_EMPTY):
        with suppress(FileNotFoundError):
            if disk.is_open_for_writing(path) and (tries < _TRIES or not path.stat().st_size):
                time.sleep(_PAUSE_SECONDS)
                continue
        return


def _whole(path: Path) -> Lines:
    """Read in the middle of a save, a file would seem to lack lines, and get them twice."""
    for _ in range(_TRIES):
        wait_for_writer(path)
        stamp, lines = disk.stamp(path), Lines.of(path)
        if stamp is None or (stamp[1] and stamp == disk.stamp(path)):
            break
    return lines


def _born(kept: _Kept) -> int:
    return int(kept.name.partition("-")[0], 16)


def _stage(path: Path, data: bytes, *, like: Path) -> disk.Stamp:
    disk.unlink(path)  # After a crash it may be a second name of the file itself.
    with disk.closing(disk.open_private(path, os.O_WRONLY | os.O_TRUNC)) as descriptor:
        disk.write(descriptor, data)
        # Torn by a power cut, a line of ours would pass for a person's, and never be erased.
        disk.fsync(descriptor)
    with suppress(FileNotFoundError):
        path.chmod(stat.S_IMODE(like.stat().st_mode))
    return disk.stamp(path)
