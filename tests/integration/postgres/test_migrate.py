import json

import pytest
from click.testing import CliRunner

from openclaw_memory.cli import main
from openclaw_memory.journal.files import FileJournal
from openclaw_memory.journal.postgres import PostgresJournal
from openclaw_memory.journal.protocol import read_all
from tests.integration.postgres.server import PASSWORD
from tests.journal.contract import ANA, AT, ROOM, edited, id_of, said, summary
from tests.support import direct, everything_in, health

EVENTS = ".openclaw/memory/events"


@pytest.fixture
def migrate(url):
    def migrate(target, workspace, *more):
        arguments = ["migrate", "--to", target, "--url", url, "--workspace", str(workspace), *more]
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert PASSWORD not in result.output
        return result

    return migrate


@pytest.fixture
def files(workspace):
    """Two agents, with an edit, a tombstone, the gaps that it left, and several batches."""
    journal = FileJournal(workspace / EVENTS, "main")
    journal.append(ANA, [said("gone"), said("a"), summary("of gone", "gone")])
    journal.append(ANA, [edited("a", "I keep a tortoise 🐢", 1)])
    journal.erase(ANA, [id_of("gone")], AT)
    journal.append(ROOM, [said(f"m{n}", ROOM, text="x" * 500) for n in range(2500)])
    FileJournal(workspace / "agents/scout" / EVENTS, "scout").append(ANA, [said("scouting")])
    return journal


def contents(journal):
    scopes, _ = journal.changes(None)
    return {s: (list(read_all(journal, s)), journal.head(s), journal.erased_at(s)) for s in scopes}


def journal_bytes(workspace):
    return {p: p.read_bytes() for p in workspace.rglob("*.jsonl")}


def test_there_and_back(files, migrate, workspace, tmp_path, journal_at, url):
    before, bytes_before = contents(files), journal_bytes(workspace)

    there = json.loads(migrate("postgres", workspace, "--json").stdout)["agents"]
    back = json.loads(migrate("files", tmp_path / "new", "--json").stdout)["agents"]

    counts = [(moved["agent"], moved["scopes"], moved["events"]) for moved in there]
    assert counts == [("main", 2, 2503), ("scout", 1, 1)]
    assert [moved["checksum"] for moved in there] == [moved["checksum"] for moved in back]
    assert journal_bytes(workspace) == bytes_before
    for copy in (journal_at(url), FileJournal(tmp_path / "new" / EVENTS, "main")):
        assert contents(copy) == before
        assert [e.seq for e in copy.append(ANA, [said("gone"), said("a"), said("b")])] == [6]
    scout = FileJournal(tmp_path / "new/agents/scout" / EVENTS, "scout")
    assert scout.read(ANA)[0].text == "scouting"


async def test_a_bot_goes_on_in_the_same_workspace(migrate, open_memory, workspace, url):
    async def live(text, **config):
        memory = await open_memory(**config)
        memory.record(direct("42"), text)
        await memory.flush()
        shown = everything_in(await memory.context(direct("42"), "hello"))
        problems = (await health(memory))["problems"]
        await memory.close()
        return shown, problems

    await live("first in files")
    assert str(workspace / EVENTS) in migrate("postgres", workspace).output
    _, [problem] = await live("then in rows", journal={"url": url})
    assert "forgetting does not reach" in problem

    refused = migrate("files", workspace)
    assert (refused.exit_code, "already holds a journal" in refused.output) == (2, True)
    (workspace / EVENTS).rename(workspace.with_name("old"))
    assert migrate("files", workspace).exit_code == 0
    shown, problems = await live("and in files again")
    assert "first in files\nthen in rows\nand in files again" in shown
    assert problems == []


def test_a_target_that_holds_events_is_refused_whole(files, migrate, workspace, postgres, url):
    journal = PostgresJournal(url, "scout")
    journal.append(ANA, [said("already here")])
    journal.close()
    result = migrate("postgres", workspace)
    assert (result.exit_code, "'scout'" in result.output) == (2, True)
    assert postgres.sql(url, "SELECT count(*) FROM openclaw_events") == [(1,)]


@pytest.mark.parametrize("target", ["postgres", "files"])
async def test_a_database_in_use_is_refused(files, migrate, replica, workspace, target):
    await replica("a")
    result = migrate(target, workspace)
    assert (result.exit_code, "stop every replica" in result.output) == (1, True)


async def test_a_workspace_in_use_is_refused(files, migrate, open_memory, workspace, tmp_path):
    source = await open_memory()
    assert "stop the bot" in migrate("postgres", workspace).output
    await source.close()
    assert migrate("postgres", workspace).exit_code == 0
    await open_memory(path=tmp_path / "new")
    assert "stop the bot" in migrate("files", tmp_path / "new").output


def test_a_copy_that_differs_is_not_kept(files, migrate, workspace, tmp_path, monkeypatch):
    for target, journal, path in (
        ("postgres", PostgresJournal, workspace),
        ("files", FileJournal, tmp_path / "new"),
    ):

        def garble(self, scope, events, restore=journal.restore):
            if getattr(events[0], "text", "") == "scouting":  # The last agent, so all must go back.
                events[0].text = "scooting"
            restore(self, scope, events)

        with monkeypatch.context() as patch:
            patch.setattr(journal, "restore", garble)
            result = migrate(target, path)
        assert (result.exit_code, "does not match" in result.output) == (1, True)
        assert journal_bytes(tmp_path / "new") == {}
        assert migrate(target, path).exit_code == 0


def test_a_source_that_changes_meanwhile_is_noticed(files, migrate, workspace, monkeypatch):
    monkeypatch.setattr(PostgresJournal, "sync", lambda _: files.append("new", [said("a", "new")]))
    result = migrate("postgres", workspace)
    assert (result.exit_code, "written to meanwhile" in result.output) == (1, True)


@pytest.mark.parametrize("target", ["postgres", "files"])
def test_an_empty_source_is_a_mistake(migrate, workspace, target):
    result = migrate(target, workspace)
    assert (result.exit_code, "no journal" in result.output) == (1, True)
