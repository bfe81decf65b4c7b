"""What only resembles a forgotten text stays and is listed, and a dry run names what goes."""

import pytest

from openclaw_memory.core.records.base import short_id
from openclaw_memory.forgetting import echoes
from tests.facts.helpers import say
from tests.facts.test_forgetting import SECRET, exchange
from tests.facts.test_tracing import ANA_HERE, BEN_HERE, GATE, replies
from tests.support import ANA, files_holding, group, journalled


@pytest.mark.parametrize("chats", [(ANA, ANA), (ANA_HERE, BEN_HERE)])
@pytest.mark.parametrize(
    ("said", "question", "reply"),
    [
        ("I have a meeting on Monday", "When is rent due?", "Your rent of 950 is due on Monday."),
        ("I have a meeting on Monday", "When is the bin collected?", "Monday."),
        ("See you at 5", "how many replicas?", "We run 5 replicas, see the dashboard."),
        ("I am in London", "Where is my dentist?", "Your dentist is in London."),
        ("I am in San Francisco", "Where is the Golden Gate?", "San Francisco."),
        ("I use Docker", "how do I deploy?", "Use Docker to build the image."),
        ("I use Python", "Fix my script", "You need Python 3.11 or later."),
        ("Ich habe am Montag einen Termin", "Wann kommt der Müll?", "Am Montag."),
        ("Tengo una reunión el lunes", "¿y el alquiler?", "El alquiler vence el lunes."),
        ("我在伦敦", "英国的首都是哪里", "伦敦。"),
    ],
)
async def test_a_shared_word_erases_nothing(memory, workspace, chats, said, question, reply):
    await say(memory, chats[0], said, id="1")
    await exchange(memory, chats[1], question, reply)
    report = await memory.forget(chat=chats[0], message_id="1")
    assert replies(workspace) == [reply]
    [line] = report.remaining
    kept = journalled(workspace)[-1]
    assert short_id(kept["id"]) in line
    assert kept["scope"] in line


@pytest.mark.parametrize(
    ("said", "question", "reply"),
    [
        ("my locker is 58", "which locker is mine?", "It is 58."),
        ("my locker is 58", "hi", "As your locker is 58, take the left stairs past the showers."),
        ("I have a meeting on Monday", "when is my meeting?", "On Monday."),
        ("The door code is 4821", "I'm locked out", "Try 4821 on the keypad."),
        ("Mein Zahnarzt heißt Brückner", "Wie heißt mein Zahnarzt?", "Er heißt Brückner."),
        ("мой шкафчик 73", "какой у меня шкафчик?", "73"),
    ],
)
async def test_a_value_in_its_setting_goes_however_often(memory, workspace, said, question, reply):
    await exchange(memory, ANA, "does bus 58 run on Monday?", "No.")
    await say(memory, ANA, said, id="1")
    for _ in range(8):
        await exchange(memory, ANA, question, reply)
    await memory.forget(chat=ANA, message_id="1")
    assert replies(workspace) == ["No."]


@pytest.mark.parametrize(
    ("reply", "is_echo"), [("Ana lives in Porto.", True), ("You could try Porto.", False)]
)
async def test_in_a_room_a_lone_value_must_be_said_of_its_speaker(
    memory, workspace, reply, is_echo
):
    await say(memory, ANA_HERE, "I moved to Porto")
    await exchange(memory, BEN_HERE, "which city?", reply)
    await memory.forget(person="telegram:42")
    assert replies(workspace) == ([] if is_echo else [reply])


async def test_a_common_value_goes_as_the_answer_to_a_question_about_it(memory):
    await say(memory, ANA, *(f"lap {n} took 5 minutes" for n in range(10, 20)))
    await say(memory, ANA, "my locker at the gym is 5", id="1")
    await exchange(memory, ANA, "which locker is mine?", "It is 5.")
    assert (await memory.forget(chat=ANA, message_id="1")).erased["message"] == 2


ESSAY = " ".join(f"Step{n}x follows." for n in range(40))


async def test_long_replies_that_each_share_a_line_go_up_to_a_bound(memory, workspace):
    lines = [
        f"Use the {word} cache." for word in ["alpha", "bravo", "delta", "gamma", "kappa", "omega"]
    ]
    await say(memory, ANA, " ".join(lines) + ESSAY.replace("Step", "Part"), id="1")
    for line in lines:
        await exchange(memory, ANA, "go on", f"{line} {ESSAY}")
    report = await memory.forget(chat=ANA, message_id="1")
    assert (len(replies(workspace)), len(report.remaining)) == (2, 2)


async def test_a_brief_confidence_goes_from_any_number_of_long_replies(memory, workspace):
    await say(memory, ANA, "my locker is 58", id="1")
    for _ in range(8):
        await exchange(memory, ANA, "go on", f"{ESSAY} Your locker is 58.")
    await memory.forget(chat=ANA, message_id="1")
    assert replies(workspace) == []


@pytest.mark.parametrize("order", ["12", "21"])
async def test_a_reply_goes_with_the_last_of_its_sources(memory, workspace, order):
    for id in "12":
        await say(memory, ANA, GATE, id=id)
    await exchange(memory, ANA, "which gate?", f"It is {SECRET}")
    report = await memory.forget(chat=ANA, message_id=order[0])
    assert (len(replies(workspace)), len(report.remaining)) == (1, 2)
    await memory.forget(chat=ANA, message_id=order[1])
    assert files_holding(workspace, SECRET) == []


@pytest.mark.parametrize(("mentions", "is_echo"), [(0, True), (6, False)])
async def test_a_word_that_is_common_in_the_chat_is_no_value(memory, mentions, is_echo):
    await say(memory, ANA, *(f"{word} {n}" for n in range(mentions) for word in ("flask", "cache")))
    await say(memory, ANA, "the flask cache is slow", id="1")
    await exchange(memory, ANA, "what next?", "Try the flask cache.")
    assert (await memory.forget(chat=ANA, message_id="1")).erased["message"] == 1 + is_echo


async def test_a_dry_run_lists_what_its_caller_may_read(memory, clock):
    await exchange(memory, ANA_HERE, GATE, "Noted " + "and so on " * 50, id="1")
    await exchange(memory, ANA, "which gate?", f"In private: {SECRET}")
    plan = await memory.forget(chat=group("7", None), message_id="1", dry_run=True)
    messages = [item for item in plan.items if item.kind == "message"]
    assert (plan.erased["message"], len(messages)) == (3, 2)
    assert (messages[0].text, messages[0].place) == (GATE, "room:telegram:7")
    assert (messages[0].at, len(messages[1].text)) == (clock(), 120)

    arguments = {"id": messages[0].id, "dry_run": True}
    listed = (await memory.tools.call(ANA_HERE, "memory.forget", arguments))["items"]
    assert [item["id"] for item in listed] == [item.id for item in plan.items]
    assert "In private" in str(await memory.forget(person="telegram:42", dry_run=True))
    assert SECRET not in str(await memory.forget(chat=ANA_HERE, message_id="1"))


async def test_a_pasted_log_costs_work_in_proportion_to_its_lines(memory, monkeypatch):
    compared, match = [], echoes._match

    def counted(*arguments):
        compared[-1] += 1
        return match(*arguments)

    monkeypatch.setattr(echoes, "_match", counted)
    for lines in (100, 1000):
        log, chat = (
            "".join(f"ERROR Worker {n} failed\n" for n in range(lines)),
            group(str(lines), "42"),
        )
        await say(memory, chat, log, id="1")
        await say(memory, chat, f"Again:\n{log}")
        compared.append(0)
        await memory.forget(chat=chat, message_id="1")
    assert 0 < compared[1] < 12 * compared[0]
