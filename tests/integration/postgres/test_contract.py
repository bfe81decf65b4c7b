from tests.journal.contract import JournalContract


class TestPostgres(JournalContract):
    """The same suite that `make test` runs against files."""
