"""Keeps our Markdown drawn from the books, and the books told of what is changed by hand."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

from openclaw_memory import disk
from openclaw_memory.config.settings import Settings
from openclaw_memory.knowledge.edits import hand_edits
from openclaw_memory.knowledge.facts import Facts
from openclaw_memory.knowledge.notes import Notes
from openclaw_memory.knowledge.pages import Page, Pages
from openclaw_memory.knowledge.shelf import Circle, Known
from openclaw_memory.records.chat import AGENT_SCOPE
from openclaw_memory.records.events import Event
from openclaw_memory.storage.store import Store
from openclaw_memory.workspace import blocks
from openclaw_memory.workspace.documents import Document

_SCOPES_PER_SAVE = 20
_PAGES_PER_SWEEP = 300
_REVISIONS_KEPT = 50
_ABSENT = "absent"
"""The stamp of a page on an archive drive that is not there. It is drawn when the drive is back."""


class _Drawn(NamedTuple):
    stamp: str
    digest: str


class _Wanted(NamedTuple):
    page: Page
    scopes: Sequence[str]
    erased: int

    @property
    def digest(self) -> str:
        return blake2b(repr((self.page, self.erased)).encode(), digest_size=8).hexdigest()


class Scribe:
    # A page keeps its row after its file is gone, because an editor may save that file again.
    schema = """
    CREATE TABLE pages (
        scope TEXT, path TEXT, stamp TEXT NOT NULL, digest TEXT NOT NULL, watched INTEGER NOT NULL,
        PRIMARY KEY (scope, path)
    ) WITHOUT ROWID;
    CREATE INDEX watched_pages ON pages (scope, stamp) WHERE watched;
    CREATE TABLE revisions (path TEXT, revision TEXT, ids TEXT NOT NULL, UNIQUE (path, revision));
    """

    def __init__(self, store: Store, facts: Facts, notes: Notes, settings: Settings) -> None:
        self._store, self._facts, self._notes, self._zone = store, facts, notes, settings.zone
        self._layout, self._shelf = store.layout, facts.shelf
        self._takes_edits = settings.journal.url is None
        self._touched: deque[str] = deque(maxlen=1000)
        self._swept_to = ("", "")

    def save(self) -> bool:
        self._sweep()
        with self._store.database.read() as db:
            rows = db.execute(
                "SELECT scope FROM knowledge INDEXED BY stale_knowledge WHERE drawn < changed "
                "LIMIT ?",
                (_SCOPES_PER_SAVE,),
            ).fetchall()
        failures = []
        for circle in dict.fromkeys(self._shelf.circle(scope) for (scope,) in rows):
            try:
                self._draw(circle)
            except OSError as error:  # One folder that cannot be written holds up no other.
                failures.append(error)
        if failures:
            raise failures[0]
        return len(rows) == _SCOPES_PER_SAVE

    def notice(self, scopes: Sequence[str]) -> None:
        """Journal hand edits to the pages that matter most. It takes no lock on the files."""
        query = "SELECT path, stamp FROM pages INDEXED BY watched_pages WHERE scope = ? AND watched"
        with self._store.database.read() as db:
            pages = {page for scope in scopes for page in db.execute(query, (scope,))}
        if touched := [path for name, was in pages if self._stamp(path := self._path(name)) != was]:
            self._touched.extend(scopes)
            known = self._shelf.known(scopes)
            for scope, events in self._edits(known, map(Document, touched), {}).items():
                self._store.verify(scope)
                self._store.journal.append(scope, events)

    def _sweep(self) -> None:
        """Have the scopes drawn again whose files were touched, looking at a few each time."""
        with self._store.database.read() as db:
            rows = db.execute(
                "SELECT scope, path, stamp FROM pages WHERE (scope, path) > (?, ?) LIMIT ?",
                (*self._swept_to, _PAGES_PER_SWEEP),
            ).fetchall()
        self._swept_to = rows[-1][:2] if len(rows) == _PAGES_PER_SWEEP else ("", "")
        scopes = {scope for scope, name, was in rows if self._stamp(self._path(name)) != was}
        scopes.update(self._touched.pop() for _ in range(len(self._touched)))
        if scopes:
            with self._store.database.write() as db:
                db.executemany("UPDATE knowledge SET drawn = -1 WHERE scope = ?", zip(scopes))

    def _draw(self, circle: Circle) -> None:
        drawn = self._drawn(circle)
        known, wanted = self._plan(circle)
        paths = dict.fromkeys((*wanted, *(drawn or self._left_behind(circle))))
        touched = {
            path: Document(path)
            for path in paths
            if path not in drawn or drawn[path].stamp != self._stamp(path)
        }
        if edits := self._edits(known, touched.values(), wanted):
            for scope, events in edits.items():
                self._store.commit(scope, events)
            known, wanted = self._plan(circle)
        pages, revisions = [], []
        for path in paths | dict.fromkeys(wanted):
            want = wanted.get(path)
            digest = want.digest if want else ""
            if path in touched or path not in drawn or drawn[path].digest != digest:
                document = touched.get(path) or Document(path)
                is_read = (
                    path in touched or path not in drawn or str(document.stamp) == drawn[path].stamp
                )
                stamp, block = self._write(document, want) if is_read else ("", None)
                name, watched = self._name(path), bool(want and want.page.is_watched)
                pages += [
                    (scope, name, stamp, digest, watched)
                    for scope in (want.scopes if want else circle)
                ]
                revisions += [(name, block.revision, " ".join(block.ids))] if block else []
        self._record(circle, known, pages, revisions)

    def _plan(self, circle: Circle) -> tuple[Known, dict[Path, _Wanted]]:
        folders = defaultdict(list)
        for scope in circle:
            folders[self._layout.markdown(scope)].append(scope)
        wanted = {}
        with self._store.database.read() as db:
            known = self._shelf.known(circle)
            for scopes in folders.values():
                query = "SELECT erased FROM knowledge WHERE scope = ?"
                erased = sum(row[0] for scope in scopes for row in db.execute(query, (scope,)))
                for path, page in Pages(known, scopes, self._layout, self._zone).all().items():
                    wanted[path] = _Wanted(page, scopes, erased * (path.name == "MEMORY.md"))
        return known, wanted

    def _write(self, document: Document, want: _Wanted | None) -> tuple[str, blocks.Block | None]:
        """Returns the stamp to compare with next time. If it is empty, the page is drawn again."""
        if self._stamp(document.path) == _ABSENT:
            return _ABSENT, None
        title = want.page.title if want and not document.parsed.before.strip() else ""
        block = blocks.render(title, want.page.sections, want.erased) if want else None
        if not document.write(document.with_block(block)):
            return "", None
        if document.stamp is None:
            self._remove_empty_folders(document.path.parent)
        return str(document.stamp), block

    def _edits(
        self, known: Known, documents: Iterable[Document], wanted: Mapping[Path, _Wanted]
    ) -> dict[str, list[Event]]:
        events = defaultdict[str, list[Event]](list)
        for document in documents if self._takes_edits else ():
            if document.parsed.has_block:
                ids = self._ids_drawn(document, wanted.get(document.path))
                for event in hand_edits(document, ids, known, self._facts, self._notes):
                    events[event.scope].append(event)
        return events

    def _ids_drawn(self, document: Document, want: _Wanted | None) -> list[str]:
        revision = document.parsed.revision
        with self._store.database.read() as db:
            row = db.execute(
                "SELECT ids FROM revisions WHERE path = ? AND revision = ?",
                (self._name(document.path), revision),
            ).fetchone()
        if row:
            return str(row[0]).split()
        # After a rebuild, the only revision that can be recognised is the current one.
        block = want and blocks.render("", want.page.sections)
        return block.ids if block and block.revision == revision else []

    def _drawn(self, circle: Circle) -> dict[Path, _Drawn]:
        query = "SELECT path, stamp, digest FROM pages WHERE scope = ?"
        with self._store.database.read() as db:
            rows = [row for scope in circle for row in db.execute(query, (scope,))]
        return {self._path(name): _Drawn(stamp, digest) for name, stamp, digest in rows}

    def _left_behind(self, circle: Circle) -> Iterator[Path]:
        """Files that an earlier memory.db drew. They may hold what has since been forgotten."""
        layout = self._layout
        for scope in circle:
            name, home = disk.folder_name(scope), layout.markdown(scope)
            files = [home / "MEMORY.md", layout.data / "staging" / f"{name}.md"]
            folders = [home / "memory", layout.archive(scope)]
            folders += (layout.data / kind / name for kind in ("reports", "checkpoints"))
            lessons = layout.archive(min(layout.owner_scopes, default=AGENT_SCOPE)) / "lessons.md"
            if scope == AGENT_SCOPE:
                files += (layout.workspace / "lessons.md", lessons)
                folders.append(layout.workspace / "shared")
            files += (f for folder in folders for f in folder.rglob("*.md") if f != lessons)
            yield from (f for f in files if f.is_file() and Document(f).parsed.has_block)

    def _record(
        self,
        circle: Circle,
        known: Known,
        pages: Sequence[tuple[object, ...]],
        revisions: Sequence[tuple[str, str, str]],
    ) -> None:
        with self._store.database.write() as db:
            db.executemany("INSERT OR REPLACE INTO pages VALUES (?, ?, ?, ?, ?)", pages)
            db.executemany("INSERT OR REPLACE INTO revisions VALUES (?, ?, ?)", revisions)
            db.executemany(
                "DELETE FROM revisions WHERE rowid IN (SELECT rowid FROM revisions WHERE path = ? "
                f"ORDER BY rowid DESC LIMIT -1 OFFSET {_REVISIONS_KEPT})",
                [revision[:1] for revision in revisions],
            )
            db.executemany(
                "UPDATE knowledge SET drawn = ?, active = ? WHERE scope = ?",
                [
                    (
                        known.cursors.get(scope, -1),
                        sum(f.scope == scope for f in known.active),
                        scope,
                    )
                    for scope in circle
                ],
            )

    def _remove_empty_folders(self, folder: Path) -> None:
        with suppress(OSError):
            while self._layout.data in folder.parents:
                folder.rmdir()
                folder = folder.parent

    def _name(self, path: Path) -> str:
        """Relative, so that a copy of the workspace never writes to the original."""
        workspace = self._layout.workspace
        return str(path.relative_to(workspace) if path.is_relative_to(workspace) else path)

    def _path(self, name: str) -> Path:
        return self._layout.workspace / name

    def _stamp(self, path: Path) -> str:
        drive = self._layout.archive_drive
        if drive and path.is_relative_to(drive) and not drive.is_dir():
            return _ABSENT
        return str(disk.stamp(path))
