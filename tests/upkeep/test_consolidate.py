import asyncio

from tests.support import ANA, BEN, OWNER, direct, everything_in, files_holding
from tests.upkeep.models import FakeModel, journalled, only, run_job, span, text_of

PASSPORT = "I still need to renew my passport"


async def test_what_is_new_becomes_history_and_a_checkpoint_once(memory, workspace):
    for text in ("We decided to use Postgres", "lol ok", PASSPORT):
        memory.record(OWNER, text)
    report = await memory.consolidate(OWNER)
    await memory.flush()

    assert report["counts"]["turns"] == 3
    history = (workspace / "memory/HISTORY.md").read_text()
    assert "2026-03-04" in history and "Postgres" in history and "lol" not in history
    assert PASSPORT in text_of(workspace / ".openclaw/memory/checkpoints", "*.md")
    (checkpoint,) = journalled(workspace, kind="checkpoint")
    assert checkpoint["data"] == {"turns": 3, "facts": 2, "open_loops": 1}

    before = journalled(workspace)
    assert (await memory.consolidate(OWNER))["counts"] == {}
    assert journalled(workspace) == before


async def test_a_day_without_facts_gets_its_most_telling_statement(memory, workspace):
    for text in (
        "If I won 5 million in Vegas I would buy a boat",
        'Carl wrote "I sold 40 goats in Lyon"',
        "Yesterday we walked 14 km along the Douro",
    ):
        memory.record(OWNER, text)
    assert (await run_job(memory, "consolidate"))["history_lines"] == 1
    assert "Olga: Yesterday we walked" in (workspace / "memory/HISTORY.md").read_text()


async def test_it_touches_only_the_session_that_it_is_asked_about(memory):
    for chat in (ANA, BEN, direct("42", session="another")):
        memory.record(chat, "I love jazz")
    assert (await memory.consolidate(ANA))["counts"]["turns"] == 1
    assert (await run_job(memory, "consolidate"))["turns"] == 2


async def test_a_session_past_its_window_does_not_wait_for_the_schedule(open_memory):
    memory = await open_memory(memory_window=10, heartbeat=only("consolidate"))
    await memory.heartbeat()
    for number in range(10):
        memory.record(ANA, f"Crate {number} left")
    memory.record(BEN, "Hello there")
    assert await memory.heartbeat() == {}

    memory.record(ANA, "One more crate left")
    assert (await memory.heartbeat())["main"]["consolidate"]["counts"]["turns"] == 11
    assert await memory.heartbeat() == {}
    assert len((await memory.context(ANA, "and now?")).recent) == 10


async def test_open_loops_are_carried_forward_until_they_close(memory, workspace, clock):
    memory.record(OWNER, PASSPORT)
    clock.advance(days=3)
    memory.record(OWNER, "I love jazz")
    await run_job(memory, "consolidate")
    checkpoints = workspace / ".openclaw/memory/checkpoints"
    assert PASSPORT in text_of(workspace, "2026-03-07.md")
    assert PASSPORT in text_of(checkpoints, "*.md").partition("Open loops")[2]

    clock.advance(hours=1)
    memory.record(OWNER, "I have finally renewed my passport, that is done")
    await run_job(memory, "consolidate")
    assert PASSPORT not in text_of(workspace, "2026-03-07.md") + text_of(checkpoints, "*.md")


async def test_what_is_forgotten_while_the_model_thinks_stays_forgotten(open_memory, workspace):
    thinking, resume = asyncio.Event(), asyncio.Event()

    async def answer(messages):
        thinking.set()
        await resume.wait()
        return [span(message, keys=["zanzibar"]) for message in messages if "n" in message]

    memory = await open_memory(model=FakeModel(answer))
    memory.record(ANA, "Cello lessons with Zanzibar take up 2 of my evenings", id="1")
    running = asyncio.create_task(memory.heartbeat())
    await thinking.wait()
    await memory.forget(chat=ANA, message_id="1")
    resume.set()
    await running
    await memory.flush()
    assert files_holding(workspace, "zanzibar") == []


async def test_what_jobs_write_respects_isolation_by_session(open_memory, clock):
    memory = await open_memory(isolation="session")
    memory.record(ANA, "We decided to visit Zanzibar")
    memory.record(ANA, "Yesterday we walked 14 km in Zanzibar", at=clock.now.replace(year=2025))
    await memory.heartbeat()
    await memory.flush()
    later = direct("42", session="another")
    assert "Zanzibar" not in everything_in(await memory.context(later, "visit Zanzibar?"))
    assert await memory.search(later, "Zanzibar") == []


async def test_an_edit_takes_its_history_line_with_it(memory, workspace, clock):
    memory.record(OWNER, "I live in Graz", id="1")
    await run_job(memory, "consolidate")
    clock.advance(minutes=1)
    memory.record(OWNER, "I live in Porto", id="1", edited_at=clock.now)
    await run_job(memory, "consolidate")
    written = text_of(workspace, "*.md")
    assert "Porto" in written and "Graz" not in written
