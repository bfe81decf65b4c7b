"""Runs the command line inside the test's process."""

import json
from concurrent.futures import ThreadPoolExecutor

from click.testing import CliRunner

from openclaw_memory.cli import main


class Cli:
    def __init__(self, workspace):
        self.workspace = workspace

    def configure(self, toml):
        (self.workspace / ".openclaw").mkdir(parents=True, exist_ok=True)
        (self.workspace / ".openclaw" / "memory.toml").write_text(toml, encoding="utf-8")

    def __call__(self, *arguments, exit_code=0):
        """An exception that would show a user a traceback fails the test."""
        arguments = [*map(str, arguments), "--workspace", str(self.workspace)]
        # In a thread, because a command starts an event loop and the test may be in one.
        with ThreadPoolExecutor(1) as pool:
            result = pool.submit(CliRunner(catch_exceptions=False).invoke, main, arguments).result()
        assert result.exit_code == exit_code, result.output
        return result

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").stdout)

    def error(self, *arguments, exit_code=2):
        return self(*arguments, exit_code=exit_code).stderr
