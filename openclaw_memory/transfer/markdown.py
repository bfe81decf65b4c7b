"""The Markdown that an export carries. What people wrote there is in no journal."""

from collections.abc import Iterator
from pathlib import Path

from openclaw_memory.core import disk
from openclaw_memory.core.layout import Layout
from openclaw_memory.markdown.blocks import own_text
from openclaw_memory.markdown.displaced import Keeper
from openclaw_memory.markdown.documents import Document
from openclaw_memory.store.events import Events
from openclaw_memory.transfer.own_format import Handwritten

_OF_A_SCOPE = ("MEMORY.md", "USER.md", "memory/**/*.md")
_OF_A_WORKSPACE = ("*.md", "memory/**/*.md", "shared/**/*.md", "runbooks/**/*.md")
_ARCHIVE = "memory/archive/"
_THERE_ALREADY = "a file that the workspace has already"


def pages(layout: Layout, scope: str | None) -> Iterator[tuple[str, Path]]:
    """A scope's Markdown files, or with None the workspace's, each with its relative name."""
    folder = _folder(layout, scope)
    for pattern in _OF_A_SCOPE if scope else _OF_A_WORKSPACE:
        for path in sorted(filter(Path.is_file, folder.glob(pattern))):
            yield path.relative_to(folder).as_posix(), path
    if scope and layout.archive_drive:
        for path in sorted((archive := layout.archive(scope)).rglob("*.md")):
            yield _ARCHIVE + path.relative_to(archive).as_posix(), path


def restore(events: Events, record: Handwritten, *, dry_run: bool) -> str | None:
    """Write a file that is missing. Returns the reason if it was not written."""
    layout = events.layout
    path = _folder(layout, record.scope) / record.path
    if own_text(Document(path).text).strip():
        return _THERE_ALREADY
    # A tombstone holds no text, so there is no telling whether these lines were among the erased.
    if any(map(events.erased_at, [record.scope] if record.scope else layout.owner_scopes)):
        return "a file that may repeat what was forgotten here"
    if dry_run:
        return None
    with events.file_lock():
        document, keeper = Document(path), Keeper.of(layout)
        text = "\n".join([record.text, "", *([document.text] if document.stamp else [])])
        is_written = not own_text(document.text).strip() and document.write(text, keeper)
        keeper.settle(is_last=True)
    if not is_written:
        return _THERE_ALREADY
    if path.exists():
        disk.sync(path)
        disk.sync(path.parent)
    return None


def _folder(layout: Layout, scope: str | None) -> Path:
    return layout.markdown(scope) if scope else layout.workspace
