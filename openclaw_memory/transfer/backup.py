"""A consistent copy of a workspace's memory, made without stopping those who write to it.

The archive unpacks into a workspace. Views are left out, since they are drawn again from the
journal, and a journal in PostgreSQL is saved as files.
"""

import os
import tarfile
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from io import BytesIO
from pathlib import Path

from openclaw_memory.core import disk
from openclaw_memory.core.config.loading import DEFAULT_FILE
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.layout import Layout
from openclaw_memory.core.records.events import Erased
from openclaw_memory.journal.files import FileJournal
from openclaw_memory.journal.protocol import Journal
from openclaw_memory.operator import Operator
from openclaw_memory.transfer.staging import journals, staged

_KEPT = ("*.md", "memory/**/*", "shared/**/*", "runbooks/**/*", DEFAULT_FILE.as_posix())
_NOT_KEPT = ("events", "sessions", "links", "locks", "memory.db")
"""In the data folder: the journal, which is copied through its own interface, and the views."""


def backup(operator: Operator, names: Sequence[str], destination: Path) -> Counter[str]:
    """Write a .tar.gz, and count what is in it."""
    counts = Counter(events=0, files=0)
    with staged(destination) as output:
        with (
            os.fdopen(disk.open_private(output, os.O_WRONLY), "wb") as file,
            tarfile.open(fileobj=file, mode="w:gz", compresslevel=3) as archive,
        ):
            for number, (layout, journal) in enumerate(journals(operator, names)):
                place = _place(layout)
                # Files first: the journal may then be ahead of them, which is how views live.
                for path in _files(layout, output.parent):
                    counts["files"] += _add(
                        archive, path, place / path.relative_to(layout.workspace)
                    )
                events = output.with_name(str(number)) / "events"
                with closing(FileJournal(events, layout.agent)) as copy:
                    counts["events"] += _copy(journal, copy)
                if events.exists():
                    data = place / layout.data.relative_to(layout.workspace)
                    archive.add(events, (data / "events").as_posix())
        disk.sync(output)
    return counts


def _place(layout: Layout) -> Path:
    """An agent whose folder is outside the workspace goes where it would be by default."""
    folder = Path(os.path.normpath(layout.workspace))
    if not folder.is_relative_to(layout.root):
        folder = Layout.of(layout.root, layout.agent, Settings()).workspace
    return folder.relative_to(layout.root)


def _files(layout: Layout, scratch: Path) -> Iterator[Path]:
    data = (path for path in layout.data.glob("*") if not path.name.startswith(_NOT_KEPT))
    found = [
        *(path for pattern in _KEPT for path in layout.workspace.glob(pattern)),
        *(path for top in data for path in (top, *top.rglob("*"))),
    ]
    for path in sorted(found):
        is_passing = path.suffix in (".lock", ".tmp") or path.is_relative_to(scratch)
        if path.is_file() and not is_passing:
            yield path


def _add(archive: tarfile.TarFile, path: Path, name: Path) -> bool:
    """Read at once, because the file may be replaced between learning its size and copying it."""
    with suppress(FileNotFoundError):
        member, data = tarfile.TarInfo(name.as_posix()), path.read_bytes()
        member.size, member.mode, member.mtime = len(data), 0o600, path.stat().st_mtime
        archive.addfile(member, BytesIO(data))
        return True
    return False


def _copy(journal: Journal, copy: Journal) -> int:
    count = 0
    for scope in sorted(journal.changes(None)[0]):
        tombstones, after = [], 0
        while events := journal.read(scope, after):
            copy.restore(scope, events)
            tombstones += [event for event in events if isinstance(event, Erased)]
            count, after = count + len(events), events[-1].seq
        if tombstones:
            # Something forgotten during the copy may have been read just before it was erased.
            copy.erase(scope, {id for t in tombstones for id in t.ids}, tombstones[-1].at)
    return count
