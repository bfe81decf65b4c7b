"""Views follow a journal that is replaced, as by git or a sync folder, and never serve the old."""

import asyncio
import shutil
import sqlite3
import threading
from datetime import timedelta

import pytest

from openclaw_memory import Chat, Unavailable
from openclaw_memory.facts.files import sync
from openclaw_memory.facts.notes import NoteLine
from openclaw_memory.journal.files import FileJournal
from openclaw_memory.markdown.documents import Document
from openclaw_memory.store import follower
from openclaw_memory.store.store import Store
from tests.facts.helpers import contents, knowledge
from tests.support import (
    ANA,
    OWNER,
    agent_of,
    direct,
    everything_in,
    files_holding,
    group,
    parts,
    texts,
)

EVENTS = ".openclaw/memory/events"
OWNED = {"owners": ["telegram:1"]}
CRON = Chat("cron:1", "cron", platform="telegram", sender_id="1")
OURS = ["Remember that my pet is a walrus", "bye"]
THEIRS = {
    "shorter": [],
    "as long, and ending alike": ["Remember that my pet is a beluga", "bye"],
    "longer": ["Remember that my pet is a beluga", "bye", "back again", "bye again"],
}


async def say(memory, chat, lines):
    for n, text in enumerate(lines):
        memory.record(chat, text, id=str(n))
    await memory.flush()


async def diverged(open_memory, workspace, copy, theirs):
    memory = await open_memory(**OWNED)
    memory.record(OWNER, "Remember that we began in common")
    await memory.close()
    shutil.copytree(workspace, copy)
    await say(other := await open_memory(path=copy, **OWNED), OWNER, theirs)
    await other.close()
    memory = await open_memory(**OWNED)
    knowledge(memory).notes.add("agent", "lessons", [NoteLine("Feed the walrus")], by="command")
    await say(memory, group("-1", "1"), ["A walrus is in the room"])
    await say(memory, OWNER, OURS)
    (workspace / "runbooks").mkdir()
    (workspace / "runbooks/job.md").write_text("Registers: facts\n")
    return memory


def swap(workspace, copy):
    """The old folder goes last, so that a running process never meets half a journal."""
    (workspace / EVENTS).rename(copy / "old")
    (copy / EVENTS).rename(workspace / EVENTS)


async def shown(memory):
    asked = [await memory.context(chat, "pet walrus", runbook="job") for chat in (OWNER, CRON)]
    return "\n".join(map(everything_in, asked))


@pytest.mark.parametrize("running", [False, True])
@pytest.mark.parametrize("first", ["context", "search", "flush", "record"])
@pytest.mark.parametrize("theirs", THEIRS.values(), ids=THEIRS)
async def test_every_view_follows(open_memory, workspace, tmp_path, theirs, first, running):
    memory = await diverged(open_memory, workspace, tmp_path / "copy", theirs)
    assert "walrus" in await shown(memory)
    if not running:
        await memory.close()
    swap(workspace, tmp_path / "copy")
    memory = memory if running else await open_memory(**OWNED)

    if first == "context":
        assert "walrus" not in await shown(memory)
    elif first == "search":
        assert not await memory.search(OWNER, "walrus")
    elif first == "record":
        memory.record(OWNER, "a new message", id="1")
        assert bool(await texts(memory, OWNER, "new message")) == (not theirs)
    await memory.flush()
    assert files_holding(workspace, "walrus") == []
    assert await texts(memory, OWNER, "beluga") == theirs[:1]
    drawn = {path.name for path in files_holding(workspace, "beluga")}
    assert not theirs or drawn >= {"MEMORY.md", "current.json", "index.json"}
    assert "common" in (workspace / "MEMORY.md").read_text()


@pytest.mark.parametrize("theirs", THEIRS.values(), ids=THEIRS)
async def test_files_of_the_old_journal_are_not_served_in_its_place(
    open_memory, workspace, tmp_path, monkeypatch, theirs
):
    memory = await diverged(open_memory, workspace, tmp_path / "copy", theirs)
    monkeypatch.setattr(follower.Follower, "can_serve", lambda *_: False)
    monkeypatch.setattr(Store, "save", lambda *_: False)
    context = await memory.context(OWNER, "pet walrus")
    assert "is a walrus" in context.boot
    assert "Feed the walrus" in context.boot
    assert "in the room" in context.recall
    await memory.close()
    swap(workspace, tmp_path / "copy")
    (workspace / ".openclaw/memory/memory.db").unlink()
    assert "walrus" not in await shown(await open_memory(**OWNED))


async def test_a_flush_finds_a_lost_scope_and_a_new_one_among_many(
    open_memory, workspace, tmp_path, monkeypatch
):
    monkeypatch.setattr(follower, "_SCOPES_PER_LOOK", 1)
    await say(
        other := await open_memory(path=tmp_path / "other"),
        ANA,
        ["Remember that my pet is a beluga"],
    )
    await other.close()
    memory = await open_memory()
    for n in range(20):
        memory.record(
            direct(f"1{n:02}"), "Remember that my pet is a walrus" if n == 15 else "hello"
        )
    await memory.flush()
    (theirs,) = (tmp_path / "other" / EVENTS).glob("person-*")
    theirs.rename(workspace / EVENTS / theirs.name)
    await memory.flush()
    assert "MEMORY.md" in {path.name for path in files_holding(workspace, "beluga")}
    next((workspace / EVENTS).glob("person-telegram-115~*")).rename(tmp_path / "lost")
    await memory.flush()
    assert files_holding(workspace, "walrus") == []


async def test_a_flush_checks_all_scopes_only_on_a_sign_of_replacement(
    open_memory, workspace, tmp_path, monkeypatch
):
    monkeypatch.setattr(follower, "_SCOPES_PER_FLUSH", 2)
    monkeypatch.setattr(follower, "_SCOPES_PER_LOOK", 1)
    memory = await open_memory()
    for n in range(40):
        memory.record(
            direct(f"1{n:02}"), "Remember that my pet is a walrus" if n == 35 else "hello"
        )
    await memory.flush()
    await memory.flush()
    checked, reseal = set(), FileJournal.reseal
    monkeypatch.setattr(FileJournal, "reseal", lambda *a: checked.add(a[1]) or reseal(*a))
    await memory.flush()
    assert 0 < len(checked) < 20

    without = shutil.ignore_patterns("person-telegram-135~*")
    shutil.copytree(workspace / EVENTS, tmp_path / "copy" / EVENTS, ignore=without)
    swap(workspace, tmp_path / "copy")
    await memory.flush()
    assert files_holding(workspace, "walrus") == []


async def test_an_opt_out_follows_the_journal(open_memory, workspace, tmp_path):
    memory, other = await open_memory(), await open_memory(path=tmp_path / "copy")
    knowledge(memory).consents.record("telegram:1", allowed=False)
    knowledge(other).consents.record("telegram:42", allowed=False)
    await say(memory, ANA, ["before"])
    await other.close()
    swap(workspace, tmp_path / "copy")
    for chat in (OWNER, ANA):
        await say(memory, chat, ["parcel"])
    assert await texts(memory, OWNER, "parcel") == ["parcel"]
    assert await texts(memory, ANA, "parcel") == []


async def test_copying_editing_and_forgetting_rebuild_nothing(open_memory, tmp_path, clock):
    memory = await open_memory()
    await say(memory, ANA, ["I live in Graz", "I love jazz", "my locker is 58"])
    memory.record(ANA, "I live in Linz", id="0", edited_at=clock.now + timedelta(minutes=1))
    await memory.flush()
    built = agent_of(memory).events.generation()
    await memory.forget(chat=ANA, message_id="2")
    await memory.close()
    shutil.copytree(memory.workspace, tmp_path / "copy", copy_function=shutil.copy)
    memory = await open_memory(path=tmp_path / "copy")
    await memory.flush()
    await memory.forget(person="telegram:42")
    assert agent_of(memory).events.generation() == built


async def test_opening_and_replying_check_few_scopes(open_memory, monkeypatch):
    memory = await open_memory()
    for n in range(60):
        memory.record(direct(str(n)), "hello")
    await memory.close()
    monkeypatch.setattr(follower, "_SCOPES_PER_LOOK", 1)
    checked, reseal = set(), FileJournal.reseal
    monkeypatch.setattr(FileJournal, "reseal", lambda *a: checked.add(a[1]) or reseal(*a))
    assert (await (await open_memory()).context(ANA, "hello")).recent
    assert "person:telegram:42" in checked
    assert len(checked) < 30


@pytest.mark.parametrize("by_another_process", [False, True])
async def test_erased_text_is_not_served_while_the_follower_is_busy(
    open_memory, clock, by_another_process
):
    memory = await open_memory()
    await say(memory, ANA, ["Remember that my locker code is zanzibar"])
    store = parts(agent_of(memory)).store
    ids = [event.id for event in store.journal.read("person:telegram:42")]
    eraser = FileJournal(store.layout.data / "events", "main") if by_another_process else store
    with store.follower._following:
        eraser.erase("person:telegram:42", ids, clock.now)
        context = await memory.context(ANA, "locker code")
        search = asyncio.create_task(memory.search(ANA, "locker code"))
        await asyncio.sleep(0.05)
    assert context.degraded
    assert "zanzibar" not in everything_in(context)
    assert not await search


async def test_a_snapshot_from_before_an_erasure_stays_unfit_once_it_is_applied(open_memory, clock):
    memory, scope = await open_memory(), "person:telegram:42"
    await say(memory, ANA, ["my locker is 58"])
    store = parts(agent_of(memory)).store
    with store.database.read():
        assert store.follower.can_serve([scope])
        store.erase(scope, [store.journal.read(scope)[0].id], clock.now)
        (thread := threading.Thread(target=store.sync)).start()
        thread.join()
        assert not store.follower.can_serve([scope])
    assert store.follower.can_serve([scope])


async def test_a_flush_takes_hand_edits_on_any_page_and_opens_no_other(open_memory, monkeypatch):
    monkeypatch.setattr(sync, "_PAGES_PER_SWEEP", 1)
    memory = await open_memory()
    for n in range(20):
        memory.record(direct(str(n)), "I love jazz")
    await memory.flush()
    layout, opened, document = agent_of(memory).layout, set(), Document.__init__
    pages = {layout.markdown(f"person:telegram:{n}") / "MEMORY.md" for n in (3, 17)}
    for page in pages:
        page.write_text(page.read_text().replace("jazz", "opera"))
    monkeypatch.setattr(Document, "__init__", lambda *a, **k: opened.add(a[1]) or document(*a, **k))
    await memory.flush()
    assert contents(memory, direct("3")) == contents(memory, direct("17")) == ["I love opera"]
    assert pages <= opened
    assert all(any(path.is_relative_to(page.parent) for page in pages) for path in opened)


async def test_an_old_sqlite_is_refused_on_opening(open_memory, workspace, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(Unavailable, match=r"SQLite 3\.34\.1.*needs 3\.35.*upgrade"):
        await open_memory()
    assert list(workspace.iterdir()) == []
