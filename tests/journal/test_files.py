from datetime import timedelta

import pytest

from openclaw_memory.journal import segments
from openclaw_memory.journal.files import FileJournal
from openclaw_memory.journal.seen import Seen
from tests.journal.contract import ANA, AT, JournalContract, said


class TestFiles(JournalContract):
    @pytest.fixture
    def url(self):
        return None


def test_ids_are_known_whether_packed_or_not_and_take_few_bytes():
    seen, events = Seen(), [said(str(n)) for n in range(3000)]
    for event in events:
        assert seen.admits(event)
        seen.add(event)
    assert not any(map(seen.admits, events))
    assert seen.size() < 16 * len(events)


@pytest.mark.parametrize("length", [1, 700, 9000])
def test_reading_from_any_cursor_of_a_long_file_gives_all_that_follows(tmp_path, length):
    journal = FileJournal(tmp_path / "events", "main")
    events = journal.append(ANA, [said(str(n), text="x" * length) for n in range(80)])
    for cursor in range(len(events) + 1):
        assert journal.read(ANA, cursor) == events[cursor:]


@pytest.fixture
def many_files(tmp_path, monkeypatch):
    """A scope of twenty files, the first of which has an edit and a tombstone."""
    monkeypatch.setattr("openclaw_memory.journal.files.SEGMENT_BYTES", 3000)
    journal = FileJournal(tmp_path / "events", "main")
    journal.append(ANA, [said("edited"), said("edited", edited_at=AT), said("gone")])
    journal.erase(ANA, [said("gone").id], AT)
    for start in range(0, 400, 20):
        journal.append(ANA, [said(str(n), text=f"number {n}.") for n in range(start, start + 20)])
    return sorted(tmp_path.glob("events/*/*.jsonl"))


def test_the_first_write_after_a_restart_parses_only_the_last_file(
    tmp_path, many_files, monkeypatch
):
    parsed, parse = [], segments.parse
    monkeypatch.setattr(segments, "parse", lambda line: parsed.append(line) or parse(line))
    later = AT + timedelta(seconds=1)
    old = [said("gone"), said("edited", edited_at=AT), *(said(str(n)) for n in range(400))]
    new = [said("edited", edited_at=later), said("new")]
    assert FileJournal(tmp_path / "events", "main").append(ANA, old + new) == new
    assert [event.seq for event in new] == [405, 406]
    assert len(many_files) == 20 and len(parsed) == 20


@pytest.mark.parametrize(
    "damage",
    [(b'"role":"user"', b'"role":"usr"'), (b'"id":"', b'"id":"0'), (b"}\n", b"\n")],
    ids=["a field", "the id", "the JSON"],
)
def test_damage_in_a_full_file_hides_nothing_from_forgetting(tmp_path, many_files, damage):
    first, *rest = many_files[1].read_bytes().splitlines(keepends=True)
    many_files[1].write_bytes(b"".join([first.replace(*damage), *rest]))
    journal = FileJournal(tmp_path / "events", "main")
    journal.erase(ANA, [said("20").id], AT)
    files = [path.read_bytes() for path in tmp_path.glob("events/*/*")]
    assert b"number 20." in first and not any(b"number 20." in data for data in files)
    assert journal.append(ANA, [said(str(n)) for n in range(400)]) == []


def test_what_a_reader_set_aside_may_be_stored_again(tmp_path, many_files):
    many_files[1].write_bytes(many_files[1].read_bytes().replace(b'"user"', b'"usr"', 1))
    journal = FileJournal(tmp_path / "events", "main")
    journal.append(ANA, [said("new")])
    assert len(journal.read(ANA)) == 403
    assert len(journal.append(ANA, [said("20"), said("21")])) == 1
