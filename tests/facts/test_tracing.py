"""How far a forget reaches: to all that was taken from the text, and to nothing else."""

from datetime import timedelta

import pytest

from openclaw_memory import Chat, InvalidInput, NotAllowed, NotFound, Unavailable
from tests.facts.helpers import boot, contents, facts, knowledge, say
from tests.facts.test_forgetting import SECRET, exchange
from tests.support import ANA, BEN, OWNER, direct, files_holding, group, journalled

GATE = f"The gate number is {SECRET}"
ANA_HERE, BEN_HERE = group("7", "42", "Ana"), group("7", "43", "Ben")


async def write(memory, chat, text, **arguments):
    return await memory.tools.call(chat, "memory.write", {"text": text, **arguments})


def replies(workspace):
    return [event["text"] for event in journalled(workspace) if event["role"] == "assistant"]


@pytest.mark.parametrize("how", [{"message_id": "1"}, {"session": True}, {"person": "telegram:42"}])
async def test_echoes_of_every_version_of_an_edited_message_go(memory, workspace, clock, how):
    await say(memory, ANA_HERE, "hello", id="1")
    for version in (GATE, "never mind"):
        clock.advance(hours=1)
        await say(memory, ANA_HERE, version, id="1", edited_at=clock())
    await exchange(memory, BEN_HERE, "which gate?", f"It is {SECRET}")
    await memory.forget(chat=ANA_HERE, **how)
    assert files_holding(workspace, SECRET) == []


async def test_a_stranger_cannot_erase_the_owners_lessons_or_shared_notes(memory, workspace):
    lines = {"lesson": "Refunds over 200 euros need approval", "shared": GATE}
    await say(memory, ANA, *lines.values())
    for target, text in lines.items():
        await write(memory, OWNER, text, target=target)
    assert "note" not in (await memory.forget(person="telegram:42")).erased
    assert lines["lesson"] in await boot(memory, BEN)
    assert GATE in (workspace / "shared/notes.md").read_text()


async def test_what_someone_else_said_first_stays_theirs(memory, workspace, clock):
    await say(memory, ANA_HERE, "hello")
    clock.advance(hours=1)
    await exchange(memory, BEN_HERE, GATE, f"Noted: {GATE}")
    await write(memory, BEN_HERE, GATE)
    await exchange(memory, ANA_HERE, f"So {GATE}", "Yes")
    await exchange(memory, group("7", "44"), "which gate?", GATE)
    clock.advance(days=9)
    await memory.heartbeat(force=True)
    await memory.forget(person="telegram:42")
    assert replies(workspace) == [f"Noted: {GATE}", GATE]
    assert contents(memory, BEN_HERE) == [GATE]
    assert GATE in [summary["text"] for summary in journalled(workspace, "summary")]


async def test_what_came_of_anothers_repeat_stays_with_it(memory, workspace):
    await say(memory, ANA_HERE, GATE, id="1")
    await exchange(memory, BEN_HERE, f"So {GATE}?", f"Yes, {SECRET}")
    await exchange(memory, group("7", "44"), "which gate?", GATE)
    report = await memory.forget(chat=ANA_HERE, message_id="1")
    assert (replies(workspace), len(report.remaining)) == ([f"Yes, {SECRET}"], 2)


async def test_a_name_in_advice_to_someone_else_is_no_echo(memory, workspace):
    advice = "You could fly to Porto and take the slow train up the river valley."
    await say(memory, ANA_HERE, "I moved to Porto")
    await exchange(memory, BEN_HERE, "any holiday ideas?", advice)
    await memory.forget(person="telegram:42")
    assert replies(workspace) == [advice]


@pytest.mark.parametrize(
    ("said", "reply", "is_echo"),
    [
        ("I tested positive for chlamydia last week", "You tested positive for chlamydia.", True),
        ("my brother is in a nasty divorce", "Given your brother's divorce, go easy.", True),
        ("I got fired from Initech on Monday", "Leave out why you left Initech.", True),
        ("I take sertraline every morning", "Be careful, as you take sertraline.", True),
        ("Tengo diabetes tipo dos", "Como tienes diabetes tipo dos, evita el azúcar.", True),
        ("hunter2", "Try logging in with hunter2 again.", True),
        ("Wow, that looks great!", "Wow, your plan looks great!", False),
        ("It is important to take your time", "It is important to get there on time.", False),
        ("What is new in Python?", "You could script that in Python.", False),
    ],
)
async def test_confidences_are_traced_and_small_talk_is_not(
    memory, workspace, said, reply, is_echo
):
    await say(memory, ANA, said)
    await exchange(memory, direct("42", session="later"), "any advice?", reply)
    await memory.forget(chat=ANA, session=True)
    assert replies(workspace) == ([] if is_echo else [reply])


async def test_two_words_about_oneself_are_traced(memory, workspace):
    await say(memory, ANA, "Quimbly is my dentist", id="1")
    await exchange(memory, ANA, "who is my dentist?", "That would be Quimbly.")
    await memory.forget(chat=ANA, message_id="1")
    assert files_holding(workspace, "quimb") == []


async def test_a_platforms_clock_may_be_ahead_of_ours(memory, workspace, clock):
    await say(memory, OWNER, GATE, id="1", at=clock() + timedelta(seconds=5))
    await write(memory, OWNER, GATE, target="shared")
    await memory.forget(chat=OWNER, message_id="1")
    assert files_holding(workspace, SECRET) == []


@pytest.mark.parametrize("named", ["message", "note"])
async def test_it_is_followed_through_shared_to_every_chat_and_agent(memory, workspace, named):
    await say(memory, OWNER, GATE if named == "message" else "hello", id="1")
    note = await write(memory, OWNER, GATE, target="shared")
    for chat in (BEN, direct("43", agent="scout")):
        await exchange(memory, chat, "which gate?", GATE)
    which = {"message_id": "1"} if named == "message" else {"id": note["id"]}
    await memory.forget(chat=OWNER, **which)
    assert files_holding(workspace, SECRET) == []


async def test_it_is_followed_through_another_agents_inbox(open_memory, workspace):
    agents = {"scout": {"signals": {"message_agents": ["main"]}}}
    memory, scout = (
        await open_memory(owners=["telegram:1"], agents=agents),
        direct("1", agent="scout"),
    )
    await say(memory, scout, GATE, id="1")
    await exchange(memory, OWNER, "which gate?", GATE)
    assert (await memory.forget(chat=scout, message_id="1", dry_run=True)).erased == {"message": 1}
    await memory.tools.call(scout, "agent.message.send", {"to": "main", "text": GATE})
    await memory.forget(chat=scout, message_id="1")
    assert files_holding(workspace, SECRET) == []


async def test_it_is_followed_into_the_room_that_its_room_became(memory, workspace):
    await say(memory, ANA_HERE, GATE)
    memory.move_room(ANA_HERE, group("8", "42"))
    await exchange(memory, group("8", "43"), "which gate?", GATE)
    await memory.forget(person="telegram:42")
    assert files_holding(workspace, SECRET) == []


async def test_it_is_followed_to_a_joined_id_of_someone_it_is_shared_with(open_memory, workspace):
    memory = await open_memory(
        identities={"ben": ["telegram:43", "slack:T1:U8"]},
        share=[{"rooms": ["slack:T1:C1"], "with": ["slack:T1:*"]}],
    )
    room = group("T1:C1", "T1:U2", platform="slack")
    await say(memory, room, GATE, id="1")
    await exchange(memory, BEN, "which gate?", GATE)
    await memory.forget(chat=room, message_id="1")
    assert files_holding(workspace, SECRET) == []


async def test_forgetting_a_summary_takes_its_message(memory, workspace, clock):
    await say(memory, ANA, f"The hotel by the river was called {SECRET}")
    clock.advance(days=9)
    await memory.heartbeat(force=True)
    [summary] = await memory.search(ANA, "hotel", kinds=["summary"])
    await memory.forget(chat=ANA, id=summary.id)
    assert files_holding(workspace, SECRET) == []


async def test_forgetting_a_rewritten_note_brings_no_earlier_wording_back(memory, workspace):
    await write(memory, OWNER, GATE, target="note")
    await memory.flush()
    daily = workspace / "memory/2026-03-04.md"
    for old, new in ((GATE, "Ask the porter"), ("Ask the porter", "Ring the bell")):
        daily.write_text(daily.read_text().replace(old, new))
        await memory.flush()
    [hit] = await memory.search(OWNER, "bell")
    await memory.forget(chat=OWNER, id=hit.id)
    assert files_holding(workspace, SECRET) + files_holding(workspace, "porter") == []


async def test_all_that_still_has_the_text_is_reported(open_memory, workspace, clock):
    memory = await open_memory(owners=["telegram:1"], commands={"enabled": True})
    (workspace / "projects").mkdir()
    (workspace / "projects/house.md").write_text(GATE)
    await exchange(memory, OWNER, "look it up", GATE)
    clock.advance(hours=1)
    await say(memory, OWNER, GATE, id="1")
    await memory.command(OWNER, f"/remember {GATE}")
    report = await memory.forget(chat=OWNER, message_id="1")
    places = sorted(line.split()[0] for line in report.remaining)
    assert places == ["fact", "message", "projects/house.md:"]


async def test_repeats_of_a_forgotten_reply_are_reported(memory, workspace):
    for id in "12":
        await say(memory, ANA, GATE, role="assistant", id=id)
    first = journalled(workspace)[0]["id"]
    report = await memory.forget(chat=ANA, id=first)
    assert (report.erased, len(report.remaining)) == ({"message": 1}, 1)


async def test_hand_written_notes_about_a_forgotten_person_are_reported(memory, workspace):
    await say(memory, ANA, "I love jazz")
    [page] = workspace.glob(".openclaw/memory/scopes/*/MEMORY.md")
    page.write_text("She owes us money\n" + page.read_text())
    [line] = (await memory.forget(person="telegram:42")).remaining
    assert line.startswith(str(page.relative_to(workspace)))
    assert page.read_text().strip() == "She owes us money"


async def test_isolation_holds_for_ids_from_another_session(open_memory):
    memory = await open_memory(isolation="session", commands={"enabled": True})
    later = direct("42", "Ana", "later")
    await say(memory, ANA, "I love jazz", f"My locker is {SECRET}")
    await write(memory, ANA, f"Her bike lock is {SECRET}", inferred=True)
    await say(memory, later, "I love jazz")
    jazz, locker = facts(memory, ANA)
    with pytest.raises(NotFound):
        await memory.tools.call(later, "memory.update", {"id": locker.id, "action": "verify"})
    for command in ("/memory", f"/memory pin {locker.id}", f"/memory pin {locker.evidence[0]}"):
        assert SECRET not in await memory.command(later, command)
    assert (await memory.forget(chat=later, id=jazz.id)).erased == {"message": 2, "fact": 1}


async def test_a_pinned_reply_does_not_leave_its_room(open_memory, workspace):
    memory = await open_memory(moderators=["telegram:9"], commands={"enabled": True})
    await exchange(memory, ANA_HERE, "hello", GATE)
    await memory.command(group("7", "9"), f"/memory pin {journalled(workspace)[1]['id']}")
    assert GATE in await boot(memory, BEN_HERE)
    assert await memory.search(ANA, "gate number") == []


async def test_an_opt_out_holds_for_a_run_with_no_sender(open_memory):
    memory = await open_memory(owners=["telegram:1"], commands={"enabled": True})
    await memory.command(OWNER, "/memory off")
    with pytest.raises(NotAllowed):
        await write(memory, Chat("job", "cron"), GATE, target="note")


async def test_a_tool_names_a_failing_file_only_to_the_owner(memory, monkeypatch):
    def fail(*_):
        raise PermissionError(13, "Permission denied", "scopes/person-telegram-43/MEMORY.md")

    monkeypatch.setattr(knowledge(memory), "notice_edits", fail)
    for chat, is_named in ((OWNER, True), (ANA, False), (group("7", "1"), False)):
        with pytest.raises(Unavailable) as caught:
            await write(memory, chat, GATE)
        assert ("telegram-43" in str(caught.value)) is is_named


@pytest.mark.parametrize("target", ["fact", "shared"])
async def test_a_secret_does_not_become_a_files_name(memory, target):
    with pytest.raises(InvalidInput):
        await write(memory, OWNER, "The key", target=target, topic="sk-ant-api03-" + "Ab1" * 8)
