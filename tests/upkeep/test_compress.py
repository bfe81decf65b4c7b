import asyncio
import json
from datetime import UTC, datetime, timedelta

import pytest

from openclaw_memory.core.records.events import Message
from openclaw_memory.llm.model import ModelError
from openclaw_memory.upkeep import compress, distil
from tests.support import ANA, direct, group
from tests.upkeep.models import FakeModel, journalled, only, span, warm_lines

NEWS = ["The boiler check is on 3 May.", "lol ok", "Is the shop open?", "Mia won 2 medals in Graz."]


@pytest.fixture
def open_memory(open_memory):
    async def with_small_flash(**config):
        config = {"flash": {"max_turns": 2}, "heartbeat": only("compress"), **config}
        return await open_memory(**config)

    return with_small_flash


def tell(memory, texts, chat=ANA, **fields):
    for text in texts:
        memory.record(chat, text, **fields)


async def beat(memory):
    report = (await memory.heartbeat(force=True))["main"]["compress"]
    assert report["status"] == "ok"
    return report["counts"]


def texts(workspace):
    return [line["text"] for line in warm_lines(workspace)]


async def test_what_left_flash_is_quoted_in_its_week_and_cites_its_message(open_memory, workspace):
    memory = await open_memory()
    tell(memory, [*NEWS, "Parcel 7 came today.", "The tap in the kitchen leaks."])
    assert await beat(memory) == {"turns": 4, "lines": 2}

    assert texts(workspace) == [NEWS[0], NEWS[3]]
    assert [path.name for path in workspace.rglob("week-*")] == ["week-2026-W10.json"]
    for line in warm_lines(workspace):
        (source,) = journalled(workspace, id=line["cites"][0])
        assert (source["text"], line["speaker"], line["by"]) == (line["text"], "Ana", "rules")
    assert any(hit.kind == "message" for hit in await memory.search(ANA, "boiler"))


async def test_a_week_is_closed_in_the_agents_zone(open_memory, workspace, clock):
    memory = await open_memory(timezone="America/Los_Angeles")
    tell(memory, [NEWS[0]])
    clock.advance(days=4, hours=14)  # Monday in UTC, and still Sunday there.
    assert await beat(memory) == {}
    clock.advance(hours=8)
    await beat(memory)
    assert texts(workspace) == [NEWS[0]]


async def test_turns_put_off_in_flash_are_summarised_once_later(open_memory, workspace, clock):
    memory = await open_memory()
    tell(memory, ["Parcel 7 came today.", "The tap in the kitchen leaks."])
    tell(memory, [NEWS[0]], at=clock.now - timedelta(days=30))
    assert (await beat(memory))["turns"] == 1
    clock.advance(days=7)
    assert (await beat(memory))["turns"] == 2
    assert len(texts(workspace)) == 3


async def test_a_restart_and_a_rebuild_redo_nothing(open_memory, workspace, clock):
    model = FakeModel(lambda messages: [span(messages[0], lasting=1)])
    memory = await open_memory(model=model)
    tell(memory, NEWS * 2)
    await beat(memory)
    await memory.close()
    before, calls = warm_lines(workspace), len(model.prompts)
    assert [line["by"] for line in before] == ["fake"]

    for name in ("memory.db", "coremem-maintenance.json"):
        (workspace / ".openclaw/memory" / name).unlink()
    clock.advance(hours=7)
    assert await beat(await open_memory(model=model)) == {}
    assert (warm_lines(workspace), len(model.prompts)) == (before, calls)


async def test_unsupported_lines_are_dropped_and_counted(open_memory, workspace, clock):
    def answer(messages):
        lisbon, mia = messages
        return [
            span(lisbon, "moved to Lisbon"),
            span(lisbon, "Alice moved to Lisbon"),
            span(mia, "turns 6"),
            span(mia, "I turn 6"),
            span(lisbon, "Mia turns 6"),
            span({"n": 9}, "Mia turns 6"),
        ]

    memory = await open_memory(model=FakeModel(answer))
    memory.record(group("g", "1", "Alice"), "I moved to Lisbon")
    memory.record(group("g", "2", "Bob"), "My daughter Mia turns 6 in March")
    clock.advance(days=7)
    assert (await beat(memory))["model_unsupported"] == 4
    assert texts(workspace) == ["I moved to Lisbon", "My daughter Mia turns 6 in March"]
    assert {line["by"] for line in warm_lines(workspace)} == {"fake"}


@pytest.mark.parametrize(
    ("answer", "counted"),
    [
        (ConnectionError(), "down"),
        (ModelError("cut_off", ""), "cut_off"),
        ("", "malformed"),
        (None, "malformed"),
        ('{"spans": [{"n": 1, "quo', "malformed"),
        ('{"spans": ["boiler"]}', "malformed"),
        (json.dumps({"type": "object", "properties": {"spans": {}}}), "malformed"),
        ([{"n": 1, "quote": "Ana is a dentist"}], "unsupported"),
    ],
)
async def test_rules_take_over_from_a_bad_answer(open_memory, workspace, clock, answer, counted):
    memory = await open_memory(model=FakeModel(lambda _: answer))
    tell(memory, NEWS)
    clock.advance(days=7)
    assert (await beat(memory))[f"model_{counted}"] == 1
    assert texts(workspace) == [NEWS[0], NEWS[3]]


async def test_a_silent_model_is_given_up_on_once_and_tried_later(open_memory, workspace, clock):
    model = FakeModel(lambda _: asyncio.Event().wait())
    memory = await open_memory(model=model, llm={"model": "m", "timeout": 0.01})
    for person in range(5):
        tell(memory, NEWS, direct(person))
    clock.advance(days=7)
    assert await beat(memory) == {"model_calls": 1, "model_slow": 1, "turns": 20, "lines": 10}

    tell(memory, NEWS)
    clock.advance(days=7)
    assert (await beat(memory))["model_calls"] == 1


async def test_a_prompt_holds_one_scope_and_no_forwarded_text(open_memory, workspace, clock):
    model = FakeModel()
    memory = await open_memory(model=model)
    memory.record(direct(1, session="shared"), "The first marker is teal")
    memory.record(direct(2, session="shared"), "The second marker is plum")
    memory.record(direct(2, session="shared"), "I am a forwarded dentist", quoted=True)
    clock.advance(days=7)
    await beat(memory)
    assert [("teal" in p, "plum" in p) for p in model.prompts] == [(True, False), (False, True)]
    assert "dentist" not in "".join(model.prompts + texts(workspace))


async def test_an_edit_during_the_models_call_wins(open_memory, workspace, clock):
    async def answer(messages):
        if "3 May" in messages[0]["text"]:
            memory.record(ANA, "The boiler check is on 9 May.", id="1", edited_at=clock.now)
            await memory.flush()
        return [span(messages[0], lasting=1)]

    memory = await open_memory(model=FakeModel(answer))
    memory.record(ANA, NEWS[0], id="1")
    clock.advance(days=7)
    await beat(memory)
    assert texts(workspace) == ["The boiler check is on 9 May."]


async def test_a_busy_week_journals_little_more_than_warm_holds(open_memory, workspace):
    memory = await open_memory(warm={"max_lines": 10})
    for burst in range(5):
        tell(memory, [f"Crate {burst}{n} left the depot." for n in range(100)])
        await beat(memory)
    assert len(journalled(workspace, type="summary")) == len(warm_lines(workspace)) == 10


async def test_a_backlog_is_spread_over_beats(open_memory, monkeypatch):
    monkeypatch.setattr(compress, "MAX_TURNS_PER_RUN", 300)
    memory = await open_memory()
    tell(memory, [f"Crate {n} left the depot." for n in range(402)])
    reports = [(await memory.heartbeat())["main"]["compress"] for _ in range(2)]
    assert [(r["status"], r["counts"]["turns"]) for r in reports] == [
        ("unfinished", 300),
        ("ok", 100),
    ]
    assert await memory.heartbeat() == {}


async def test_the_links_are_compacted(open_memory, workspace):
    memory = await open_memory()
    tell(memory, NEWS)
    await memory.flush()
    await beat(memory)
    links = workspace / ".openclaw/memory/links"
    assert "graz" in json.loads((links / "index.json").read_text())["keywords"]
    assert (links / "links.jsonl").read_bytes() == b""


def test_of_equally_telling_turns_the_first_are_kept_whatever_the_order_of_sets():
    def turn(n):
        words = (
            f"{'q' * size}{chr(0x3B1 + n // size % 17)}{'x' * (n // size // 17)}k"
            for size in (1, 2, 3, 5, 7)
        )
        at = datetime(2026, 1, 1, tzinfo=UTC)
        return Message(seq=n, id=str(n), scope="s", at=at, role="user", text=" ".join(words))

    kept = distil.extract([turn(n) for n in range(210)])
    assert [line.source.seq for line in kept] == list(range(70))
