import asyncio
import shutil
import stat

import pytest

from openclaw_memory.journal.files import FileJournal
from tests.cli.running import Cli
from tests.support import ANA, BEN, agent_of, direct, files_holding, health, parts, texts


@pytest.fixture
def restore(cli, tmp_path):
    def back_up_and_restore():
        archive = cli.json("backup", tmp_path)["path"]
        shutil.unpack_archive(archive, tmp_path / "restored", filter="data")
        return tmp_path / "restored"

    return back_up_and_restore


async def test_a_restored_backup_answers_as_the_original_did(cli, memory, open_memory, restore):
    memory.record(ANA, "I live in Graz")
    memory.record(ANA, "My word is zanzibar", id="2")
    memory.record(direct("42", agent="scout"), "Watch the ferry")
    await memory.forget(chat=ANA, message_id="2")
    await memory.flush()
    (cli.workspace / "AGENTS.md").write_text("Be brief.")

    restored = restore()

    assert Cli(restored).json("facts") == cli.json("facts") != {"facts": []}
    copy = await open_memory(path=restored)
    assert "Be brief." in (await copy.context(ANA, "hello")).boot
    assert await texts(copy, direct("42", agent="scout"), "ferry") == ["Watch the ferry"]
    assert (restored / ".openclaw" / "memory.toml").exists()
    copy.record(ANA, "My word is zanzibar", id="2")
    assert await texts(copy, ANA, "zanzibar") == []


@pytest.mark.parametrize(("given", "made"), [("new", "new/memory-*.tar.gz"), ("a.tgz", "a.tgz")])
def test_a_destination_is_a_folder_unless_it_names_an_archive(cli, tmp_path, given, made):
    cli("backup", tmp_path / given)
    assert next(tmp_path.glob(made)).is_file()


async def test_a_backup_taken_during_writes_holds_a_whole_prefix_of_them(
    memory, open_memory, restore
):
    memory.record(ANA, "Entry 0")
    await memory.flush()
    backing_up, written = asyncio.create_task(asyncio.to_thread(restore)), 1
    while not backing_up.done() and written < 1000:
        memory.record(ANA, f"Entry {written}")
        written += 1
        await memory.flush()

    copy = await open_memory(path=await backing_up)
    stored = await texts(copy, ANA, "entry", limit=1000)
    assert sorted(int(text.split()[1]) for text in stored) == list(range(len(stored))) != []
    assert (await health(copy))["problems"] == []


async def test_what_is_forgotten_during_a_backup_is_not_in_it(memory, restore, monkeypatch):
    memory.record(BEN, "Zanzibar?")
    await memory.flush()
    copy_events, store = FileJournal.restore, parts(agent_of(memory)).store

    def forget_meanwhile(journal, scope, events):
        copy_events(journal, scope, events)
        if events[0].seq == 1:
            store.erase(scope, [events[0].id], events[0].at)

    monkeypatch.setattr(FileJournal, "restore", forget_meanwhile)
    assert not files_holding(restore(), "zanzibar")


async def test_disabled_agents_and_outside_folders_are_saved_too(
    cli, open_memory, restore, tmp_path
):
    outside = {"scout": {"workspace": str(tmp_path / "outside")}}
    memory = await open_memory(agents=outside)
    memory.record(direct("42", agent="scout"), "Watch the ferry")
    await memory.flush()
    cli.configure(f'[agents.scout]\nenabled = false\nworkspace = "{tmp_path / "outside"}"')
    assert files_holding(restore() / "agents" / "scout", "Watch the ferry")


def test_the_archive_is_private_and_replaces_nothing(cli, tmp_path):
    cli("backup", archive := tmp_path / "memory.tar.gz")
    assert stat.S_IMODE(archive.stat().st_mode) == 0o600
    assert "exists already" in cli.error("backup", archive)
