from datetime import timedelta

import pytest

from openclaw_memory.facts.notes import NoteLine
from tests.support import ANA, OWNER, everything_in
from tests.upkeep.models import FakeModel, facts, knowledge, run_job, span, text_of

NOTES = """\
# Tuesday

- I prefer window seats on trains
- Went to the market and bought leeks
- Should I prefer aisle seats?
- [ ] I prefer to be reminded
- make -j4
> I prefer quoted things

```sh
I prefer code
```

## Decisions

-\u00a0Backups go to the attic server

## Empty heading
"""


def write_note(workspace, day, text):
    (workspace / "memory").mkdir(exist_ok=True)
    (workspace / "memory" / f"{day}.md").write_text(text)


async def contents(memory, status="active"):
    return [fact.content for fact in await facts(memory, OWNER, status)]


async def test_lasting_lines_of_a_hand_written_note_are_promoted_once(memory, workspace):
    write_note(workspace, "2026-03-03-trip", NOTES)
    assert (await run_job(memory, "synthesise"))["promoted"] == 2
    promoted = await facts(memory, OWNER)
    assert [fact.content for fact in promoted] == [
        "I prefer window seats on trains",
        "Backups go to the attic server",
    ]
    assert "window seats" in (workspace / "MEMORY.md").read_text()
    assert "window seats" in text_of(workspace / "memory/registers", "*.md")
    assert (workspace / "memory/2026-03-03-trip.md").read_text() == NOTES
    assert "window" not in everything_in(await memory.context(ANA, "window seats on trains"))

    assert await run_job(memory, "synthesise") == {}
    assert await facts(memory, OWNER) == promoted


async def test_a_line_that_recurs_is_promoted(memory, workspace):
    for day in (1, 2, 3):
        write_note(
            workspace, f"2026-03-0{day}", f"- Standup moves to the annex\n- Ate {day} figs\n"
        )
    await run_job(memory, "synthesise")
    assert await contents(memory) == ["Standup moves to the annex"]


async def test_a_model_may_choose_lines_but_not_write_them(open_memory, workspace):
    model = FakeModel(lambda lines: [span(lines[0], "Spare key is"), span(lines[1], "I ski")])
    memory = await open_memory(model=model, owners=["telegram:1"])
    write_note(
        workspace,
        "2026-03-03",
        "- Spare key is with the neighbour\n- Ate some figs\n",
    )
    assert (await run_job(memory, "synthesise"))["model_unsupported"] == 1
    assert await contents(memory) == ["Spare key is with the neighbour"]


async def test_an_older_note_does_not_undo_a_correction(memory, workspace):
    write_note(workspace, "2026-03-02", "- I live in Graz\n")
    memory.record(OWNER, "Actually, I live in Porto")
    await run_job(memory, "synthesise")
    assert (await contents(memory), await contents(memory, "historical")) == (
        ["I live in Porto"],
        ["I live in Graz"],
    )


async def test_a_promoted_line_that_is_forgotten_is_not_promoted_again(memory, workspace):
    write_note(workspace, "2026-03-03", "- I prefer window seats on trains\n")
    await run_job(memory, "synthesise")
    (fact,) = await facts(memory, OWNER)
    await memory.forget(chat=OWNER, id=fact.id)
    await run_job(memory, "synthesise")
    assert await facts(memory, OWNER) == []


async def test_with_a_librarian_elsewhere_promotions_wait_in_staging(open_memory, workspace):
    agents = {"books": {"knowledge": {"role": "librarian"}}}
    memory = await open_memory(owners=["telegram:1"], agents=agents)
    write_note(workspace, "2026-03-03", "- I prefer window seats on trains\n")
    await run_job(memory, "synthesise")
    assert [fact.status for fact in await facts(memory, OWNER)] == ["staged"]


async def test_a_few_facts_from_a_year_ago_stay_in_boot(memory, workspace, clock):
    told = ("My locker is 58", "I speak Polish", "I have two cats", "We decided to use Postgres")
    for text in (*told, "I will fix the gate by Friday"):
        memory.record(OWNER, text, at=clock.now - timedelta(days=365))
    for _ in range(2):
        await memory.heartbeat(force=True)
        clock.advance(days=100)

    boot = (await memory.context(OWNER, "hello")).boot.partition("HISTORY")[0]
    for shown in (boot, (workspace / "MEMORY.md").read_text()):
        assert all(text in shown for text in told) and "gate" not in shown


async def test_true_facts_that_boot_has_no_room_for_are_neither_demoted_nor_archived(
    open_memory, clock
):
    memory = await open_memory(owners=["telegram:1"], knowledge={"standing_budget": 60})
    told = ["I play the oboe", "I work as a nurse in Leeds", "I collect stamps", "I have two cats"]
    for day, text in enumerate(told):
        memory.record(OWNER, text, at=clock.now - timedelta(days=365 - day))
    before = await facts(memory, OWNER, "active")
    assert [fact.content for fact in before] == told
    assert len(await memory.profile(OWNER)) < len(told)
    for _ in range(2):
        await memory.heartbeat()
        clock.advance(days=91)

    assert await facts(memory, OWNER) == before
    assert "stamps" in everything_in(await memory.context(OWNER, "what do I collect?"))
    assert "fact" in [hit.kind for hit in await memory.search(OWNER, "stamps")]


async def test_a_demoted_fact_is_still_the_first_to_go_at_the_cap(open_memory):
    memory = await open_memory(max_working_items=2)
    for text in ("My boat is called Puffin", "My locker is 58"):
        memory.record(OWNER, text)
    knowledge(memory).facts.change((await facts(memory, OWNER))[0], "demote")
    memory.record(OWNER, "I have two cats")
    assert await contents(memory) == ["My locker is 58", "I have two cats"]


async def test_what_a_person_demoted_does_not_return_with_a_mention(memory, clock):
    memory.record(OWNER, "My boat is called Puffin")
    knowledge(memory).facts.change((await facts(memory, OWNER))[0], "demote")
    clock.advance(days=1)
    memory.record(OWNER, "Can the boat take six people?")
    assert await run_job(memory, "synthesise") == {}


async def test_an_open_loop_that_goes_cold_is_demoted_and_can_return(memory, workspace, clock):
    for thing in ("paint the boat", "empty the locker", "service the bike"):
        memory.record(OWNER, f"Remind me to {thing}")
    memory.record(OWNER, "I love jazz")
    knowledge(memory).facts.change((await facts(memory, OWNER))[1], "pin")
    clock.advance(days=15)
    memory.record(OWNER, "Where can a bike be serviced?")
    assert await run_job(memory, "synthesise") == {"demoted": 1}
    working = (workspace / "MEMORY.md").read_text()
    assert "boat" not in working and all(word in working for word in ("jazz", "locker", "bike"))
    assert "paint the boat" in (await memory.context(OWNER, "what about the boat?")).recall

    clock.advance(days=1)
    memory.record(OWNER, "Which paint suits a boat?")
    assert await run_job(memory, "synthesise") == {"promoted": 1}
    assert "boat" in (workspace / "MEMORY.md").read_text()


async def test_twenty_of_our_lessons_stay_and_the_rest_are_archived(memory, workspace, clock):
    (workspace / "lessons.md").write_text("- A lesson of my own\n")
    lines = [NoteLine(f"Lesson {n:02}", at=clock.now + timedelta(seconds=n)) for n in range(23)]
    knowledge(memory).notes.add("agent", "lessons", lines, by="command")
    await run_job(memory, "synthesise")
    kept = (workspace / "lessons.md").read_text()
    assert kept.count("Lesson ") == 20 and "my own" in kept and "Lesson 02" not in kept
    archived = [path for path in workspace.rglob("lessons.md") if path.parent.name == "archive"]
    assert archived[0].read_text().count("Lesson ") == 3


@pytest.mark.parametrize(
    "code",
    [
        "npm run build",
        "- git push origin main",
        "- docker compose up",
        "`npm run build`",
        "    npm run build",
        "    - npm run build",
        "````\n```\nnpm run build\n```\n````",
        "- ```\n  npm run build\n  ```",
        "1. Then:\n   - So:\n     ```\n     - npm run build\n     ```",
        "> Quoted\nnpm run build",
        "<pre>\nnpm run build\n</pre>",
        "| step | command |\n|---|---|\n| build | npm run build |",
    ],
)
async def test_what_is_no_prose_is_no_decision(memory, workspace, code):
    write_note(
        workspace, "2026-03-03", f"## Decisions\n\n{code}\n\n- Backups go to the attic server"
    )
    await run_job(memory, "synthesise")
    assert await contents(memory) == ["Backups go to the attic server"]
