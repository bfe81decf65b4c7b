"""Forgetting in a long history reads and redraws only what bears on the text."""

import time
from threading import Thread

from openclaw_memory.facts.fold import FactFold
from openclaw_memory.forgetting import echoes, shortlist, tracing
from openclaw_memory.journal.segments import Segments
from openclaw_memory.store import seals
from tests.facts.helpers import say
from tests.support import ANA, agent_of, files_holding


def calls_of(monkeypatch, owner, name):
    calls, method = [], getattr(owner, name)
    monkeypatch.setattr(
        owner, name, lambda self, it, *more: calls.append(it) or method(self, it, *more)
    )
    return calls


async def test_echoes_are_found_without_reading_the_rest(memory, workspace, monkeypatch):
    memory.record(ANA, "the spare bicycle is at Oksanochka's", id="1")
    for n in range(100):
        memory.record(ANA, f"how do I oil bicycle chain number {n}?")
        memory.record(ANA, f"Wipe bicycle chain {n} first, then add a drop.", role="assistant")
        if n == 50:
            memory.record(ANA, "who has my spare bicycle?")
            memory.record(ANA, "Oksanochka.", role="assistant")
    read = calls_of(monkeypatch, tracing._Repetitions, "take")
    assert (await memory.forget(chat=ANA, message_id="1")).erased["message"] == 2
    assert not files_holding(workspace, "Oksanochka")
    assert len(read) < 5


async def test_a_word_that_was_said_again_is_not_followed_further(memory, clock, monkeypatch):
    monkeypatch.setattr(shortlist, "_FIRST_READ", 2)
    memory.record(ANA, "the spare bicycle is at Oksanochka's", id="1")
    memory.record(ANA, "Oksanochka!")
    for n in range(40):
        clock.advance(minutes=1)
        memory.record(ANA, "Oksanochka.", role="assistant")
        memory.record(ANA, f"thanks {n}")
    read = calls_of(monkeypatch, echoes.Echoes, "read")
    plan = await memory.forget(chat=ANA, message_id="1", dry_run=True)
    assert (plan.erased["message"], plan.staying) == (1, [])
    assert "Oksanochka!" in read and read.count("Oksanochka.") < 3


async def test_facts_are_folded_again_only_if_one_of_them_goes(memory, workspace, monkeypatch):
    for id, text in enumerate(("I live in Zanzibar", "is it raining zeppelins?", "I love jazz")):
        await say(memory, ANA, text, id=str(id))
    await memory.flush()
    folded = calls_of(monkeypatch, FactFold, "take")
    await memory.forget(chat=ANA, message_id="1")
    assert "Zanzibar" in (await memory.context(ANA, "hello")).boot
    assert (folded, files_holding(workspace, "zeppelin")) == ([], [])
    await memory.forget(chat=ANA, message_id="0")
    assert [claim.text for claim in folded] == ["I love jazz"]
    assert not files_holding(workspace, "Zanzibar")


async def test_the_views_are_compared_with_the_journal_only_if_something_else_changed_it(
    memory, workspace, monkeypatch
):
    for id, text in enumerate(("one zeppelin", "two marmots", "three herons")):
        await say(memory, ANA, text, id=str(id))
    compared, agrees = [], seals._agrees
    monkeypatch.setattr(seals, "_agrees", lambda *it: compared.append(it) or agrees(*it))
    purge, follower = Segments.purge, Thread(target=agent_of(memory).events.sync)

    def purge_and_be_overtaken(*it):
        purge(*it)
        follower.start()
        time.sleep(0.1)

    with monkeypatch.context() as patch:
        patch.setattr(Segments, "purge", purge_and_be_overtaken)
        await memory.forget(chat=ANA, message_id="0")
    follower.join()
    assert not compared
    (path,) = workspace.glob(".openclaw/memory/events/person*/*.jsonl")
    path.write_text(path.read_text().replace("herons", "egrets"))
    await memory.forget(chat=ANA, message_id="1")
    assert [hit.text for hit in (await memory.history(ANA))["messages"]] == ["three egrets"]
