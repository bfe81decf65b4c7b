"""Takes our blocks out of files that a change of settings or of journal has left to nobody."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from sqlite3 import Connection

from msgspec import json

from openclaw_memory.core import disk
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.layout import Layout
from openclaw_memory.core.records.events import Event
from openclaw_memory.facts.files.attribution import Attribution
from openclaw_memory.facts.files.placement import Placement, files_of_nobody, scopes_with_pages
from openclaw_memory.markdown.displaced import Keeper
from openclaw_memory.markdown.documents import Document
from openclaw_memory.store.database import generation, read_meta, write_meta
from openclaw_memory.store.store import Store

NOBODY = ""
"""The scope of such a file in `pages`. Its stamp is empty until it has been cleared."""


class Clearing:
    """The caller holds the lock on file views."""

    def __init__(
        self, store: Store, settings: Settings, attribution: Attribution, keeper: Keeper
    ) -> None:
        self._store, self._layout, self._settings = store, store.layout, settings
        self._attribution, self._keeper = attribution, keeper

    def note_settings(self) -> bool:
        """If the files were drawn under other settings, or unknown ones, note what is to do."""
        layout, now = self._layout, Placement.of(self._layout, self._settings)
        with self._store.database.read() as db:
            stored = read_meta(db, "placement")
            if (was := json.decode(stored, type=Placement) if stored else None) == now:
                return False
            began, scopes = generation(db), scopes_with_pages(db)
        layout.remember_drive()
        remove_leftovers(files_of_nobody(layout, scopes, disk.temporary))
        strays = [layout.from_workspace(path) for path in files_of_nobody(layout, scopes)]
        with self._store.database.write() as db:
            if generation(db) == began:
                stale = [(scope,) for scope in now.unsettled(db, was)]
                db.executemany("DELETE FROM pages WHERE scope = ?", [(NOBODY,), *stale])
                db.executemany("UPDATE knowledge SET drawn = -1 WHERE scope = ?", stale)
                self.note(db, strays)
                write_meta(db, "placement", json.encode(now).decode())
        return True

    @staticmethod
    def note(db: Connection, names: Iterable[str]) -> None:
        rows = [(NOBODY, name) for name in names if name == name.encode(errors="replace").decode()]
        db.executemany("INSERT OR REPLACE INTO pages VALUES (?, ?, '', '', 0)", rows)

    def clear(self, began: str) -> list[OSError]:
        """Returns the failures. Those files are tried again next time."""
        query = "SELECT path FROM pages WHERE scope = ? AND stamp = ''"
        names = [name for (name,) in self._store.database.rows(query, NOBODY)]
        failures, documents, done = list[OSError](), dict[str, Document](), list[str]()
        for name in names:
            try:
                if (document := Document(self._layout.workspace / name)).parsed.has_block:
                    documents[name] = document
                else:
                    done.append(name)
            except (IsADirectoryError, PermissionError):  # Not one that we wrote, then.
                done.append(name)
            except OSError as error:
                failures.append(error)
        # From all files at once, since an edit that is taken changes the others' revisions.
        self.keep(self._attribution.edits(documents.values(), (), {}))
        if not names or self._store.generation() != began:
            return failures
        stamps = {}
        for name, document in documents.items():
            try:
                if document.write(document.with_block(None), self._keeper):
                    stamps[name] = str(document.stamp)
                    remove_empty_folders(self._layout, document.path.parent)
            except OSError as error:
                failures.append(error)
        disk.sync_names(*(document.path.parent for document in documents.values()))
        self._record(done, stamps)
        return failures

    def keep(self, edits: Mapping[str, Sequence[Event]]) -> None:
        """Journal hand edits for good, before the only other copy of them is written over."""
        for scope, events in edits.items():
            self._store.commit(scope, events)
        if edits:
            self._store.make_durable()

    def _record(self, done: Sequence[str], stamps: Mapping[str, str]) -> None:
        """An editor may save a file again, so its row stays, unless a person chose its name."""
        named = [name for name in stamps if Path(name).parent.name in ("registers", "shared")]
        with self._store.database.write() as db:
            db.executemany(
                "UPDATE pages SET stamp = ? WHERE scope = ? AND path = ?",
                [(stamp, NOBODY, name) for name, stamp in stamps.items()],
            )
            for name in (*done, *named):
                db.execute("DELETE FROM pages WHERE scope = ? AND path = ?", (NOBODY, name))
                db.execute("DELETE FROM revisions WHERE path = ?", (name,))


def remove_leftovers(temporaries: Iterable[Path]) -> None:
    """A crash leaves them, with text that may be forgotten later. An editor's have no block."""
    for path in list(temporaries):
        with suppress(PermissionError):  # Not one that we wrote, then.
            if Document(path).parsed.has_block:
                disk.unlink(path)
                disk.sync_names(path.parent)


def remove_empty_folders(layout: Layout, folder: Path) -> None:
    with suppress(OSError):
        while layout.data in folder.parents:
            disk.rmdir(folder)
            folder = folder.parent
