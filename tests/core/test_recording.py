import stat
import threading
from datetime import UTC, datetime, timedelta

import pytest

from openclaw_memory import Chat, InvalidInput
from tests.support import (
    ANA,
    BEN,
    direct,
    everything_in,
    files_holding,
    group,
    health,
    inside,
    journalled,
    texts,
)


async def test_a_message_is_recalled_at_once_and_after_a_restart(open_memory):
    memory = await open_memory()
    assert memory.record(ANA, "The spare key is under the heron statue", id="17")
    context = await memory.context(ANA, "where is the spare key?")
    assert "heron" in context.recall + context.boot
    assert not context.degraded
    await memory.close()

    memory = await open_memory()
    context = await memory.context(direct("42", session="another"), "where is the spare key?")
    assert "heron" in context.recall + context.boot
    (hit,) = await memory.search(ANA, "heron", kinds=["message"])
    assert (hit.message_id, hit.speaker) == ("17", "Ana")


async def test_a_repeated_id_is_stored_once_even_across_restarts(open_memory, workspace):
    for text in ("first", "second"):
        memory = await open_memory()
        memory.record(ANA, text, id="1")
        memory.record(ANA, text, id=1)
        await memory.close()
    assert [event["text"] for event in journalled(workspace)] == ["first"]


async def test_ids_belong_to_their_scope_and_messages_without_one_are_all_kept(memory):
    memory.record(ANA, "ok", id="1")
    memory.record(BEN, "ok", id="1")
    memory.record(group("42", "42"), "ok", id="1")
    memory.record(ANA, "ok")
    memory.record(ANA, "ok")
    assert (await health(memory))["messages"] == 5


@pytest.mark.parametrize("flush_between", [False, True])
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (0, 2, 1)])
async def test_the_latest_edit_replaces_whatever_the_order(memory, clock, order, flush_between):
    versions = [("walrus", None), ("narwhal", 1), ("dugong", 2)]
    for animal, minutes in (versions[n] for n in order):
        edited_at = minutes and clock() + timedelta(minutes=minutes)
        memory.record(ANA, f"the mascot is a {animal}", id="1", edited_at=edited_at)
        if flush_between:
            await memory.flush()
    assert await texts(memory, ANA, "mascot") == ["the mascot is a dugong"]
    assert await texts(memory, ANA, "walrus narwhal") == []
    context = await memory.context(ANA, "hi")
    assert [turn.text for turn in context.recent] == ["the mascot is a dugong"]
    assert (await health(memory))["messages"] == 1


async def test_an_edit_keeps_its_place_in_the_conversation(memory, clock):
    memory.record(ANA, "one", id="1")
    clock.advance(minutes=1)
    memory.record(ANA, "two", id="2")
    await memory.flush()
    clock.advance(minutes=1)
    memory.record(ANA, "uno", id="1", edited_at=clock())
    assert [turn.text for turn in (await memory.context(ANA, "hi")).recent] == ["uno", "two"]


async def test_every_kind_of_event_is_journalled(memory, workspace):
    memory.record(ANA, "what is the forecast?", id="q")
    for kind in ("block", "tool", "aborted", "final"):
        memory.record(ANA, f"a {kind} reply", role="assistant", kind=kind)
    memory.record(ANA, "weather(city)", role="tool", kind="call")
    memory.record(ANA, "hailstorm " * 1000, role="tool", kind="result")
    for kind in ("error", "decision", "checkpoint", "maintenance", "run"):
        memory.record(Chat("cron:1", "cron"), f"a {kind}", role="assistant", kind=kind)
    await memory.flush()

    question, *replies = journalled(workspace)
    kinds = [reply.get("kind") for reply in replies]
    assert kinds == ["block", "tool", "aborted", None, "call", "result"]
    assert {reply["reply_to"] for reply in replies} == {question["id"]}
    assert len(replies[-1]["text"]) == 2000
    activities = {event["kind"] for event in journalled(workspace, "activity")}
    assert activities >= {"error", "decision", "checkpoint", "maintenance", "run"}
    assert (await health(memory))["messages"] == 5
    assert "hailstorm" not in everything_in(await memory.context(ANA, "any hailstorm?"))


async def test_machine_turns_are_not_conversation(memory):
    for n in range(100):
        memory.record(Chat("hb", "heartbeat", platform="telegram", sender_id="1"), f"check {n}")
        memory.record(Chat("cron:1", "cron"), f"cron run {n}")
        memory.record(ANA, "NO_REPLY", role="assistant")
    memory.record(ANA, "why is my cron late?")
    report = await health(memory)
    assert (report["messages"], report["dropped"]) == (1, 0)
    assert report["skipped"] == {"not_conversation": 200, "empty": 100}


async def test_our_own_recall_is_not_stored_again(memory, workspace):
    memory.record(ANA, "The boiler check is on 3 May")
    recall = (await memory.context(ANA, "when is the boiler check?")).recall
    assert "3 May" in recall
    for n in range(50):
        memory.record(ANA, f"{recall}\n\nthanks {n}")
    await memory.flush()
    assert sum("boiler" in event["text"] for event in journalled(workspace)) == 1


async def test_secrets_reach_no_file(open_memory, workspace):
    memory = await open_memory(capture={"redact": [r"ACME-\d+"], "max_tool_chars": 30})
    key = "sk-" + "a1B2c3D4" * 6
    memory.record(direct("42", name=key), f"use {key} and ACME-998877 today")
    memory.record(ANA, f"the output was: {key}", role="tool", kind="result")
    await memory.flush()
    assert files_holding(workspace, "today")
    assert files_holding(workspace, "a1B2c3D4") == files_holding(workspace, "998877") == []


ODD_KEYS = [
    "a:b",
    "a_b",
    "A",
    "a",
    "..",
    "../../x",
    "CON",
    "k" * 500,
    "k" * 501,
    "\0",
    "\ud800",
    "é",
]


async def test_odd_keys_stay_apart_and_inside_the_workspace(memory, workspace):
    chats = [direct(key, name=key, session=key, agent=key) for key in ODD_KEYS]
    for n, chat in enumerate(chats):
        assert memory.record(chat, f"token{n}x \0 \udfff end", id=ODD_KEYS[n])
    await memory.flush()
    for n, chat in enumerate(chats):
        (turn,) = (await memory.context(chat, "\ud800\0")).recent
        assert turn.text.startswith(f"token{n}x")
    assert list(workspace.parent.iterdir()) == [workspace]
    paths = [str(path).lower() for path in workspace.rglob("*")]
    assert len(paths) == len(set(paths))
    assert len(await inside(memory).agents.names()) == len(ODD_KEYS) + 1


async def test_what_we_create_is_private(memory, workspace):
    memory.record(ANA, "I prefer tea to coffee")
    await memory.heartbeat(force=True)
    await memory.flush()
    modes = {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in workspace.rglob("*")}
    assert modes == {(True, 0o700), (False, 0o600)}


async def test_a_megabyte_is_accepted_and_more_than_the_limit_is_counted(memory):
    assert memory.record(ANA, "lorem ipsum " * 87_000 + "quetzal")
    assert not memory.record(ANA, "x" * 2_000_001)
    assert len(await memory.search(ANA, "quetzal", kinds=["message"])) == 1
    assert (await health(memory))["dropped_by_reason"] == {"too_long": 1}


async def test_a_burst_from_several_threads_is_all_kept(memory):
    def send(name):
        for n in range(2500):
            memory.record(ANA, f"{name} {n}", id=f"{name}{n}")

    threads = [threading.Thread(target=send, args=(name,)) for name in "abcd"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    report = await health(memory)
    assert (report["messages"], report["dropped"]) == (10_000, 0)


async def test_rooms_can_be_listed_and_ignored(open_memory):
    capture = {"rooms": ["telegram:-1*"], "ignore_rooms": ["telegram:-13"]}
    memory = await open_memory(capture=capture)
    chats = [group("-12", "42"), group("-13", "42"), group("-2", "42"), Chat("unknown"), ANA]
    assert [memory.record(chat, "hi") for chat in chats] == [True, False, False, False, True]


async def test_agents_are_apart_and_a_disabled_one_does_nothing(open_memory, workspace):
    (workspace / "AGENTS.md").write_text("Be brief.")
    memory = await open_memory(
        agents={"scout": {"enabled": False}, "deaf": {"capture": {"enabled": False}}}
    )
    scout, deaf, clerk = (direct("42", agent=name) for name in ("scout", "deaf", "clerk"))
    memory.record(ANA, "the gate code is pelican")
    assert not memory.record(scout, "the gate code is osprey")
    assert not memory.record(deaf, "the gate code is osprey")
    assert memory.record(clerk, "the gate code is curlew")
    await memory.heartbeat(force=True)

    assert everything_in(await memory.context(scout, "gate code?")).strip() == ""
    assert await memory.search(scout, "gate code") == []
    assert await texts(memory, clerk, "gate code") == ["the gate code is curlew"]
    assert not (workspace / "agents" / "scout").exists()
    assert files_holding(workspace, "osprey") == []
    assert all("agents/clerk" in str(path) for path in files_holding(workspace, "curlew"))


async def test_a_time_without_a_zone_is_in_the_configured_one(open_memory):
    memory = await open_memory(timezone="America/Los_Angeles")
    memory.record(ANA, "hello", at=datetime.fromisoformat("2026-06-09T19:30"))
    (turn,) = (await memory.context(ANA, "hi")).recent
    assert turn.at == datetime(2026, 6, 10, 2, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "keywords", "cause"),
    [
        (None, {}, "text must be a string"),
        ("hi", {"role": "system"}, "role must be"),
        ("hi", {"kind": "moved"}, "kind must be"),
        ("hi", {"at": "yesterday"}, "at must be a datetime"),
        ("hi", {"id": "x" * 5000}, "id is longer"),
    ],
)
async def test_a_callers_mistake_is_named(memory, text, keywords, cause):
    with pytest.raises(InvalidInput, match=cause):
        memory.record(ANA, text, **keywords)


def test_a_chat_is_checked():
    with pytest.raises(InvalidInput, match="kind must be one of"):
        Chat("s", kind="private")
    with pytest.raises(InvalidInput, match="session_key"):
        Chat("")
    assert Chat("s", sender_id=42).sender_id == "42"
