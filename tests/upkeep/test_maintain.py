from datetime import timedelta

from openclaw_memory.upkeep import retention
from tests.support import ANA, OWNER, files_holding, group
from tests.upkeep.models import facts, journalled, knowledge, only, run_job, text_of

SCOPE = "person:telegram:1"


def report(workspace):
    return text_of(workspace / ".openclaw/memory/reports", "*.md")


async def states(memory, chat=OWNER):
    return {fact.content: fact.reason or fact.status for fact in await facts(memory, chat)}


async def test_duplicates_merge_but_not_across_people_or_meanings(memory, workspace):
    remember = knowledge(memory).facts.remember
    for sender, text in [
        ("ben", "On Fridays I swim laps"),
        ("ana", "I swim laps on Fridays"),
        ("ana", "On Fridays I swim laps"),
        ("ana", "Carl owes Dora money"),
        ("ana", "Dora owes Carl money"),
    ]:
        remember("room:telegram:g", text, sender=f"telegram:{sender}", name=sender, kind="fact")

    await run_job(memory, "maintain")
    merged = await facts(memory, group("g", "42"), "archived")
    assert [fact.content for fact in merged] == ["On Fridays I swim laps"]
    assert "Merged as duplicates" in report(workspace)


async def test_stale_and_expired_facts_are_archived_and_the_rest_listed(memory, workspace, clock):
    remember = knowledge(memory).facts.remember
    remember(SCOPE, "The lift is slow", importance=1)
    remember(SCOPE, "The gate sticks", importance=1, pinned=True)
    remember(SCOPE, "The sofa is borrowed", expires=clock.now + timedelta(days=10))
    memory.record(OWNER, "I love jazz")
    await memory.flush()
    clock.advance(days=91)

    counts = await run_job(memory, "maintain")
    assert counts == {"archived": 1, "expired": 1, "unverified": 2}
    assert await states(memory) == {
        "The lift is slow": "stale",
        "The gate sticks": "active",
        "The sofa is borrowed": "expired",
        "I love jazz": "active",
    }
    assert "last verified 2026-03-04" in report(workspace)

    before = [event for event in journalled(workspace) if event.get("kind") != "run"]
    await run_job(memory, "maintain")
    after = [event for event in journalled(workspace) if event.get("kind") != "run"]
    assert [e for e in after if e["scope"] == SCOPE] == [e for e in before if e["scope"] == SCOPE]


async def test_a_hand_written_line_that_disagrees_is_listed_and_left(memory, workspace):
    written = "# Mine\n\n- My locker is 58\n- I live in Graz\n- I love jazz\n- The roof is new\n"
    (workspace / "MEMORY.md").write_text(written)
    memory.record(OWNER, "Remember that my locker is 61")
    memory.record(OWNER, "I moved to Porto")
    memory.record(OWNER, "I love jazz")
    assert (await run_job(memory, "maintain"))["disagreements"] == 1
    assert "my locker is 61" in report(workspace).partition("Disagreements <")[2]
    assert written in (workspace / "MEMORY.md").read_text()


async def test_retention_erases_old_talk_but_not_what_is_known(open_memory, workspace, clock):
    memory = await open_memory(heartbeat={"keep_days": 30})
    memory.record(ANA, "Yesterday we walked 14 km to Zanzibar")
    memory.record(ANA, "I am allergic to peanuts")
    await memory.flush()
    clock.advance(days=20)
    memory.record(ANA, "The boiler check went well")
    await memory.heartbeat()
    clock.advance(days=11)
    await run_job(memory, "maintain")

    assert files_holding(workspace, "zanzibar") == []
    assert await states(memory, ANA) == {"I am allergic to peanuts": "active"}
    assert await memory.search(ANA, "boiler")


async def test_rooms_can_have_a_shorter_limit(open_memory, clock):
    memory = await open_memory(heartbeat={"keep_days": 365, "keep_room_days": 7})
    for chat in (ANA, room := group("g", "43")):
        memory.record(chat, "The boiler check went well")
    await memory.flush()
    clock.advance(days=8)
    await run_job(memory, "maintain")
    assert await memory.search(ANA, "boiler") and not await memory.search(room, "boiler")


async def test_spent_bookkeeping_is_erased_and_nothing_is_redone(
    open_memory, workspace, clock, monkeypatch
):
    monkeypatch.setattr(retention, "_WORTH_A_REWRITE", 3)
    memory = await open_memory(heartbeat=only("consolidate"))
    for day in range(6):
        memory.record(ANA, f"Crate {day} left the depot")
        await memory.heartbeat()
        clock.advance(days=1)
    clock.advance(days=100)
    await run_job(memory, "maintain")

    assert len(journalled(workspace, kind="cursor:consolidate")) == 1
    assert len(journalled(workspace, session="upkeep:consolidate")) == 1
    assert len(journalled(workspace, type="message")) == 6
    assert await run_job(memory, "consolidate") == {}
