"""Keeps our Markdown drawn from the facts, and the facts told of what is changed by hand."""

import os
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import product
from pathlib import Path
from sqlite3 import Connection
from typing import Any, NamedTuple

from openclaw_memory.core import disk
from openclaw_memory.core.cache import MB, SizedCache
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.precedence import give_way
from openclaw_memory.core.records.chat import AGENT_SCOPE, PERSON
from openclaw_memory.facts.editing import Facts
from openclaw_memory.facts.files import placement
from openclaw_memory.facts.files.attribution import Attribution
from openclaw_memory.facts.files.clearing import (
    NOBODY,
    Clearing,
    remove_empty_folders,
    remove_leftovers,
)
from openclaw_memory.facts.files.pages import Page, Pages
from openclaw_memory.facts.new_facts import TOPICS
from openclaw_memory.facts.notes import Notes
from openclaw_memory.facts.saved_folds import LinkedScopes
from openclaw_memory.facts.snapshots import FactSnapshot
from openclaw_memory.markdown import blocks, provenance
from openclaw_memory.markdown.documents import Document
from openclaw_memory.store import seals
from openclaw_memory.store.database import generation, read_meta
from openclaw_memory.store.erasures import facts_of
from openclaw_memory.store.redraw_queue import RedrawQueue
from openclaw_memory.store.store import Store

_SCOPES_PER_SAVE = 20
_PAGES_PER_SWEEP, _SWEEP_SECONDS = 300, 0.5
_DROP_OLD_REVISIONS = """
DELETE FROM revisions WHERE rowid IN
(SELECT rowid FROM revisions WHERE path = ? ORDER BY rowid DESC LIMIT -1 OFFSET 30)
"""
_PAGES_AFTER = "SELECT scope, path, stamp FROM pages WHERE (scope, path) > (?, ?) LIMIT ?"
_NO_FILE = str(None)
_ABSENT = "absent"
"""The stamp of a page whose archive drive is away. It is drawn when the drive is back."""


class _Drawn(NamedTuple):
    stamp: str
    digest: str


class _Wanted(NamedTuple):
    page: Page
    scopes: Sequence[str]
    block: blocks.Block | None


@dataclass
class _Drawing:
    """Pages as this process last drew them, so that the next drawing can be partial."""

    folders: list[Pages]
    state: object = None
    size: int = 0
    seals: dict[str, str] = field(default_factory=dict)
    touched: set[Path] = field(default_factory=set)
    """Files that someone else has changed since."""


class MarkdownSync:
    # A page keeps its row after its file is gone, because an editor may save that file again.
    # The exception is one that a person named: the name is forgotten with its last line.
    schema = """
    CREATE TABLE pages (
        scope TEXT, path TEXT, stamp TEXT NOT NULL, digest TEXT NOT NULL, watched INTEGER NOT NULL,
        PRIMARY KEY (scope, path)
    ) WITHOUT ROWID;
    CREATE INDEX watched_pages ON pages (scope, stamp) WHERE watched;
    CREATE TABLE revisions (path TEXT, revision TEXT, ids TEXT NOT NULL, UNIQUE (path, revision));
    """

    def __init__(self, store: Store, facts: Facts, notes: Notes, settings: Settings) -> None:
        self._store, self._notes, self._zone = store, notes, settings.zone
        self._layout, self._snapshots = store.layout, facts.snapshots
        self._path, self._name = store.layout.workspace.joinpath, store.layout.from_workspace
        self._attribution = Attribution(facts, notes)
        self._clearing = Clearing(store, settings, self._attribution, notes.keeper)
        self._touched: deque[tuple[str, str]] = deque(maxlen=1000)
        self.redraws = RedrawQueue("knowledge", "scope")
        self._swept_to, self._sweep_at = ("", ""), 0.0
        self._drawings: SizedCache[LinkedScopes, _Drawing] = SizedCache(
            lambda drawing: drawing.size,
            small=8 * MB,
            large=80 * MB,
            small_up_to=2 * MB,
            scopes_of=lambda linked, _: facts_of(linked),
        )

    def save(self) -> bool:
        if not (began := self._store.generation()):
            return False
        first: Iterable[str] = ()
        if self._clearing.note_settings():
            self._drawings.clear()
            first = self._layout.owner_scopes  # The host reads their files by itself.
        self._sweep()
        failures = self._clearing.clear(began)
        with self._store.database.read() as db:
            scopes = [scope for scope, _, _ in self.redraws.take(db, _SCOPES_PER_SAVE)]
            is_erasing = bool(read_meta(db, "scrub"))
        more = len(scopes) == _SCOPES_PER_SAVE
        first = [scope for scope in first if self._snapshots.of(scope).cursors]
        for linked in dict.fromkeys(map(self._snapshots.linked, (*first, *scopes))):
            try:
                more |= self._draw(linked, began)
            except OSError as error:  # One folder that cannot be written holds up no other.
                failures.append(error)
        self._snapshots.save()
        self._notes.keeper.settle(is_erasing=is_erasing)
        if failures:
            raise failures[0]
        return more

    def redraw(self, scope: str) -> None:
        """Have a scope's pages drawn soon, from any thread."""
        self._touched.append((scope, self._name(self._layout.markdown(scope) / "MEMORY.md")))

    def notice(self, scopes: Sequence[str]) -> None:
        """Journal hand edits to the pages that matter most. It takes no lock on the files."""
        query = (
            "SELECT scope, path, stamp FROM pages INDEXED BY watched_pages "
            "WHERE scope = ? AND watched"
        )
        if touched := self._touched_among(self._of_each(query, scopes)):
            self._touched.extend(touched)
            documents = map(Document, {self._path(name) for _, name in touched})
            for scope, events in self._attribution.edits(documents, tuple(scopes), {}).items():
                self._store.journal.append(scope, events)

    def look_at_all(self) -> None:
        """Have every page drawn again whose file was touched. It opens none of them."""
        if touched := self._touched_among(self._store.database.rows(_PAGES_AFTER, "", "", -1)):
            with self._store.file_lock():
                self._mark_all(touched)

    def _sweep(self) -> None:
        """The same, looking at a few. By the clock, since a backlog is saved in many steps."""
        rows = []
        if (now := time.monotonic()) >= self._sweep_at:
            rows = self._store.database.rows(_PAGES_AFTER, *self._swept_to, _PAGES_PER_SWEEP)
            self._swept_to = rows[-1][:2] if len(rows) == _PAGES_PER_SWEEP else ("", "")
            self._sweep_at = now + _SWEEP_SECONDS
        touched = self._touched_among(rows)
        touched.update(self._touched.pop() for _ in range(len(self._touched)))
        if touched:
            self._mark_all(touched)

    def _of_each(self, query: str, scopes: Iterable[str]) -> list[Any]:
        with self._store.database.read() as db:
            return [row for scope in scopes for row in db.execute(query, (scope,))]

    def _touched_among(self, rows: Iterable[tuple[str, str, str]]) -> set[tuple[str, str]]:
        return {(scope, name) for scope, name, was in rows if self._differs(name, was)}

    def _mark_all(self, touched: Iterable[tuple[str, str]]) -> None:
        with self._store.database.write() as db:
            for scope, name in touched:
                if scope == NOBODY:
                    self._clearing.note(db, [name])
                else:
                    self._mark_touched(db, scope, self._path(name))

    def _mark_touched(self, db: Connection, scope: str, path: Path) -> None:
        """Whoever has no drawing will draw every page. With one, that page is enough."""
        drawing = self._drawings.get(linked := self._snapshots.linked(scope))
        is_current = drawing is not None and drawing.state == self._state(linked)
        db.execute("UPDATE knowledge SET drawn = -1 WHERE scope = ?", (scope,))
        if drawing and is_current:
            drawing.touched.add(path)
            drawing.state = self._state(linked)

    def _draw(self, linked: LinkedScopes, began: str) -> bool:
        """True if hand edits were taken for other scopes, whose pages are now stale."""
        drawing = self._drawings.pop(linked)
        is_partial = drawing is not None and drawing.state == self._state(linked)
        drawing = drawing if drawing and is_partial else self._new_drawing(linked)
        known, wanted = self._update(drawing, linked)
        drawn = self._drawn(linked, {*wanted, *drawing.touched} if is_partial else None)
        is_thorough = not is_partial and (not drawn or self._holds_erased(linked))
        others: Iterable[Path] = drawing.touched
        if not is_partial:
            strays = self._left_behind(linked, drawn) if is_thorough else self._named_pages(linked)
            others = (*drawn, *strays)
        paths = dict.fromkeys((*others, *wanted))
        touched = {
            path: Document(path)
            for path in paths
            if self._stamp(path) != (drawn[path].stamp if path in drawn else _NO_FILE)
        }
        current = {it.block.revision: it.block.ids for it in wanted.values() if it.block}
        if edits := self._attribution.edits(touched.values(), linked, current):
            self._clearing.keep(edits)
            known, more = self._update(drawing, linked)
            wanted |= more
            drawn |= self._drawn(linked, more)
        if self._store.generation() != began:  # A half-built database would empty the files.
            return False
        # A file that outlived its events in a power cut would be out of forgetting's reach.
        self._store.journal.sync(linked)
        written = {}
        for path in paths | dict.fromkeys(wanted):
            want, was = wanted.get(path), drawn.get(path, _Drawn(_NO_FILE, ""))
            if path in touched or was.digest != _digest(want):
                written[path] = self._write(touched.get(path) or path, was, want)
        if is_thorough:
            self._scrub(linked, others)
        self._vouch(drawing, linked, known, wanted)
        with self._store.database.write() as db:
            if generation(db) != began:
                return False
            self._record(db, linked, known, written, wanted)
            self._drop_names(db, linked, paths.keys() - wanted.keys())
        drawing.state, drawing.touched = self._state(linked, known), set()
        drawing.size = 2 * known.size()
        self._drawings.put(linked, drawing)
        return not edits.keys() <= set(linked)

    def _vouch(
        self,
        drawing: _Drawing,
        linked: LinkedScopes,
        known: FactSnapshot,
        wanted: Mapping[Path, _Wanted],
    ) -> None:
        """Say what the files were drawn from. A room's are never shown, so they need not."""
        for pages in drawing.folders if linked[0].startswith((PERSON, AGENT_SCOPE)) else ():
            scope = pages.scopes[0]
            block = wanted[self._layout.markdown(scope) / "MEMORY.md"].block
            drawn = provenance.Provenance(
                tuple(pages.scopes), drawing.seals, block and block.revision
            )
            whose = self._layout.whose(scope, linked)
            has_lines = known.facts or known.notes or known.archived_notes
            provenance.store(self._layout, whose, drawn if has_lines else None)

    def _state(self, linked: LinkedScopes, drawn: FactSnapshot | None = None) -> object:
        """Differs once a fact is erased, after a rebuild, or when another process has drawn."""
        query = "SELECT scope, drawn, min(erased, revised) FROM knowledge WHERE scope = ?"
        with self._store.database.read() as db:
            rows = self._of_each(query, linked)
            is_overtaken = drawn and any(at > drawn.cursors.get(scope, 0) for scope, _, at in rows)
            return None if is_overtaken else (generation(db), rows)

    def _holds_erased(self, linked: LinkedScopes) -> bool:
        query = "SELECT 1 FROM knowledge WHERE scope = ? AND erased > max(drawn, 0)"
        return bool(self._of_each(query, linked))

    def _scrub(self, linked: LinkedScopes, replaced: Iterable[Path]) -> None:
        """Leave no earlier copy of a page, not even one that a power cut would bring back."""
        for scope in linked:
            remove_leftovers(placement.files_of(self._layout, scope, disk.temporary))
        disk.sync_names(*(path.parent for path in replaced))

    def _new_drawing(self, linked: LinkedScopes) -> _Drawing:
        folders = defaultdict(list)
        for scope in linked:
            folders[self._layout.markdown(scope)].append(scope)
        return _Drawing([Pages(scopes, self._layout, self._zone) for scopes in folders.values()])

    def _update(
        self, drawing: _Drawing, linked: LinkedScopes
    ) -> tuple[FactSnapshot, dict[Path, _Wanted]]:
        with self._store.database.read() as db:
            known = self._snapshots.known(linked)
            drawing.seals = {scope: seals.of(db, scope) for scope in linked}
            query = "SELECT scope, erased FROM knowledge WHERE scope = ?"
            erased = dict(self._of_each(query, linked))
        wanted = {}
        for pages in drawing.folders:
            last_erasure = sum(erased.get(scope, 0) for scope in pages.scopes)
            whose = self._layout.whose(pages.scopes[0], linked)
            for page in pages.update(known, drawing.touched):
                is_top = page.path.name == "MEMORY.md"
                block = blocks.render(page.sections, last_erasure * is_top, whose)
                wanted[page.path] = _Wanted(page, pages.scopes, block)
        return known, wanted

    def _write(self, file: Document | Path, was: _Drawn, want: _Wanted | None) -> str:
        """Returns the stamp to compare with next time. If it is empty, the page is drawn again."""
        give_way()
        document = file if isinstance(file, Document) else Document(file, is_as_drawn=True)
        if self._stamp(document.path) == _ABSENT:
            return _ABSENT
        is_unseen_edit = document is not file and str(document.stamp) != was.stamp
        text = (
            document.with_block(want.block, want.page.title) if want else document.with_block(None)
        )
        if is_unseen_edit or not document.write(text, self._notes.keeper):
            return ""
        if document.stamp is None:
            remove_empty_folders(self._layout, document.path.parent)
        return str(document.stamp)

    def _drawn(self, linked: LinkedScopes, paths: Iterable[Path] | None) -> dict[Path, _Drawn]:
        query = "SELECT path, stamp, digest FROM pages WHERE scope = ?"
        keys: list[tuple[str, ...]] = [(scope,) for scope in linked]
        if paths is not None:
            query += " AND path = ?"
            keys = list(product(linked, map(self._name, paths)))
        with self._store.database.read() as db:
            rows = [row for key in keys for row in db.execute(query, key)]
        return {self._path(name): _Drawn(stamp, digest) for name, stamp, digest in rows}

    def _left_behind(self, linked: LinkedScopes, drawn: Iterable[Path]) -> Iterator[Path]:
        """Files drawn from an earlier memory.db, under other settings or just before a crash."""
        files = {file for scope in linked for file in placement.files_of(self._layout, scope)}
        return (file for file in sorted(files.difference(drawn)) if Document(file).parsed.has_block)

    def _named_folders(self, linked: LinkedScopes) -> set[Path]:
        """Where pages are named by whoever wrote them, so that a name may be private too."""
        folders = {self._layout.markdown(scope) / "memory" / "registers" for scope in linked}
        return folders | {self._layout.workspace / "shared"} if AGENT_SCOPE in linked else folders

    def _named_pages(self, linked: LinkedScopes) -> Iterator[Path]:
        """With any whose name was dropped, and that an editor has saved again since."""
        files = (file for folder in self._named_folders(linked) for file in folder.glob("*.md"))
        return (file for file in files if file.is_file() and Document(file).parsed.has_block)

    def _drop_names(self, db: Connection, linked: LinkedScopes, unwanted: Iterable[Path]) -> None:
        folders = self._named_folders(linked)
        for path in unwanted:
            if path.parent in folders and path.stem not in TOPICS.values() and not path.exists():
                name = self._name(path)
                rows = [(scope, name) for scope in linked]
                db.executemany("DELETE FROM pages WHERE scope = ? AND path = ?", rows)
                db.execute("DELETE FROM revisions WHERE path = ?", (name,))

    def _record(
        self,
        db: Connection,
        linked: LinkedScopes,
        known: FactSnapshot,
        stamps: Mapping[Path, str],
        wanted: Mapping[Path, _Wanted],
    ) -> None:
        for path, stamp in stamps.items():
            name, want = self._name(path), wanted.get(path)
            row = (
                name,
                stamp,
                _digest(want),
                bool(want and want.block and want.page.is_watched),
            )
            db.execute("DELETE FROM pages WHERE scope = ? AND path = ?", (NOBODY, name))
            for scope in want.scopes if want else linked:
                db.execute("INSERT OR REPLACE INTO pages VALUES (?, ?, ?, ?, ?)", (scope, *row))
            if want and want.block:
                revision = (name, want.block.revision, " ".join(want.block.ids))
                db.execute("INSERT OR REPLACE INTO revisions VALUES (?, ?, ?)", revision)
                db.execute(_DROP_OLD_REVISIONS, (name,))
        for scope in linked:
            active = sum(fact.scope == scope for fact in known.active)
            db.execute(
                "UPDATE knowledge SET drawn = ?, active = ? WHERE scope = ?",
                (known.cursors.get(scope, -1), active, scope),
            )

    def _differs(self, name: str, stamp: str) -> bool:
        """Asked of hundreds of pages at a time, so an unchanged one costs no `Path`."""
        if str(disk.stamp(os.path.join(self._layout.workspace, name))) == stamp:  # noqa: PTH118
            return False
        return self._stamp(self._path(name)) != stamp

    def _stamp(self, path: Path) -> str:
        drive = self._layout.archive_drive
        if drive and path.is_relative_to(drive) and not drive.is_dir():
            return _ABSENT
        return str(disk.stamp(path))


def _digest(want: _Wanted | None) -> str:
    if not (want and want.block):
        return ""
    text = f"{want.page.is_watched}{want.block.begin}{want.block.body}"
    return sha256(text.encode()).hexdigest()[:16]
