"""Others write our Markdown too. Each way of writing, and a crash, is tried at every step."""

import errno
from contextlib import ExitStack, contextmanager, suppress
from datetime import date
from itertools import count
from unittest.mock import patch

import pytest

from openclaw_memory.core import disk
from openclaw_memory.facts.adoption import Adoption
from openclaw_memory.markdown import blocks, displaced, documents
from openclaw_memory.markdown.displaced import Keeper
from openclaw_memory.markdown.documents import Document
from tests.support import OWNER, agent_of, files_holding

OLD, NEW = (blocks.render([("", [blocks.line(id * 16, f"fact {id}")])]) for id in "ab")
MINE, THEIRS = "# Mine\nWritten by hand.\n", "A line of theirs.\n"
STEPS = ("_open", "_write", "rename", "exchange", "rename_new", "unlink", "is_open_for_writing")
CHANGES = {
    "redraw": (MINE + OLD.text(), NEW),
    "remove": (OLD.text(), None),
    "create": (None, NEW),
}


class Crash(BaseException):
    pass


@pytest.fixture(params=["linux", "no leases", "no leases or exchange"])
def system(request, monkeypatch):
    monkeypatch.setattr(documents, "_SAVE_SECONDS", 0)
    monkeypatch.setattr(displaced, "_PAUSE_SECONDS", 0)
    monkeypatch.setattr(disk, "fsync", lambda descriptor: None)
    if "no leases" in request.param:
        monkeypatch.setattr(disk, "is_open_for_writing", lambda path: None)
    if "exchange" in request.param:
        monkeypatch.setattr(disk, "_rename_with", lambda *_: False)


def read(path):
    return path.read_text() if path.exists() else ""


def append(path, _):
    with path.open("a") as file:
        file.write(THEIRS)


def rewrite(path, _):
    path.write_text(THEIRS + read(path))


def save_by_rename(path, _):
    (saved := path.with_name("saved")).write_text(THEIRS + read(path))
    saved.replace(path)


def hold_open(path, later):
    file = later.enter_context(path.open("a"))
    later.callback(file.write, THEIRS)


@contextmanager
def at_step(step, act, crash_after):
    """Gives a list that is empty if there were fewer steps."""
    steps, acted = count(), []

    def wrap(real):
        def call(*arguments):
            if (now := next(steps)) == step:
                acted.append(act())
            if crash_after is not None and now >= step + crash_after:
                raise Crash
            return real(*arguments)

        return call

    with ExitStack() as stack, suppress(Crash):
        for name in STEPS:
            stack.enter_context(patch.object(disk, name, wrap(getattr(disk, name))))
        yield acted


def draw(path, block, keeper):
    document = Document(path)
    return document.write(document.with_block(block), keeper)


@pytest.mark.parametrize("crash_after", [None, 0, 1, 2, 3])
@pytest.mark.parametrize("write", [append, rewrite, save_by_rename, hold_open])
@pytest.mark.parametrize("change", CHANGES)
def test_no_line_is_lost_or_doubled(tmp_path, system, change, write, crash_after):
    before, block = CHANGES[change]
    for step in count():
        (root := tmp_path / str(step)).mkdir()
        path, keeper = root / "MEMORY.md", Keeper(root, root / "displaced")
        if before:
            path.write_text(before)
        with ExitStack() as later:
            with at_step(step, lambda: write(path, later), crash_after) as acted:  # noqa: B023
                draw(path, block, keeper)
            if crash_after is not None:
                keeper = Keeper(root, root / "displaced")
            assert draw(path, block, keeper)
            keeper.settle(is_erasing=True)
            assert not files_holding(root, "fact a"), step
        keeper.settle(is_last=True)
        if not acted:
            assert step > 2
            return
        own = sorted(filter(None, blocks.own_text(read(path)).splitlines()))
        assert own == sorted((MINE * (change == "redraw") + THEIRS).splitlines()), step
        assert ("fact b" in read(path)) == bool(block)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_late_lines_keep_their_encoding_and_repeats(tmp_path, system, encoding):
    path, keeper = tmp_path / "MEMORY.md", Keeper(tmp_path, tmp_path / "displaced")
    path.write_text("café\n" + OLD.text(), encoding)
    with path.open("a", encoding=encoding) as file:
        assert draw(path, NEW, keeper)
        keeper.settle(is_erasing=True)
        file.write("café\n\nthé\n")
    keeper.settle(is_last=True)
    assert path.read_text(encoding) == "café\n" + NEW.text() + "café\n\nthé\n"


def test_a_stale_save_does_not_undo_a_carried_line(tmp_path, system):
    path, keeper = tmp_path / "MEMORY.md", Keeper(tmp_path, tmp_path / "displaced")
    path.write_text(MINE + OLD.text())
    with path.open("a") as file:
        draw(path, NEW, keeper)
        file.write(THEIRS)
    buffer = path.read_text()
    keeper.settle()
    path.write_text(buffer)
    keeper.settle(is_last=True)
    assert path.read_text() == buffer + THEIRS


async def test_a_file_held_open_across_forgetting_and_a_restart(open_memory, workspace):
    memory = await open_memory(owners=["telegram:1"])
    memory.record(OWNER, "I love marzipan", id="1")
    await memory.flush()
    with (path := workspace / "MEMORY.md").open("a", buffering=1) as file:
        file.write("First.\n")
        await memory.forget(chat=OWNER, message_id="1")
        assert not files_holding(workspace, "marzipan")
        await memory.close()
        file.write("Second.\n")
    memory = await open_memory(owners=["telegram:1"])
    await memory.flush()
    assert path.read_text() == "First.\nSecond.\n"


async def test_filing_onto_another_drive_keeps_late_lines(memory, workspace, monkeypatch):
    (note := workspace / "memory" / "2025-01-02.md").parent.mkdir()
    note.write_text(MINE)
    rename_new = disk.rename_new

    def across_drives(source, target):
        if source == note:
            raise OSError(errno.EXDEV, "another drive")
        rename_new(source, target)

    monkeypatch.setattr(disk, "rename_new", across_drives)
    agent = agent_of(memory)
    with note.open("a") as file:
        agent.knowledge.notes.file_away("person:telegram:1", date(2026, 1, 1))
        file.write(THEIRS)
    await memory.flush()
    assert not note.exists()
    assert (workspace / "memory/archive/2025-01" / note.name).read_text() == MINE + THEIRS


async def test_a_line_added_during_adoption_stays(memory, workspace, monkeypatch):
    (path := workspace / "MEMORY.md").write_text("- I keep bees\n")
    facts = agent_of(memory).knowledge.facts
    adoption, commit = Adoption.of(facts, "person:telegram:1"), facts.store.commit
    monkeypatch.setattr(facts.store, "commit", lambda *it: (append(path, None), commit(*it)))
    adoption.carry_out()
    assert blocks.own_text(path.read_text()).strip() == THEIRS.strip()
