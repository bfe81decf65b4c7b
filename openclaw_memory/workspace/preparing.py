"""Lays out an agent's workspace, and remembers which boot files the operator has accepted."""

import os
from collections.abc import Iterator
from contextlib import closing, suppress
from hashlib import sha256
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from string import Template

from msgspec import MsgspecError, json

from openclaw_memory.core import disk
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.layout import Layout
from openclaw_memory.core.records.base import event_id, system_clock
from openclaw_memory.core.records.chat import AGENT_SCOPE
from openclaw_memory.core.records.events import Activity
from openclaw_memory.journal.opening import open_journal
from openclaw_memory.markdown.blocks import own_text

_FOLDERS = ("memory", "shared")


def lay_out(layout: Layout, settings: Settings) -> dict[Path, bool]:
    """Write the starter files that are missing. For each one, whether it was written."""
    is_new = not _fingerprints(layout, settings)
    for name in _FOLDERS:
        disk.make_folder(layout.workspace / name)
    written = {}
    for path, template in _starter_files(files(__package__) / "starter", layout.workspace):
        written[path] = _create(path, Template(template).safe_substitute(agent=layout.agent))
    if is_new:
        accept(layout, settings)
    # An agent that the config does not name is known by its journal.
    created = Activity(
        id=event_id(AGENT_SCOPE, "init"), scope=AGENT_SCOPE, at=system_clock(), kind="init"
    )
    with closing(open_journal(layout, settings)) as journal:
        journal.append(AGENT_SCOPE, [created])
    return written


def accept(layout: Layout, settings: Settings) -> None:
    """Take the boot files as they are now to be what the operator wants."""
    with disk.lock(layout.data / "locks" / "accepted", 10):
        disk.replace(_record(layout), json.format(json.encode(_fingerprints(layout, settings))))


def changed_since_accepted(layout: Layout, settings: Settings) -> list[str] | None:
    """The boot files that were added, edited or removed. None if none were ever accepted."""
    try:
        accepted = json.decode(_record(layout).read_bytes(), type=dict[str, str])
    except FileNotFoundError:
        return None
    except (MsgspecError, ValueError):
        accepted = {}
    return sorted({name for name, _ in accepted.items() ^ _fingerprints(layout, settings).items()})


def _record(layout: Layout) -> Path:
    return layout.data / "accepted-boot-files.json"


def _fingerprints(layout: Layout, settings: Settings) -> dict[str, str]:
    """Of what people wrote. Our own block in lessons.md changes without them."""
    boot, found = settings.boot, {}
    runbooks = (f"runbooks/{path.name}" for path in layout.runbooks.glob("*.md"))
    names = {*boot.owner, *boot.person, *boot.room, *boot.subagent, *boot.heartbeat, *runbooks}
    for name in sorted(names):
        with suppress(FileNotFoundError, IsADirectoryError):
            text = disk.read_text(layout.workspace / name, boot.max_file_bytes)
            if text := (own_text(text) if name == "lessons.md" else text).strip():
                found[name] = sha256(text.encode(errors="replace")).hexdigest()
    return found


def _starter_files(source: Traversable, folder: Path) -> Iterator[tuple[Path, str]]:
    for entry in sorted(source.iterdir(), key=lambda entry: entry.name):
        if entry.is_dir():
            yield from _starter_files(entry, folder / entry.name)
        else:
            yield folder / entry.name, entry.read_text("utf-8")


def _create(path: Path, text: str) -> bool:
    try:
        descriptor = disk.open_private(path, os.O_WRONLY | os.O_EXCL)
    except FileExistsError:
        return False
    try:
        with disk.closing(descriptor):
            disk.write(descriptor, text.encode())
    except OSError:
        disk.unlink(path)  # Or the next run would take the stub for the operator's own.
        raise
    return True
