import pytest

from tests.cli.running import Cli


@pytest.fixture
def cli(workspace):
    cli = Cli(workspace)
    cli.configure('timezone = "Europe/Berlin"\nowners = ["telegram:1"]\n')
    return cli
