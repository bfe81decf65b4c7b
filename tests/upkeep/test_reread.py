"""`reread` on what the first release stored, whose patterns took false facts for true ones."""

import asyncio
import shutil
from datetime import timedelta
from itertools import product

import pytest

from openclaw_memory import Memory
from openclaw_memory.core.records.base import event_id
from openclaw_memory.core.records.chat import scope_of
from openclaw_memory.core.records.facts import Claim
from tests.cli.running import Cli
from tests.core.test_released_formats import FORMAT_1, journal_lines, opened
from tests.support import OWNER, agent_of
from tests.upkeep.models import facts, journalled, knowledge, text_of

OWNERS = ["telegram:1"]
GRAZ, FASTMAIL = "I live in Graz", "I moved to Fastmail"
IDEA, DOSE = "I like the idea of a four-day week", "on 50 mg of sertraline every day"
LIKING = {"kind": "preference", "importance": 4}
AS_RELEASED = {
    GRAZ: {"importance": 4, "slot": "home"},
    IDEA: LIKING,
    FASTMAIL: {"importance": 4, "slot": "home"},
    DOSE: None,
    "I love jazz": LIKING,
    "Remember that I like the idea of a moat": {
        "text": "I like the idea of a moat",
        "kind": "preference",
        "importance": 5,
        "confidence": 0.95,
    },
}
"""Each message, and the fields of the claim that the release made of it."""


@pytest.fixture
def cli(workspace):
    (cli := Cli(workspace)).configure('owners = ["telegram:1"]\n')
    return cli


@pytest.fixture
def released():
    return AS_RELEASED


@pytest.fixture
async def memory(open_memory, workspace, clock, released):
    memory = await open_memory(owners=OWNERS, knowledge={"extract": False})
    scope = scope_of(OWNER)
    for text, fields in released.items():
        memory.record(OWNER, text)
        await memory.flush()
        id = journalled(workspace, type="message")[-1]["id"]
        if fields:
            claim = Claim(
                id=event_id(scope, "claim", id, "", "0"),
                scope=scope,
                at=clock.now,
                session=OWNER.session_key,
                cites=(id,),
                sender="telegram:1",
                name="Olga",
                verbatim=True,
                **{"text": text} | fields,
            )
            agent_of(memory).events.commit(scope, [claim])
        clock.now += timedelta(days=1)
    await memory.flush()
    return memory


async def by_text(memory, status="active"):
    return {fact.content: fact for fact in await facts(memory, OWNER, status)}


def changes(report):
    (scope,) = report["scopes"]
    return [[fact["content"] for fact in scope[side]] for side in ("gained", "lost")]


async def test_it_mends_the_profile_and_keeps_ids(memory, open_memory, cli, workspace):
    before = await by_text(memory, None)
    assert before[GRAZ].status == "historical"
    await memory.close()
    gained, lost = changes(cli.json("reread"))
    assert sorted(gained) == [GRAZ, DOSE] and set(lost) - {FASTMAIL} == {IDEA}

    after = await by_text(await open_memory(owners=OWNERS))
    for text in (GRAZ, "I love jazz", "I like the idea of a moat"):
        assert (after[text].id, after[text].created) == (before[text].id, before[text].created)
    written = (workspace / "MEMORY.md").read_text()
    assert GRAZ in written and DOSE in written and IDEA not in written


def values_of(slot, *texts):
    return {text: {"slot": slot} for text in texts}


PORTO, LISBON = "I live in Porto", "I moved to Lisbon"
ASKED = {f"Remember that {PORTO}": {"text": PORTO, "slot": "home", "confidence": 0.95}}


@pytest.mark.parametrize(
    ("released", "current"),
    [
        (values_of("home", PORTO, LISBON), [LISBON]),
        (ASKED | values_of("home", LISBON), [LISBON]),
        (values_of("home", PORTO, "I moved to Linux", LISBON), ["I moved to Linux", LISBON]),
        (values_of("home", "vivo en Sevilla", "vivo en Madrid"), ["vivo en Madrid"]),
        (values_of("age", "I'm 34", "I turned 35"), ["I turned 35"]),
        (values_of("car=name", "My car is a Golf", "My car is a Kia"), ["My car is a Kia"]),
        (values_of("name", "My name is Ana", "Call me Nan"), ["My name is Ana", "Call me Nan"]),
    ],
)
async def test_an_earlier_value_stays_superseded(memory, open_memory, cli, current):
    await memory.close()
    cli("reread")
    assert cli.json("reread")["scopes"] == []
    assert list(await by_text(await open_memory(owners=OWNERS))) == current


async def test_a_dry_run_changes_nothing_and_says_the_same(memory, cli, workspace):
    await memory.close()
    before = journal_lines(workspace), text_of(workspace, "*.md")
    said, planned = cli("reread", "--dry-run").stdout, cli.json("reread", "--dry-run")
    assert (journal_lines(workspace), text_of(workspace, "*.md")) == before
    assert f"- {IDEA}\n" in said and f"+ {GRAZ}\n" in said and "Would add 2 facts" in said

    done = cli.json("reread")
    assert (planned["dry_run"], done["dry_run"]) == (True, False)
    assert planned["scopes"] == done["scopes"]


async def test_a_second_run_and_a_rebuild_change_nothing(memory, cli, workspace):
    await memory.close()
    cli("reread")
    once = journal_lines(workspace), text_of(workspace, "*.md")
    assert "Added 0 facts and dropped 0" in cli("reread").stdout
    cli("rebuild")
    assert (journal_lines(workspace), text_of(workspace, "*.md")) == once


@pytest.mark.parametrize("act", ["pin", "verify", "edit", "retire"])
async def test_what_a_person_did_to_a_fact_stands(memory, open_memory, cli, act):
    known, edit = await by_text(memory), knowledge(memory).facts
    for text in (IDEA, "I love jazz"):
        edit.edit(known[text], f"{text}, truly") if act == "edit" else edit.change(known[text], act)

    async def touched(memory):
        return [
            f for f in await facts(memory, OWNER) if "four-day" in f.content or "jazz" in f.content
        ]

    before = await touched(memory)
    await memory.close()
    assert DOSE in changes(cli.json("reread"))[0]
    assert await touched(await open_memory(owners=OWNERS)) == before


async def test_what_was_forgotten_does_not_return(memory, open_memory, cli):
    await memory.forget(chat=OWNER, id=(await by_text(memory))["I love jazz"].id)
    await memory.close()
    cli("reread")
    assert "I love jazz" not in await by_text(await open_memory(owners=OWNERS), None)


async def test_todays_own_reading_is_left_as_it_is(open_memory, cli, workspace, clock):
    memory = await open_memory(owners=OWNERS)
    for text in (
        *AS_RELEASED,
        "My locker is 58",
        "no, it's 59",
        "I have two cats. I have two cats.",
        "scratch that",
        "My boat is called Puffin",
        "remember that",
        "Remind me to renew my passport",
    ):
        memory.record(OWNER, text)
        clock.advance(minutes=1)
    await memory.close()
    before = journal_lines(workspace)
    assert cli.json("reread")["scopes"] == []
    assert journal_lines(workspace) == before


async def test_format_1_stays_whole(workspace):
    shutil.copytree(FORMAT_1 / "workspace", workspace, dirs_exist_ok=True)
    cli = Cli(workspace)
    planned = cli.json("reread", "--dry-run")
    assert sorted(journal_lines(workspace)) == sorted(journal_lines(FORMAT_1 / "workspace"))
    assert cli.json("reread")["scopes"] == planned["scopes"]
    assert planned["scopes"] == []
    assert set(journal_lines(FORMAT_1)) <= set(journal_lines(workspace))
    assert cli.json("reread")["scopes"] == []
    async with opened(workspace) as memory:
        boot = (await memory.context(OWNER, "hello")).boot
    assert GRAZ not in boot and "I moved to Porto" in boot and "called Rui" in boot


def test_it_refuses_when_extraction_is_off(memory, cli):
    cli.configure("[knowledge]\nextract = false\n")
    assert "knowledge.extract" in cli.error("reread")


def test_adopt_first_says_how_many_lines_would_leave_boot(cli, workspace):
    names = map("".join, product("BDFKLM", ("ako", "elu", "imo", "opa", "uzi")))
    lines = [f"- The key to shed {name} hangs by the door" for name in names]
    (workspace / "MEMORY.md").write_text("\n".join(lines) + "\n")
    cli.configure('owners = ["telegram:1"]\n[knowledge]\nstanding_budget = 5000\n')
    assert "recall" not in cli("adopt", "--dry-run").stdout

    cli.configure('owners = ["telegram:1"]\n[knowledge]\nstanding_budget = 200\n')
    said = cli("adopt", "--yes").stdout

    async def boot():
        async with Memory(workspace) as memory:
            return (await memory.context(OWNER, "hello")).boot

    kept = asyncio.run(boot()).count("The key to shed")
    assert 0 < kept < 30
    warning = f"It would hold {kept} of these 30,\nand {30 - kept} would come only through recall"
    assert said.index(warning) < said.index("Adopted.")
