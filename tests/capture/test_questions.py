"""Which message a reply is tied to when the bot does not say, and what forgetting does with it."""

from datetime import UTC, datetime, timedelta

import pytest

from openclaw_memory import ChatMessage, Unavailable
from openclaw_memory.journal.files import FileJournal
from openclaw_memory.operator import Operator
from openclaw_memory.transfer.importing import import_entries
from tests.support import ANA, OWNER, files_holding, journalled

REPORT = "Your nightly report: 14 orders shipped"
FORGETS = [
    {"chat": ANA, "message_id": "q"},
    {"chat": ANA, "session": True},
    {"person": "telegram:42"},
]
FUTURE = datetime(2099, 1, 1, tzinfo=UTC)


def stored(workspace):
    return [message["text"] for message in journalled(workspace)]


async def say(memory, text, **fields):
    memory.record(ANA, text, **fields)
    await memory.flush()


@pytest.mark.parametrize("written", [0, 1, 2])
async def test_a_retried_reply_keeps_its_question(memory, workspace, monkeypatch, faults, written):
    await say(memory, "what is the capital of Peru?", id="q")
    append, failures = FileJournal.append, [OSError("disk")]

    def failing(journal, scope, events):
        if len(events) < 2:
            raise OSError("wait for both")
        if failures:
            append(journal, scope, events[:written])
            raise failures.pop()
        return append(journal, scope, events)

    with monkeypatch.context() as patch:
        patch.setattr(FileJournal, "append", failing)
        memory.record(ANA, "Lima.", role="assistant")
        memory.record(ANA, "and the weather?")
        while failures:
            try:
                await memory.flush()
            except Unavailable:
                continue
    await memory.forget(chat=ANA, message_id="q")
    assert stored(workspace) == ["and the weather?"]


@pytest.mark.parametrize("what", FORGETS)
@pytest.mark.parametrize("how", ["alone", "after a restart", "by another process"])
async def test_a_late_reply_is_refused_and_a_report_is_not(open_memory, workspace, what, how):
    memory = await open_memory()
    await say(memory, "I was diagnosed with epilepsy", id="q")
    if how == "after a restart":
        await memory.close()
        memory = await open_memory()
    await (await open_memory() if how == "by another process" else memory).forget(**what)

    await say(memory, REPORT, role="assistant")
    await say(memory, "Sorry to hear about the epilepsy.", role="assistant")
    await say(memory, "Backups are done.", role="assistant")
    assert stored(workspace) == [REPORT, "Backups are done."]
    assert not files_holding(workspace, "epilepsy")


async def test_a_late_reply_is_refused_after_the_next_question_too(memory, workspace):
    await say(memory, "my locker is 58", id="q")
    await memory.forget(chat=ANA, message_id="q")
    await say(memory, "hello?")
    await say(memory, "Noted: 58.", role="assistant")
    assert stored(workspace) == ["hello?"]


async def test_the_answer_to_a_corrected_question_is_stored(memory, workspace):
    await say(memory, "my locker is 58", id="q")
    await memory.forget(chat=ANA, message_id="q")
    await say(memory, "my locker is 59")
    await say(memory, "Your locker is 59.", role="assistant")
    assert stored(workspace) == ["my locker is 59", "Your locker is 59."]


@pytest.mark.parametrize("restart", [False, True])
async def test_only_the_answer_goes_with_its_question(open_memory, workspace, clock, restart):
    memory = await open_memory()
    for text, fields in (
        ("what is the capital of Peru?", {"id": "q"}),
        ("Let me see.", {"role": "assistant", "kind": "block"}),
        ("Lima.", {"role": "assistant"}),
        (REPORT, {"role": "assistant"}),
    ):
        await say(memory, text, **fields)
        clock.advance(minutes=1)
        if restart:
            await memory.close()
            memory = await open_memory()
    await memory.forget(chat=ANA, message_id="q")
    assert stored(workspace) == [REPORT]


async def test_a_reply_finds_a_question_that_another_process_stored(open_memory, workspace):
    one, other = await open_memory(), await open_memory()
    await say(one, "hello")
    await say(other, "what is the capital of Peru?", id="q")
    await say(one, "Lima.", role="assistant")
    await one.forget(chat=ANA, message_id="q")
    assert stored(workspace) == ["hello"]


async def test_an_imported_report_outlives_an_answered_question(memory, workspace, clock):
    said = [
        ChatMessage(ANA, "what is the capital of Peru?", id="q", edited_at=clock()),
        ChatMessage(ANA, "Lima.", "assistant", "a"),
        ChatMessage(ANA, REPORT, "assistant", "r"),
    ]
    await import_entries(Operator(memory), [(message, None) for message in said])
    await memory.forget(chat=ANA, message_id="q")
    assert stored(workspace) == [REPORT]


@pytest.mark.parametrize("is_imported", [False, True])
async def test_a_future_time_pins_nothing(memory, clock, is_imported):
    if is_imported:
        message = ChatMessage(OWNER, "My locker is 58", id="1", at=FUTURE)
        await import_entries(Operator(memory), [(message, None)])
    else:
        memory.record(OWNER, "My locker is 58", at=FUTURE)
    clock.advance(seconds=1)
    memory.record(OWNER, "No, my locker is 59")
    await memory.flush()
    context = await memory.context(OWNER, "which locker is mine?")
    assert "locker is 59" in context.boot
    assert "locker is 58" not in context.boot
    assert context.recent[-1].text == "No, my locker is 59"


async def test_an_edit_from_the_future_can_be_edited_again(memory, clock):
    await say(memory, "first", id="1", edited_at=FUTURE)
    clock.advance(seconds=1)
    await say(memory, "second", id="1", edited_at=clock())
    assert [turn.text for turn in (await memory.context(ANA, "")).recent] == ["second"]


async def test_a_clock_that_is_a_little_ahead_is_believed(memory, workspace, clock):
    clock.now = FUTURE
    await say(memory, "hello", at=(at := clock() + timedelta(minutes=2)))
    assert datetime.fromisoformat(journalled(workspace)[0]["at"]) == at
