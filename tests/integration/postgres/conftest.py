from contextlib import ExitStack, closing

import pytest

from openclaw_memory.journal.postgres import PostgresJournal
from tests.integration.postgres.server import running_postgres


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture
def url(postgres):
    """An empty database."""
    return postgres.new_database()


@pytest.fixture
def journal_at():
    with ExitStack() as stack:
        yield lambda url, agent="main": stack.enter_context(closing(PostgresJournal(url, agent)))


@pytest.fixture
def replica(open_memory, url, tmp_path):
    """`await replica("a")`: a Memory with a disk and connections of its own."""

    def replica(name, **config):
        journal = {"url": f"{url}?application_name={name}"}
        return open_memory(path=tmp_path / name, **{"journal": journal, **config})

    return replica
