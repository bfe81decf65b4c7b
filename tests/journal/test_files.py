import pytest

from tests.journal.contract import JournalContract


class TestFiles(JournalContract):
    @pytest.fixture
    def url(self):
        return None
