import random
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

import pytest

from openclaw_memory.core.audience import audience_of
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.guard import Guard
from openclaw_memory.core.layout import Layout
from openclaw_memory.core.records.events import Activity, Erased, Message
from openclaw_memory.search import index, searcher
from openclaw_memory.search.request import Request
from openclaw_memory.store import ledger
from openclaw_memory.store.database import Database
from tests.support import ANA, agent_of, files_holding, group, parts, texts

SETTINGS = Settings(timezone="UTC")
START = datetime(2026, 1, 1, tzinfo=UTC)
AUDIENCE = audience_of(group("-5", "0"), SETTINGS)
WORDS = ["kiln", "ferry", "oboe", "tulip", "gravel", "lantern", "I", "yesterday", "猫", "what?"]
QUERIES = ["kiln", "oboe ferry", "when did Ana see my tulip", "lantern on 2 January", "猫 gravle"]


class Process:
    """A searcher of its own over a database that others may share."""

    def __init__(self, folder):
        self.database = Database(folder / "memory.db", ledger.SCHEMA + searcher.Searcher.schema)
        layout = Layout.of(folder, "main", SETTINGS)
        self.searcher = searcher.Searcher(self.database, layout, SETTINGS, Guard(), None)

    def apply(self, events):
        with self.database.write() as db:
            self.searcher.apply(db, ledger.apply(db, AUDIENCE.home, events))

    def answers(self):
        requests = (Request(audience=AUDIENCE, text=text, now=START) for text in QUERIES)
        return [self.searcher.search(request, 10) for request in requests]


@pytest.fixture
def process(tmp_path):
    opened = []
    yield lambda name="shared": opened.append(Process(tmp_path / name)) or opened[-1]
    for each in opened:
        each.database.close()


@pytest.fixture(autouse=True)
def _small_segments(monkeypatch):
    monkeypatch.setattr(index, "SEAL_EVENTS", 16)


def journal(seed, count):
    """Interleaved sessions, late arrivals, edits, erasures and events that are not messages."""
    chance, events, alive = random.Random(seed), [], []
    for seq in range(1, count + 1):
        at = START + timedelta(minutes=20 * (seq - chance.choice([0, 0, 0, 1, 40])))
        common = {"seq": seq, "id": f"{seq:08x}", "scope": AUDIENCE.home, "at": at}
        name, roll = chance.choice(["Ana", "Ben"]), chance.random()
        said = {"role": "user", "name": name, "sender": name, "session": chance.choice("abc")}
        said["text"] = " ".join(chance.choices(WORDS, k=chance.randint(1, 6)))
        if roll < 0.06 and alive:
            events.append(Erased(ids=(alive.pop(chance.randrange(len(alive))),), **common))
        elif roll < 0.12 and alive:
            events.append(Message(**said, **common | {"id": chance.choice(alive)}, edited_at=at))
        elif roll < 0.2:
            events.append(Activity(kind="run", **common))
        else:
            events.append(Message(**said, **common))
            alive.append(common["id"])
    return events


@pytest.mark.parametrize("seed", range(5))
def test_a_warm_reader_a_cold_one_and_a_rebuild_all_agree(process, seed):
    events, chance = journal(seed, 700), random.Random(seed)
    writer, reader, done = process(), process(), 0
    while done < len(events):
        writer.apply(events[done : (done := done + chance.choice([1, 1, 2, 5, 30, 90]))])
        if chance.random() < 0.6:
            assert reader.answers() == process().answers()
    rebuilt = process("rebuilt")
    rebuilt.apply(events)
    assert reader.answers() == rebuilt.answers()
    assert all(rebuilt.answers())


def test_a_rollback_or_a_new_database_leaves_nothing_in_ram(process):
    events, ours = journal(1, 100), process()
    ours.apply(events[:50])
    before = ours.answers()
    with suppress(ZeroDivisionError), ours.database.write():
        ours.apply(events[50:])
        raise ZeroDivisionError
    assert ours.answers() == before
    ours.database.discard()
    ours.apply(journal(2, 40))
    assert ours.answers() == process().answers() != before


def test_searches_in_threads_keep_up_with_a_writer(process):
    events, ours = journal(3, 400), process()
    with ThreadPoolExecutor(4) as pool:
        searches = []
        for start in range(0, len(events), 8):
            ours.apply(events[start : start + 8])
            searches.append(pool.submit(ours.answers))
        assert any(any(search.result()) for search in list(searches))
        assert not any(search.exception() for search in searches)
    assert ours.answers() == process().answers()


def test_segments_stay_few_and_go_with_their_messages(process):
    events, ours = journal(4, 2000), process()
    for start in range(0, len(events), 16):
        ours.apply(events[start : start + 16])

    def segments():
        with closing(sqlite3.connect(ours.database.path)) as db:
            return db.execute("SELECT count(*) FROM search_segments").fetchone()[0]

    assert 0 < segments() <= 5
    ids = tuple(event.id for event in events)
    ours.apply([Erased(seq=2001, id="x", scope=AUDIENCE.home, at=START, ids=ids)])
    assert (segments(), any(ours.answers())) == (0, False)


async def test_the_cache_is_bounded_and_an_evicted_scope_comes_back(open_memory, monkeypatch):
    monkeypatch.setattr(searcher, "_SMALL_CORPORA", 0)
    monkeypatch.setattr(searcher, "_LARGE_CORPORA", 40_000)
    memory = await open_memory()
    rooms = [group(str(n), "42") for n in range(30)]
    for room in rooms:
        memory.record(room, f"kiln {room.chat_id}")
    for room in rooms * 2:
        assert await texts(memory, room, "kiln") == [f"kiln {room.chat_id}"]
    assert len(parts(agent_of(memory)).searcher._corpora.values()) < 10


@pytest.mark.parametrize("later_messages", [0, 100])
async def test_forgetting_leaves_no_term_of_a_message_or_of_its_earlier_text(
    memory, workspace, clock, later_messages
):
    memory.record(ANA, "Quarzelling notes", id="1")
    for n in range(later_messages):
        memory.record(ANA, f"Other notes {n}")
    assert await texts(memory, ANA, "quarzelled") == ["Quarzelling notes"]
    memory.record(ANA, "Vorplixing notes", id="1", edited_at=clock() + timedelta(seconds=1))
    for n in range(later_messages):
        memory.record(ANA, f"More notes {n}")
    assert await texts(memory, ANA, "quarzelled vorplixed") == ["Vorplixing notes"]
    await memory.forget(chat=ANA, message_id="1")
    assert await memory.search(ANA, "quarzelled vorplixed") == []
    assert files_holding(workspace, "quarzel") == files_holding(workspace, "vorplix") == []
    assert len(await texts(memory, ANA, "notes", limit=500)) == 2 * later_messages


async def test_among_very_many_rooms_the_one_that_matches_is_searched(memory):
    for n in range(100):
        memory.record(group(str(n), "42"), "The kiln cracked" if n == 77 else f"The kiln is {n}")
    memory.record(ANA, "Nothing cracked here")
    found = await texts(memory, ANA, "kiln cracked", limit=2)
    assert found == ["The kiln cracked", "Nothing cracked here"]
