import subprocess
import sys

import pytest

from openclaw_memory import ConfigError, Memory


def test_the_driver_is_not_imported_for_files(workspace):
    script = (
        "import asyncio, sys, openclaw_memory.cli.migrate\n"
        "async def main():\n"
        "    async with openclaw_memory.Memory(sys.argv[1]) as memory:\n"
        "        await memory.flush()\n"
        "asyncio.run(main())\n"
        "assert 'psycopg' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, workspace], check=True)


async def test_a_missing_driver_is_explained(workspace, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(ConfigError, match="`postgres` extra"):
        await Memory(workspace, {"journal": {"url": "postgresql:///memory"}}).open()
