"""A fault at each write, sync and rename in turn, and proof that the checks can fail."""

import logging
import os
import sys
import time
from collections import Counter
from multiprocessing import get_context

import pytest

from openclaw_memory.capture.questions import Questions
from openclaw_memory.core import disk
from openclaw_memory.facts.files.currency import BlockCurrency
from openclaw_memory.journal.files import FileJournal
from openclaw_memory.markdown.displaced import Keeper
from openclaw_memory.store import ledger, seals
from tests.faults.bot import CHATS, FORMS
from tests.faults.histories import history
from tests.faults.model import Setup
from tests.faults.sweep import CRASHES, ERRORS, FAULTS, INTRUSION, Sweep

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs /proc and /dev/shm")

AT_LEAST = int(os.environ.get("INJECTED_FAULTS", 0))
PLAIN, PREFERENCE = (("say", CHATS[0], form) for form in FORMS[:2])
FLUSH = ("flush",)


@pytest.fixture(autouse=True)
def _faults_are_not_logged(faults):
    logging.disable()
    yield
    logging.disable(logging.NOTSET)


@pytest.mark.parametrize("seed", range(3))
def test_a_sample_of_faults_breaks_no_promise(seed):
    sweep = Sweep(*history(seed, length=4))
    sweep.run(crashes=slice(seed, None, 23), reruns=slice(seed, None, 131))
    assert sweep.failures == []
    assert sweep.counts.total() > 10


def sweep_whole(seed):
    """An error needs a run of its own, so the histories that get every error are short."""
    length, kinds = (1, FAULTS) if seed % 4 == 3 else (4, (*CRASHES, INTRUSION))
    began, sweep = time.process_time(), Sweep(*history(seed, length), kinds).run()
    return seed, sweep.counts, sweep.failures, time.process_time() - began


@pytest.mark.skipif(not AT_LEAST, reason="make test-long runs it")
def test_every_fault_in_turn_breaks_no_promise():
    counts, failures, seconds = Counter(), [], 0
    with get_context("fork").Pool(2) as pool:
        for seed, injected, failed, took in pool.imap(sweep_whole, range(AT_LEAST)):
            print(f"history {seed}: {injected.total()} faults", *failed[:3], sep="\n  ", flush=True)
            counts, failures, seconds = counts + injected, failures + failed, seconds + took
            if counts.total() >= AT_LEAST:
                break
    print(f"{counts.total()} faults in {seed + 1} histories, {seconds:.0f} CPU seconds: {counts}")
    assert failures == []
    assert counts.keys() == set(FAULTS)


def note_questions_before_the_append(patch):
    link = Questions.link

    def link_and_note(self, scope, events):
        link(self, scope, events)
        self.note(scope, events)

    patch.setattr(Questions, "link", link_and_note)


def compare_only_the_cursor(patch):
    def agrees(db, journal, scope):
        return ledger.cursor(db, scope) <= journal.head(scope)

    patch.setattr(seals, "_agrees", agrees)


def rename_over_the_page(patch):
    def replace(self, path, old, new, own):
        disk.replace(path, new, durable=True)
        return disk.stamp(path)

    patch.setattr(Keeper, "replace", replace)


def trust_the_block_whoever_owns_it(patch):
    patch.setattr(BlockCurrency, "of_memory", lambda *_: True)


def never_sync_the_journal(patch):
    patch.setattr(FileJournal, "sync", lambda self, scopes=(): None)


@pytest.mark.parametrize(
    ("put_back", "steps", "kinds", "complaint"),
    [
        (
            note_questions_before_the_append,
            [PLAIN, ("write",), ("reply", 0), PLAIN, ("write",), ("delete", 0)],
            ERRORS[:1],
            "returned",
        ),
        (compare_only_the_cursor, [("replace_journal", CHATS[0], FORMS[0])], (), "found"),
        (rename_over_the_page, [PREFERENCE, FLUSH, PREFERENCE], [INTRUSION], "hand-written"),
        (
            trust_the_block_whoever_owns_it,
            [PREFERENCE, ("restart", Setup("2")), ("ask",)],
            (),
            "shown",
        ),
        (never_sync_the_journal, [PLAIN], (), "lost"),
    ],
)
def test_a_fault_that_is_put_back_is_caught(monkeypatch, put_back, steps, kinds, complaint):
    put_back(monkeypatch)
    sweep = Sweep(Setup("1"), steps, kinds).run(most_failures=1)
    assert [failure.partition(":")[0] for failure in sweep.failures] == [complaint]
    monkeypatch.undo()
    where = slice(max(sweep.counts.total() - 1, 0), sweep.counts.total())
    assert Sweep(Setup("1"), steps, kinds).run(reruns=where).failures == []
