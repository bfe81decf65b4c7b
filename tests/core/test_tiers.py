import json
import shutil
import tracemalloc

import pytest

from openclaw_memory.core.config.settings import LinkSettings
from openclaw_memory.store.follower import Follower
from openclaw_memory.store.tiers import tiers
from openclaw_memory.store.tiers.formats import Link
from openclaw_memory.store.tiers.links import Links
from tests.support import ANA, BEN, direct


@pytest.fixture
def data(workspace):
    return workspace / ".openclaw" / "memory"


@pytest.fixture
def without_database(monkeypatch):
    return lambda: monkeypatch.setattr(Follower, "can_serve", lambda *_: False)


def read(data, pattern):
    (path,) = data.glob(pattern)
    return json.loads(path.read_text())


def snapshot(data):
    files = data.glob("sessions/**/*.json")
    return {path: json.loads(path.read_text()) | {"cursor": None} for path in files}


async def test_flash_and_its_index_keep_to_their_caps(open_memory, data):
    memory = await open_memory(flash={"max_turns": 3, "max_chars": 100, "max_keywords": 4})
    for animal in ("otter", "stoat", "lynx", "ibex", "yak"):
        memory.record(ANA, f"{animal} burrow")
    await memory.flush()
    turns = read(data, "sessions/*/hot/flash/current.json")["turns"]
    assert [turn["text"] for turn in turns] == ["lynx burrow", "ibex burrow", "yak burrow"]
    index = read(data, "sessions/*/index.json")["keywords"]
    assert index["yak"] == [turns[2]["id"]]
    assert len(index["burrow"]) == 3

    memory.record(ANA, " ".join(f"word{n}" for n in range(100)))
    await memory.flush()
    assert [len(turn["text"]) for turn in read(data, "sessions/*/hot/flash/*")["turns"]] == [100]
    assert len(read(data, "sessions/*/index.json")["keywords"]) == 4
    assert await memory.search(ANA, "otter")


async def test_recent_is_read_from_flash(memory, data):
    memory.record(ANA, "as recorded")
    await memory.flush()
    (path,) = data.glob("sessions/*/hot/flash/current.json")
    path.write_text(path.read_text().replace("as recorded", "as in the file"))
    memory.record(ANA, "not yet saved")
    recent = (await memory.context(ANA, "hi")).recent
    assert [turn.text for turn in recent] == ["as in the file", "not yet saved"]


async def test_links_are_appended_then_compacted_within_their_caps(open_memory, data):
    memory = await open_memory(links={"max_sessions": 2, "max_keywords": 3})
    log, before = data / "links" / "links.jsonl", b""
    for n in range(4):
        memory.record(direct("42", session=f"s{n}"), f"lake{n}x kayak")
        await memory.flush()
        assert log.read_bytes().startswith(before)
        assert (before := log.read_bytes()).count(b"\n") == n + 1

    await memory.heartbeat(force=True)
    index = read(data, "links/index.json")
    assert len(index["keywords"]) == read(data, "links/meta.json")["keywords"] == 3
    assert len(index["keywords"]["kayak"]) == 2
    assert log.read_bytes() == b""


async def test_a_large_links_index_is_not_rewritten_for_a_few_new_words(memory, data):
    async def logged_after(session, words):
        memory.record(direct("42", session=session), " ".join(f"lake{n}x" for n in words))
        await memory.heartbeat(force=True)
        return (data / "links" / "links.jsonl").read_bytes()

    assert await logged_after("first", range(1000)) == b""
    assert b"second" in await logged_after("second", range(3))
    assert await logged_after("third", range(500)) == b""


def test_a_look_up_in_the_links_index_neither_parses_nor_keeps_it(tmp_path, clock):
    links = Links(tmp_path, LinkSettings(), clock)
    links.add(Link("scope", f"s{n}", [f"w{n * 100 + k}" for k in range(100)]) for n in range(100))
    links.add([Link("scope", "last", ["w100", "sessions", "лодк"])])
    links.compact()
    tracemalloc.start()
    found = [
        [session for _, session in links.sessions_with(words, lambda *_: True, 9)]
        for words in (["w1"], ["w100", "лодк"], ["sessions"], ["100", "w", "format"])
    ]
    kept, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found == [["s0"], ["last", "s1"], ["last"], []]
    size = (tmp_path / "index.json").stat().st_size
    assert kept < size / 4 and most < size * 3


async def test_sessions_take_turns_at_being_checked(memory, data, monkeypatch):
    monkeypatch.setattr(tiers, "_SESSIONS_PER_CHECK", 2)
    for n in range(5):
        memory.record(direct("42", session=f"s{n}"), "the kayak is at pier nine")
    await memory.flush()
    indexes = sorted(data.glob("sessions/*/index.json"))
    for path in indexes:
        path.unlink()
    shutil.rmtree(indexes[-1].parent)

    for repaired in (3, 5):
        await memory.heartbeat(force=True)
        assert sum(path.exists() for path in indexes) == repaired


@pytest.mark.parametrize("compacted", [False, True])
async def test_links_lead_to_other_sessions_while_the_database_is_cold(
    memory, data, without_database, compacted
):
    memory.record(direct("42", session="spring"), "the kayak is at pier nine")
    memory.record(BEN, "the kayak is mine")
    await memory.flush()
    if compacted:
        await memory.heartbeat(force=True)
    without_database()
    context = await memory.context(ANA, "where is the kayak?")
    assert context.degraded
    assert [hit.text for hit in context.hits] == ["the kayak is at pier nine"]

    shutil.rmtree(data / "links")
    assert (await memory.context(ANA, "where is the kayak?")).hits == []


async def test_warm_serves_what_left_flash_while_the_database_is_cold(
    open_memory, without_database
):
    memory = await open_memory(flash={"max_turns": 2})
    for text in ("We moved the regatta to 14 June because of the tides.", "ok", "thanks"):
        memory.record(ANA, text)
    await memory.heartbeat(force=True)
    await memory.flush()
    without_database()
    context = await memory.context(ANA, "when is the regatta?")
    assert [hit.kind for hit in context.hits] == ["summary"]
    assert "14 June" in context.recall


@pytest.mark.parametrize("damage", ["delete", "garbage"])
@pytest.mark.parametrize("pattern", ["**/current.json", "sessions/*/index.json", "**/week-*.json"])
async def test_damaged_session_files_are_drawn_again(open_memory, data, damage, pattern):
    memory = await open_memory(flash={"max_turns": 2})
    for n in range(6):
        memory.record(ANA, f"We moved regatta number {n} to {n + 1} June because of the tides.")
    await memory.heartbeat(force=True)
    await memory.flush()
    before, recent = snapshot(data), (await memory.context(ANA, "hi")).recent

    (path,) = data.glob(pattern)
    path.unlink() if damage == "delete" else path.write_bytes(b"\xff{garbage")
    assert (await memory.context(ANA, "hi")).recent == recent
    await memory.heartbeat(force=True)
    assert snapshot(data) == before


@pytest.mark.parametrize("name", ["links.jsonl", "index.json", "meta.json"])
async def test_damaged_links_are_drawn_again(memory, data, name):
    memory.record(ANA, "the kayak is at pier nine")
    await memory.heartbeat(force=True)
    before = read(data, "links/index.json")
    assert "kayak" in before["keywords"]
    (data / "links" / name).write_bytes(b"\xff{garbage")
    await memory.heartbeat(force=True)
    assert read(data, "links/index.json") == before
    assert read(data, "links/meta.json")["sessions"] == 1
