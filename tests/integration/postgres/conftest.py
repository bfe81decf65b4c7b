import pytest

from tests.integration.postgres.server import running_postgres


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture
def url(postgres):
    """An empty database."""
    return postgres.new_database()
