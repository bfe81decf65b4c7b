"""Forgetting. `files_holding` reads every byte of the workspace."""

import pytest

from openclaw_memory import Chat, InvalidInput, NotAllowed, NotFound, Unavailable
from openclaw_memory.facts.notes import NoteLine
from openclaw_memory.operator import Operator
from tests.facts.helpers import boot, contents, facts, knowledge, say
from tests.support import ANA, BEN, OWNER, agent_of, direct, files_holding, group, rebuild

SECRET = "zq7xk9"


async def exchange(memory, chat, said, answered, **keywords):
    memory.record(chat, said, **keywords)
    await say(memory, chat, answered, role="assistant")


@pytest.mark.parametrize("how", ["id", "message_id", "session", "person"])
async def test_no_byte_remains_and_nothing_brings_it_back(memory, workspace, clock, how):
    await exchange(memory, OWNER, f"My locker code is {SECRET}", f"Noted, {SECRET}", id="1")
    await say(memory, BEN, "I love jazz")
    [fact], notes = facts(memory, OWNER), knowledge(memory).notes
    for page in ("history", "daily", "reports/weekly", "checkpoints/one", "archive/2026-Q1"):
        notes.add(fact.scope, page, [NoteLine(fact.content, fact.claims)], by="rules")
    clock.advance(days=40)
    await memory.heartbeat(force=True)
    await memory.flush()
    assert len(files_holding(workspace, SECRET)) > 8
    target = {"id": fact.id[:8], "message_id": "1", "session": True, "person": "telegram:1"}[how]

    planned = await memory.forget(chat=OWNER, **{how: target}, dry_run=True)
    assert SECRET in await boot(memory, OWNER)
    done = await memory.forget(chat=OWNER, **{how: target})
    assert (done, done.erased["message"], done.erased["fact"]) == (planned, 2, 1)
    assert (files_holding(workspace, SECRET), done.remaining) == ([], [])

    await say(memory, OWNER, f"My locker code is {SECRET}", id="1")
    await rebuild(memory)
    assert files_holding(workspace, SECRET) == []
    assert contents(memory, BEN) == ["I love jazz"]


async def test_the_bots_echoes_go_and_its_other_replies_stay(memory, workspace, clock):
    await exchange(memory, ANA, "My locker is 58", "Noted, 58")
    clock.advance(days=7)
    await exchange(
        memory, direct("42", session="later"), "which locker is mine?", "It is 58. echo1"
    )
    await exchange(memory, group("7", "42"), "hello", "Hello! Your locker is 58. echo2")
    await exchange(memory, ANA, "which bus goes north?", "Take bus 58. kept1")
    await exchange(memory, ANA, "where are the lockers?", "The lockers are upstairs. kept2")
    await exchange(memory, BEN, "and mine?", "Your locker is 58. kept3")
    await memory.forget(chat=ANA, id=facts(memory, ANA)[0].id)
    left = [
        word
        for word in ("Noted", "echo1", "echo2", "kept1", "kept2", "kept3")
        if files_holding(workspace, word)
    ]
    assert left == ["kept1", "kept2", "kept3"]


@pytest.mark.parametrize(
    ("said", "question", "reply", "is_echo"),
    [
        ("I moved to Porto", "where do I live?", "You live in Porto.", True),
        (
            "I moved to Porto",
            "where is port wine from?",
            "Port wine comes from Porto in Portugal.",
            False,
        ),
        ("I'm allergic to peanuts", "dinner?", "Given your peanut allergy, try pasta.", True),
        ("I'm allergic to peanuts", "what is satay?", "A skewer with peanut sauce.", False),
        ("I'm vegan", "dinner?", "As you're vegan, try dal.", True),
        ("My locker is 58", "what is 29 times 2?", "58", False),
        ("周五要带猫去看兽医", "我周五做什么", "你周五要带猫去看兽医。", True),
        ("我去公园散步了。我的医生叫王建国。晚上做红烧肉。", "你好", "你的医生叫王建国。", True),
        ("Моего врача зовут Зигмунд, он очень хороший кардиолог", "кто он?", "Зигмунд.", True),
        ("my therapist is zorb and i go every week", "who is my therapist?", "That's Zorb.", True),
        ("I will call the dentist tomorrow at last", "when do I call mum?", "Tomorrow.", False),
        ("I walked 10000 steps", "how tall is Everest?", "Under 10000 metres.", False),
        ("I use python3 daily", "how do I run it?", "Type python3 app.py", False),
    ],
)
async def test_what_counts_as_an_echo(memory, said, question, reply, is_echo):
    await say(memory, ANA, said, id="1")
    await exchange(memory, ANA, question, reply)
    assert (await memory.forget(chat=ANA, message_id="1")).erased["message"] == 1 + is_echo


async def test_forgetting_a_fact_takes_every_source_and_revision(memory, workspace):
    await say(memory, OWNER, f"My locker is {SECRET}", f"my locker is {SECRET}!")
    edited = knowledge(memory).facts.edit(facts(memory, OWNER)[0], "My locker is vv81w")
    assert (await memory.forget(chat=OWNER, id=edited.id)).erased == {"message": 2, "fact": 2}
    assert files_holding(workspace, SECRET) + files_holding(workspace, "vv81w") == []


async def test_the_id_that_recall_showed_works_and_an_unknown_one_is_an_error(memory, workspace):
    await say(memory, ANA, f"The hotel was called {SECRET}")
    [hit] = (await memory.context(direct("42", session="b"), "what was the hotel called?")).hits
    for stranger in (BEN, group("7", "42"), OWNER):
        with pytest.raises(NotFound):
            await memory.forget(chat=stranger, id=hit.id)
    await memory.forget(chat=ANA, id=hit.id)
    assert files_holding(workspace, SECRET) == []
    for unknown in (hit.id, "a", "%"):
        with pytest.raises(NotFound, match="nothing stored"):
            await memory.forget(chat=ANA, id=unknown)


@pytest.mark.parametrize(
    "keywords",
    [
        {},
        {"chat": ANA},
        {"id": "00000000"},
        {"person": "42"},
        {"chat": ANA, "id": "a", "session": True},
    ],
)
async def test_an_unclear_request_erases_nothing(memory, keywords):
    with pytest.raises(InvalidInput):
        await memory.forget(**keywords)


async def test_a_deletion_that_overtakes_its_message_still_holds(memory, workspace):
    assert (await memory.forget(chat=ANA, message_id="9")).erased == {}
    await say(memory, ANA, f"I love {SECRET}", id="9")
    assert files_holding(workspace, SECRET) == []


async def test_in_a_room_only_a_moderator_erases_anothers_words(open_memory, workspace):
    memory, ana, ben = (
        await open_memory(moderators=["telegram:9"]),
        group("7", "42"),
        group("7", "43"),
    )
    await say(memory, ana, f"I love {SECRET}", id="1")
    await say(memory, ben, "I love polka")
    id = facts(memory, ana)[0].id
    for keywords in ({"id": id}, {"message_id": "1"}):
        with pytest.raises(NotAllowed):
            await memory.forget(chat=ben, **keywords)
    with pytest.raises(NotAllowed):
        await memory.tools.call(group("7", None), "memory.forget", {"id": id})
    assert "moderator" in (await memory.forget(chat=ben, session=True)).remaining[0]
    assert contents(memory, ana) == [f"I love {SECRET}"]
    await memory.forget(chat=group("7", "9"), id=id)
    assert files_holding(workspace, SECRET) == []


async def test_a_person_is_forgotten_in_every_room_agent_and_identity(open_memory, workspace):
    memory = await open_memory(identities={"ana": ["telegram:42", "slack:T1:U8"]})
    chats = [
        ANA,
        group("7", "42", "Ana"),
        direct("42", agent="scout"),
        direct("T1:U8", platform="slack"),
    ]
    for chat in chats:
        await exchange(memory, chat, f"I love {SECRET}", "Good to know")
    await exchange(memory, group("7", "43", "Ben"), "what does she like?", f"She likes {SECRET}")
    assert (await memory.forget(person="telegram:42")).erased == {"message": 9, "fact": 3}
    assert files_holding(workspace, SECRET) + files_holding(workspace, '"Ana"') == []
    assert files_holding(workspace, "what does she like")


async def test_what_cannot_be_erased_is_reported(memory, workspace):
    (workspace / "USER.md").write_text(f"Her locker is {SECRET}\n")
    await say(memory, group("7", "1", "Olga"), f"My locker is {SECRET}", id="1")
    await say(memory, group("7", "43", "Ben"), f"So the locker is {SECRET}, right?")
    id = facts(memory, group("7", "1"))[0].id
    in_the_room = await memory.forget(chat=group("7", "1"), id=id, dry_run=True)
    assert "USER.md" not in str(in_the_room.remaining)
    quote, by_hand = (await Operator(memory).forget("main", id, dry_run=False)).remaining
    assert "Ben" in quote
    assert by_hand.startswith("USER.md")
    assert SECRET in (workspace / "USER.md").read_text()


async def test_an_heirs_echo_of_an_inherited_fact_goes_too(open_memory, workspace):
    memory = await open_memory(owners=["telegram:1"], agents={"scout": {"inherit_from": "main"}})
    await say(memory, OWNER, f"My locker is {SECRET}", id="1")
    await exchange(memory, direct("1", agent="scout"), "my locker?", f"It is {SECRET}")
    await memory.forget(chat=OWNER, message_id="1")
    assert files_holding(workspace, SECRET) == []


async def test_a_crash_after_the_journal_is_finished_by_the_next_start(
    memory, open_memory, workspace, monkeypatch, faults
):
    await say(memory, OWNER, f"My locker is {SECRET}", id="1")

    def fail(*_, **__):
        raise OSError("the process dies here")

    monkeypatch.setattr(agent_of(memory).events, "save", fail)
    with pytest.raises(Unavailable):
        await memory.forget(chat=OWNER, message_id="1")
    await memory.close()
    assert workspace / "MEMORY.md" in files_holding(workspace, SECRET)
    for path in workspace.glob(".openclaw/memory/memory.db*"):
        path.unlink()
    memory = await open_memory(owners=["telegram:1"])
    assert SECRET not in await boot(memory, OWNER)
    await memory.flush()
    assert files_holding(workspace, SECRET) == []


async def test_work_in_flight_cannot_write_it_back(memory, workspace):
    await say(memory, ANA, f"My locker is {SECRET}", id="1")
    [fact] = facts(memory, ANA)
    await memory.forget(chat=ANA, message_id="1")
    line = NoteLine(fact.content, fact.claims)
    assert knowledge(memory).notes.add(fact.scope, "history", [line], by="rules") == []
    with pytest.raises(NotFound):
        knowledge(memory).facts.edit(fact, f"{fact.content} still")
    await memory.flush()
    assert files_holding(workspace, SECRET) == []


async def test_what_a_sub_agent_copied_into_shared_goes_too(memory, workspace):
    await say(memory, OWNER, f"My locker is {SECRET}", id="1")
    for target in ("shared", "note", "fact"):
        arguments = {"text": f"The locker is {SECRET}", "target": target}
        await memory.tools.call(Chat("job", "cron"), "memory.write", arguments)
    await memory.forget(chat=OWNER, message_id="1")
    assert files_holding(workspace, SECRET) == []


async def test_a_hand_written_note_that_recall_showed_is_reported_and_left(memory, workspace):
    (workspace / "trips.md").write_text(f"The hotel was called {SECRET}\n")
    [hit] = await memory.search(OWNER, "hotel")
    report = await memory.forget(chat=OWNER, id=hit.id)
    assert (report.erased, report.remaining[0].split(":")[0]) == ({}, "trips.md")
    with pytest.raises(NotFound):
        await memory.forget(chat=ANA, id=hit.id)
