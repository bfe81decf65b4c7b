"""A long history's facts are not folded again after a restart, and are the same for it."""

from datetime import timedelta

import pytest
from msgspec import msgpack

from openclaw_memory.facts import saved_folds
from openclaw_memory.facts.fold import FactFold
from tests.support import ANA, agent_of, files_holding, rebuild

SCOPE = "person:telegram:42"
SAYINGS = (
    "I love flavour{n}",
    "my locker is {n}",
    "I need to return parcel{n} by friday",
    "remind me at 6pm to water plant{n}",
    "returned parcel{m}",
    "I don't love flavour{m} any more",
)


def say(memory, clock, numbers):
    for n in numbers:
        for saying in SAYINGS:
            clock.advance(minutes=20)
            memory.record(ANA, saying.format(n=n, m=n - 30), at=clock())


def state(memory):
    known = agent_of(memory).knowledge.snapshots.with_hints([SCOPE])
    return list(known.facts.items()), known.fact_of, known.hinted, known.notes, known.events


@pytest.fixture
async def long_history(open_memory, clock):
    memory = await open_memory()
    memory.record(ANA, "I am allergic to kumquats", id="early", at=clock())
    say(memory, clock, range(110))
    await memory.close()


@pytest.fixture
def taken(long_history, monkeypatch):
    events, take = [], FactFold.take
    monkeypatch.setattr(FactFold, "take", lambda fold, it: (events.append(it), take(fold, it)))
    return events


async def test_a_restart_goes_on_from_the_saved_fold(open_memory, clock, taken):
    memory = await open_memory()
    say(memory, clock, range(110, 115))
    await memory.flush()
    resumed = state(memory)
    assert 0 < len(taken) < 100 < resumed[-1]
    await rebuild(memory)
    assert state(memory) == resumed


@pytest.mark.parametrize(
    ("text", "lead"),
    [("remind me at 7pm to ring Mum", "ring Mum"), ("cancel that reminder", "Cancelled")],
)
async def test_a_request_not_yet_stored_is_tried_on_a_copy_of_the_fold(
    open_memory, clock, taken, text, lead
):
    memory = await open_memory()
    memory.record(ANA, "remind me at 9pm to feed the cat", at=clock())
    await memory.flush()
    await memory.context(ANA, "hello")
    [entry] = agent_of(memory).knowledge.snapshots._entries.values()
    before = msgpack.encode(entry.folding)
    taken.clear()
    assert lead in (await memory.context(ANA, text)).recall
    assert 0 < len(taken) < 3
    assert before == msgpack.encode(entry.folding)


async def test_closing_saves_what_was_not_yet_worth_it(open_memory, clock, taken, monkeypatch):
    monkeypatch.setattr(saved_folds, "_FEWEST_UNSAVED", 1)
    memory = await open_memory()
    say(memory, clock, range(110, 118))
    await memory.close()
    assert taken
    taken.clear()
    state(await open_memory())
    assert not taken


async def test_opening_loads_a_long_history(open_memory, taken, monkeypatch):
    monkeypatch.setattr("openclaw_memory.runtime.agent._LONG_HISTORY", 100)
    monkeypatch.setattr("openclaw_memory.runtime.agent._REHEARSAL_WAIT", 60)
    memory = await open_memory()
    for loading in (
        "search.index._load",
        "facts.saved_folds.SavedFolds.load",
        "journal.files.Seen",
    ):
        monkeypatch.setattr(f"openclaw_memory.{loading}", None)
    memory.record(ANA, "what am I allergic to?", id="asked")
    context = await memory.context(ANA, "what am I allergic to?", id="asked")
    assert not context.degraded and "kumquats" in context.boot + context.recall


async def test_forgetting_takes_the_saved_fold_too(open_memory, workspace, long_history):
    memory = await open_memory()
    await memory.forget(chat=ANA, message_id="early")
    await memory.close()
    assert not files_holding(workspace, "kumquat")
    assert "kumquat" not in (await (await open_memory()).context(ANA, "what can I eat?")).boot


async def test_forgetting_a_hint_keeps_the_fold_and_lets_an_older_hint_in(
    open_memory, workspace, clock, taken, monkeypatch
):
    monkeypatch.setattr("openclaw_memory.facts.snapshots.HINTS_SHOWN", 2)
    memory = await open_memory()
    for tea in ("lapsang", "sencha", "darjeeling"):
        memory.record(ANA, f"I am trying {tea} tea", id=tea, at=clock())
    say(memory, clock, range(110, 200))
    await memory.close()
    memory = await open_memory()
    assert [hint.content.split()[3] for hint in state(memory)[2]] == ["sencha", "darjeeling"]
    taken.clear()
    await memory.forget(chat=ANA, message_id="sencha")
    left = state(memory)[:-1]
    assert [hint.content.split()[3] for hint in left[2]] == ["lapsang", "darjeeling"]
    assert (taken, files_holding(workspace, "sencha")) == ([], [])
    await rebuild(memory)
    assert state(memory)[:-1] == left


async def test_editing_a_new_message_keeps_it(open_memory, clock, taken):
    memory = await open_memory()
    memory.record(ANA, "I live in Graz", id="new")
    await memory.flush()
    memory.record(ANA, "I live in Linz", id="new", edited_at=clock())
    await memory.flush()
    assert "Graz" not in str(state(memory)) and "Linz" in str(state(memory))
    assert len(taken) < 100


async def test_a_back_dated_message_takes_its_place(open_memory, clock, long_history):
    memory = await open_memory()
    memory.record(ANA, "my locker is 7777", at=clock() - timedelta(days=3))
    await memory.flush()
    resumed = state(memory)
    await rebuild(memory)
    assert state(memory) == resumed


async def test_other_settings_fold_afresh(open_memory, taken):
    memory = await open_memory(max_working_items=5)
    assert sum(fact.status == "active" for _, fact in state(memory)[0]) == 5
    assert len(taken) > 500
