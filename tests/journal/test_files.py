import pytest

from openclaw_memory.journal.files import FileJournal
from openclaw_memory.journal.seen import Seen
from tests.journal.contract import ANA, JournalContract, said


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
