import tempfile

import pytest

from tests.console.support import Console, service


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    """Where sandboxes are made."""
    (folder := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.fixture
async def open_console(open_memory, aiohttp_client, temporary):
    async def open_console(**config):
        memory = await open_memory(**{"owners": ["telegram:1"], **config})
        client = await aiohttp_client(service(memory), headers={"Authorization": "Bearer secret"})
        return Console(memory, client)

    return open_console


@pytest.fixture
async def console(open_console):
    return await open_console()
