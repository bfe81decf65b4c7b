import asyncio
import threading
from datetime import UTC

import pytest

from openclaw_memory import Chat, Memory
from openclaw_memory.context.budget import Section, fit
from openclaw_memory.context.standing import OF_A_PERSON, standing
from openclaw_memory.language.tokens import estimate_tokens
from openclaw_memory.search.searcher import Searcher
from tests.facts.helpers import facts
from tests.support import ANA, OWNER, direct, group


async def test_boot_is_the_same_from_turn_to_turn(memory, workspace, clock):
    (workspace / "AGENTS.md").write_text("Be brief.")
    boots = set()
    for n in range(10):
        memory.record(OWNER, question := f"what is the capital of country {n}?")
        boots.add((await memory.context(OWNER, question)).boot)
        clock.advance(minutes=7)
        await memory.flush()
    assert len(boots) == 1
    assert "Be brief." in boots.pop()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"])
async def test_an_edited_boot_file_is_picked_up_however_it_was_saved(memory, workspace, encoding):
    (workspace / "AGENTS.md").write_text("Be brief.")
    assert "Be brief." in (await memory.context(ANA, "hi")).boot
    (workspace / "AGENTS.md").write_bytes("Say olá.\r\nTwice.\r\n".encode(encoding))
    assert (await memory.context(ANA, "hi")).boot == "## AGENTS.md\nSay olá.\nTwice."


async def test_a_boot_file_in_a_legacy_encoding_is_shown_and_named(memory, workspace, caplog):
    (path := workspace / "AGENTS.md").write_bytes("Say olá.".encode("cp1252"))
    assert (await memory.context(ANA, "hi")).boot == "## AGENTS.md\nSay ol\ufffd."
    assert f"{path} is not valid UTF-8" in caplog.text
    assert "save it as UTF-8" in caplog.text


@pytest.mark.parametrize("filler", ["word ", "漢字仮名"])
async def test_a_long_boot_file_is_cut_and_crowds_out_no_other(open_memory, workspace, filler):
    (workspace / "AGENTS.md").write_text("First rule.\n" + filler * 50_000)
    (workspace / "IDENTITY.md").write_text("You are Juno.")
    memory = await open_memory(boot={"budget": 500})
    context = await memory.context(ANA, "hi")
    assert 400 < context.tokens <= 500
    assert all(part in context.boot for part in ("First rule.", "[cut to fit]", "You are Juno."))


def test_the_token_estimate_holds_for_dense_scripts():
    assert estimate_tokens("周五要带猫去看兽医" * 10) >= 90
    assert 9 <= estimate_tokens("The quick brown fox jumps over the lazy dog") <= 13


async def test_recall_keeps_to_its_budget(memory):
    for n in range(200):
        memory.record(ANA, f"invoice {n} went to client{n} on the ferry route {n * 7}")
    for budget in (0, 120, None):
        context = await memory.context(ANA, "which invoice went on the ferry?", budget=budget)
        assert estimate_tokens(context.recall) <= (1000 if budget is None else budget)
        assert bool(context.hits) == (budget != 0)
        assert all(hit.id in context.recall for hit in context.hits)


async def test_recall_leaves_out_what_the_caller_has(memory):
    for id, text in enumerate(["the ferry is full", "the ferry is late", "which ferry was it?"]):
        memory.record(ANA, text, id=str(id))

    async def recalled(**keywords):
        context = await memory.context(ANA, "which ferry was it?", **keywords)
        return {hit.message_id for hit in context.hits}

    assert await recalled() == await recalled(id="2") == {"0", "1"}
    assert await recalled(id="2", have_recent=1) == {"0"}


async def test_recent_is_the_sessions_last_turns_within_the_window(open_memory):
    memory = await open_memory(memory_window=3)
    for n in range(5):
        memory.record(ANA, f"turn {n}", role=("user", "assistant")[n % 2], id=str(n))
    memory.record(direct("42", session="elsewhere"), "not this")
    context = await memory.context(ANA, "turn 4", id="4")
    assert [(turn.role, turn.speaker, turn.text) for turn in context.recent] == [
        ("assistant", "assistant", "turn 1"),
        ("user", "Ana", "turn 2"),
        ("assistant", "assistant", "turn 3"),
    ]


async def test_messages_put_boot_first_and_recall_beside_the_new_message(memory, workspace):
    (workspace / "AGENTS.md").write_text("Be brief.")
    ana, ben = group("-1", "42", "Ana"), group("-1", "43", "Ben")
    memory.record(ana, "the ferry is at six")
    memory.record(ben, "when is the ferry?")
    context = await memory.context(ben, "when is the ferry?")
    assert context.messages("when is the ferry?", system="You are Juno.") == [
        {"role": "system", "content": "You are Juno.\n\n## AGENTS.md\nBe brief."},
        {"role": "user", "content": "Ana: the ferry is at six"},
        {"role": "user", "content": f"{context.recall}\n\nwhen is the ferry?"},
    ]


async def test_recall_can_be_switched_off(open_memory):
    memory = await open_memory(recall={"enabled": False})
    memory.record(ANA, "the ferry is at six")
    context = await memory.context(ANA, "when is the ferry?")
    assert (context.recall, len(context.recent), context.degraded) == ("", 1, False)


async def test_a_run_gets_the_runbook_that_it_names_and_no_other_file(memory, workspace):
    (workspace / "runbooks").mkdir()
    (workspace / "runbooks" / "deploy.md").write_text("# Deploy\n## Authorization\nStaging only.")
    (workspace / "runbooks" / "tidy.md").write_text("Sweep the logs.")
    (workspace / "USER.md").write_text("zebra")

    async def boot(runbook, kind="cron"):
        return (await memory.context(Chat("cron:1", kind), "go", runbook=runbook)).boot

    assert "has an Authorization section" in await boot("deploy")
    assert "Staging only." in await boot("deploy")
    assert "has no Authorization section" in await boot("tidy.md")
    assert await boot("deploy", "group") == ""
    for name in ("../USER", str(workspace / "USER.md"), "missing", "x" * 4000):
        assert "was not found" in await boot(name)


def count_threads():
    """But for the chores', which come and go."""
    return sum(not it.name.endswith(("-writer", "-saver")) for it in threading.enumerate())


async def test_a_hung_search_leaves_replies_to_flash_without_a_pile_up(open_memory, monkeypatch):
    memory = await open_memory(recall={"deadline_ms": 3000})
    memory.record(ANA, "the ferry is at six")
    await memory.flush()
    release = threading.Event()
    hang = lambda *_: release.wait(60) and ("", [])  # noqa: E731
    monkeypatch.setattr("openclaw_memory.context.composer.recall_block", hang)
    threads, tasks = count_threads(), len(asyncio.all_tasks())
    try:
        contexts = await asyncio.gather(*(memory.context(ANA, "the ferry?") for _ in range(20)))
        assert count_threads() <= threads + 6
        assert len(asyncio.all_tasks()) <= tasks
    finally:
        release.set()
    assert all(context.degraded and "at six" in context.recall for context in contexts)


async def test_a_bug_in_search_degrades_the_context_and_is_logged_once_without_text(
    memory, monkeypatch, faults, caplog
):
    async def broken(self, request, timeout):
        raise KeyError(request.text)

    monkeypatch.setattr(Searcher, "prepare", broken)
    for _ in range(3):
        assert (await memory.context(ANA, "something " + "private")).degraded
    assert memory.guard.failures == {"embedding": 3}
    assert [record.levelname for record in caplog.records].count("ERROR") == 1
    assert "something private" not in caplog.text


async def test_cancellation_passes_through(memory):
    memory.record(ANA, "hello")
    asking = asyncio.create_task(memory.context(ANA, "hello?"))
    await asyncio.sleep(0)
    asking.cancel()
    with pytest.raises(asyncio.CancelledError):
        await asking


async def test_closing_at_once_never_hangs_on_the_heartbeat(workspace):
    for n in range(30):
        async with asyncio.timeout(60), Memory(workspace / str(n), heartbeat=True) as memory:
            memory.record(ANA, "hello")
            await asyncio.sleep(n / 3000)
        assert not memory.is_open


async def test_a_hung_search_does_not_cost_the_boot_that_was_ready(open_memory, monkeypatch):
    settings = {"owners": ["telegram:1"], "commands": {"enabled": True}}
    memory = await open_memory(**settings, recall={"deadline_ms": 3000})
    room = group("club", "1")
    assert "Pinned" in await memory.command(room, "/memory pin We meet at the old bridge")
    await memory.flush()
    release = threading.Event()
    hang = lambda *_: release.wait(60) and ("", [])  # noqa: E731
    monkeypatch.setattr("openclaw_memory.context.composer.recall_block", hang)
    try:
        context = await memory.context(room, "where?")
    finally:
        release.set()
    assert context.degraded
    assert "old bridge" in context.boot  # A room's facts come only from memory.db.


async def test_boot_hands_on_the_facts_and_words_that_it_shows_at_any_budget(open_memory):
    memory = await open_memory(commands={"enabled": True})
    for thing in ("bees", "goats", "hens", "ferrets"):
        await memory.command(ANA, f"/remember I keep {thing}")
    known = facts(memory, ANA)
    section = Section("Facts", standing(known, OF_A_PERSON, 1000, UTC))
    counts = set()
    for budget in range(130):
        boot = fit((section,), budget)
        assert list(boot.facts) == [fact for fact in known if fact.content in boot.text]
        assert all(line in boot.text and "[" not in line for line in boot.words.splitlines())
        counts.add(len(boot.facts))
    assert counts == {0, 1, 2, 3, 4}
