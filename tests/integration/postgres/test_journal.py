"""What a database adds to the contract: late commits, outages, secrets and its own format."""

import logging
import socket
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import pytest

from openclaw_memory import ConfigError, Memory, Unavailable
from openclaw_memory.journal import postgres_server
from openclaw_memory.journal.postgres import PostgresJournal
from openclaw_memory.journal.postgres_server import Session
from openclaw_memory.journal.protocol import Replaced
from tests.integration.postgres.server import PASSWORD
from tests.journal.contract import ANA, AT, ROOM, eventually, id_of, said, summary, texts
from tests.support import agent_of, direct

# Holds up the commit of whoever writes "slow", for as long as advisory lock 1 is taken.
SLOW_COMMITS = """
CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0 AS
    'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
CREATE CONSTRAINT TRIGGER hold AFTER INSERT ON openclaw_events INITIALLY DEFERRED
    FOR EACH ROW WHEN (strpos(NEW.body, 'slow') > 0) EXECUTE FUNCTION hold();
SELECT pg_advisory_lock(1);
"""
WAITING = "SELECT count(*) FROM pg_locks WHERE NOT granted"


def answers(journal):
    with suppress(Unavailable):
        journal.head(ANA)
        return True
    return False


def test_a_late_commit_is_not_skipped_and_holds_up_no_other_scope(journal_at, postgres, url):
    journal = journal_at(url)
    _, point = journal.changes(None)
    with ThreadPoolExecutor() as pool, psycopg.connect(url, autocommit=True) as holder:
        holder.execute(SLOW_COMMITS)
        late = pool.submit(journal.append, ANA, [said("slow")])
        eventually(lambda: postgres.sql(url, WAITING) == [(1,)])
        for name in "abc":
            journal.append(ROOM, [said(name, ROOM)])
            scopes, point = journal.changes(point)
            assert scopes == {ROOM}
        assert journal.read(ANA) == []
    assert texts(late.result()) == ["slow"]
    scopes, point = journal.changes(point)
    assert scopes == {ANA}
    assert journal.changes(point)[0] == set()


def test_a_later_number_cannot_commit_before_an_earlier_one(journal_at, postgres, url):
    journal = journal_at(url)
    journal.check_format()
    with psycopg.connect(url, autocommit=True) as holder, ThreadPoolExecutor() as pool:
        holder.execute(SLOW_COMMITS)
        pool.submit(journal.append, ANA, [said("slow")])
        eventually(lambda: postgres.sql(url, WAITING) == [(1,)])
        try:
            with pytest.raises(Unavailable, match="lock timeout"):
                journal.append(ANA, [said("quick")])
            assert journal.read(ANA) == []
        finally:
            holder.close()
    journal.append(ANA, [said("quick")])
    assert [(e.seq, e.text) for e in journal.read(ANA)] == [(1, "slow"), (2, "quick")]


def test_a_point_survives_a_crash_that_takes_back_transaction_numbers(journal_at, postgres, url):
    journal = journal_at(url)
    journal.append(ROOM, [said("a", ROOM)])
    with psycopg.connect(url) as other:
        for _ in range(50):
            other.execute("SELECT pg_current_xact_id()")
            other.rollback()
    _, point = journal.changes(None)
    postgres.stop("immediate")
    postgres.start()
    journal.append(ANA, [said("a")])
    assert journal.changes(point)[0] == {ANA}


def test_a_point_from_another_journal_is_refused(journal_at, postgres, url):
    _, elsewhere = journal_at(postgres.new_database()).changes(None)
    for point in (elsewhere, "none", "3132:17"):
        with pytest.raises(Replaced):
            journal_at(url).changes(point)


async def test_a_commit_whose_answer_was_lost_is_stored_once(
    replica, journal_at, url, monkeypatch, faults
):
    memory, run, lost = await replica("a"), Session.run, []

    def lose_the_first_answer(session, query, *args, **kwargs):
        rows = run(session, query, *args, **kwargs)
        if query == "COMMIT" and not lost:
            lost.append(query)
            session.cut()
            run(session, "SELECT")
        return rows

    monkeypatch.setattr(Session, "run", lose_the_first_answer)
    memory.record(direct("42"), "a message with no id")
    eventually(lambda: not agent_of(memory).queued)
    assert lost and faults
    assert texts(journal_at(url).read(ANA)) == ["a message with no id"]


def test_erasing_leaves_no_row_with_the_text_or_the_sender(journal_at, postgres, url):
    journal = journal_at(url)
    journal.append(ANA, [said("a", text="zanzibar"), summary("about zanzibar", "a")])
    journal.erase(ANA, [id_of("a")], AT)
    [(body, sender)] = postgres.sql(url, "SELECT body, sender FROM openclaw_events")
    assert '"type":"erased"' in body
    assert "zanzibar" not in body
    assert sender is None
    assert postgres.sql(url, "SELECT * FROM openclaw_senders") == []


def test_once_a_hang_is_seen_no_caller_waits_for_the_server(journal_at, postgres, url, monkeypatch):
    journal = journal_at(url)
    journal.append(ANA, [said("a")])
    with postgres.frozen():
        with pytest.raises(Unavailable, match="does not answer"):
            journal.head(ANA)
        with monkeypatch.context() as patch:
            patch.setattr(postgres_server.Server, "_take", None)  # A call that got so far fails.
            for call in (journal.head, journal.read, journal.erased_at, journal.scopes_of):
                with pytest.raises(Unavailable, match="cannot be reached"):
                    call(ANA)
            journal.check_format()
            assert "cannot be reached" in journal.problems()[0]
    eventually(lambda: answers(journal))
    assert texts(journal.read(ANA)) == ["a"]


def test_a_restart_between_calls_goes_unnoticed(journal_at, postgres, url):
    journal = journal_at(url)
    with journal.lease("job") as held:
        assert held
        journal.append(ANA, [said("a")])
        postgres.stop()
        postgres.start()
    assert texts(journal.append(ANA, [said("b")])) == ["b"]
    with journal.lease("job") as held:
        assert held


def test_replicas_that_start_together_make_the_tables_once(journal_at, url):
    journals = [journal_at(f"{url}?application_name=r{n}") for n in range(6)]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda journal: journal.head(ANA), journals)) == [0] * 6


def test_each_schema_holds_a_journal_of_its_own(journal_at, postgres, url):
    postgres.sql(url, "CREATE SCHEMA staging")
    live, staging = journal_at(url), journal_at(f"{url}?options=-csearch_path%3Dstaging")
    live.append(ANA, [said("a")])
    assert staging.read(ANA) == []
    with live.lease("job") as one, staging.lease("job") as other:
        assert one and other


async def test_a_newer_format_is_refused_untouched(journal_at, postgres, url, workspace):
    journal_at(url).append(ANA, [said("a")])
    postgres.sql(url, "UPDATE openclaw_format SET format = format + 1")
    everything = "SELECT xmin::text, * FROM openclaw_scopes, (SELECT format FROM openclaw_format) f"
    before, later = postgres.sql(url, everything), f"{url}?application_name=later"

    with pytest.raises(Unavailable, match="upgrade openclaw_memory"):
        await Memory(workspace, {"journal": {"url": later}}).open()
    with pytest.raises(Unavailable, match="upgrade openclaw_memory"):
        journal_at(later).append(ANA, [said("b")])
    assert postgres.sql(url, everything) == before
    assert list(workspace.iterdir()) == []


def test_a_database_that_cannot_hold_every_script_is_refused(journal_at, postgres):
    url = postgres.new_database("ENCODING 'LATIN1' TEMPLATE template0")
    with pytest.raises(Unavailable, match="UTF8"):
        journal_at(url).check_format()


@pytest.mark.parametrize(
    ("template", "error"),
    [
        ("bot:wrong-SECRET@HERE/postgres", Unavailable),
        ("bot:SECRET@HERE/missing", Unavailable),
        ("bot:SECRET@NOBODY/memory", Unavailable),
        ("bot@NOBODY/memory?password=SECRET", Unavailable),
        ("bot:SECRET@HERE/postgres?sslmode=perhaps", Unavailable),
        ("bot:SECRET@HERE/postgres?connect_timeout=soon", Unavailable),
        ("bot:SECRET@HERE/postgres?unknown=1", ConfigError),
        ("bot:x@SECRET@HERE/memory", ConfigError),
        ("bot:x/SECRET@HERE/memory", ConfigError),
        ("bot:SECRET%zz@HERE/memory", ConfigError),
        ("bot:SECRET%ff@HERE/memory", ConfigError),
        ("bot@HERE/memory?password=x&SECRET", ConfigError),
    ],
)
def test_the_password_is_in_no_error_or_log(postgres, caplog, template, error):
    caplog.set_level(logging.DEBUG)
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        url = template.replace("SECRET", PASSWORD).replace("HERE", f"127.0.0.1:{postgres.port}")
        url = url.replace("NOBODY", f"127.0.0.1:{refusing.getsockname()[1]}")
        journal = PostgresJournal(f"postgresql://{url}", "main")
        with pytest.raises(error) as raised:
            journal.head(ANA)
        journal.close()
    assert PASSWORD not in "".join(traceback.format_exception(raised.value)) + caplog.text
