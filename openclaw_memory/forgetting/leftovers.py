"""The files that may still hold a forgotten text, because they are not ours to redraw."""

import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from openclaw_memory.core import disk
from openclaw_memory.core.audience import Audience
from openclaw_memory.core.records.base import short_id
from openclaw_memory.core.records.events import Event
from openclaw_memory.forgetting.echoes import Echoes
from openclaw_memory.markdown.blocks import own_text
from openclaw_memory.runtime.agent import Agent
from openclaw_memory.search import notes
from openclaw_memory.search.request import Passage, Request

LISTED = 20
_MAX_FILE_BYTES = 4_000_000
_A_COPY = re.compile(r"(?!facts-[\d-]+\.\d+\.md$)[^.].*(?:[ (~]|\.[^.]*\.|[-_]conflict)")
"""No file of ours has such a name: MEMORY.md.bak, MEMORY (1).md, MEMORY.sync-conflict-7.md."""
_ID = re.compile(r"\b[0-9a-f]{8}")


class Leftovers:
    """Each method blocks, and answers with lines for `Forgotten.remaining`."""

    def __init__(self, agent: Agent) -> None:
        self._agent, self._layout = agent, agent.layout

    def about(self, scope: str) -> list[str]:
        """What was written by hand in a person's Markdown, whatever it says."""
        home = self._layout.markdown(scope)
        paths = (home / "MEMORY.md", home / "USER.md", *(home / "memory").rglob("*.md"))
        return [self._by_hand(path) for path in paths if _own_text(path).strip()][:LISTED]

    def source_of(self, id: str, audience: Audience) -> str | None:
        """Where a passage with this id is, among the files that a chat may search."""
        request = Request(audience=audience, text="", now=self._agent.clock())
        passages = self._passages(notes.folders(request, self._layout))
        return next((it.source for it in passages if it.id.startswith(id)), None)

    def stray(self, path: Path) -> str:
        return (
            f"{self._shown(path)}: a stray copy of a journal file; what is erased is "
            "taken out of it too, but it may hold more"
        )

    def holding(
        self, sought: Echoes, gone: Collection[Event], scopes: set[str], *, operator: bool
    ) -> Iterator[str]:
        """Hand-written lines with the text, and copies of our views, in these scopes."""
        ids = {short_id(event.id) for event in gone}
        for path in sorted(self._markdown(scopes, operator) | self._views(gone, scopes)):
            if sought.words and path.suffix == ".md" and sought.quoted_in(_own_text(path)):
                yield self._by_hand(path)
            elif _A_COPY.match(path.name) and path.is_file():
                # A database is not read: it holds everything, in pages that may be out of use.
                is_database = path.parent == self._layout.data and ".db" in path.name
                text = "" if is_database else disk.read_text(path, _MAX_FILE_BYTES)
                is_held = not ids.isdisjoint(_ID.findall(text)) or sought.quoted_in(text)
                if is_held or (is_database and ids):
                    yield f"{self._shown(path)}: a backup or a copy, so it was left alone"

    def _shown(self, path: Path) -> Path:
        root = self._layout.root
        return path.relative_to(root) if path.is_relative_to(root) else Path(path.name)

    def _markdown(self, scopes: set[str], operator: bool) -> set[Path]:
        layout = self._layout
        folders = {f for s in scopes for f in (layout.markdown(s) / "memory", layout.archive(s))}
        paths = {path for folder in (*folders, *layout.shared) for path in folder.rglob("*.md*")}
        tops = {layout.markdown(scope) for scope in scopes}
        if operator or scopes & layout.owner_scopes:
            tops.add(layout.workspace)
            searched = self._passages([notes.Folder(str(layout.workspace), "")])
            paths.update(layout.workspace / passage.file for passage in searched)
        return paths.union(*(top.glob("*.md*") for top in tops))

    def _views(self, gone: Collection[Event], scopes: set[str]) -> set[Path]:
        layout, data = self._layout, self._layout.data
        sessions = {(e.scope, e.session) for e in gone if e.scope in scopes and e.session}
        folders = {data / "links", *(layout.session(*session) for session in sessions)}
        for scope in scopes:
            folders.update(data / of / disk.folder_name(scope) for of in ("checkpoints", "reports"))
        paths = set(data.glob("*")).union(*(folder.rglob("*") for folder in folders))
        return {path for path in paths if _A_COPY.match(path.name)}

    def _passages(self, folders: Iterable[notes.Folder]) -> Iterator[Passage]:
        for folder in folders:
            found = notes.MarkdownCorpus(folder, self._layout, self._agent.settings.zone)
            found.refresh(thorough=True)
            yield from (it for it in found.documents.values() if isinstance(it, Passage))

    def _by_hand(self, path: Path) -> str:
        return f"{self._shown(path)}: written by hand, so it was left alone"


def _own_text(path: Path) -> str:
    return own_text(disk.read_text(path, _MAX_FILE_BYTES)) if path.is_file() else ""
