"""The `openclaw-memory` command. A command's module is imported only when that command runs."""

import io
import logging
import sys
from importlib import import_module
from typing import Any

import click

from openclaw_memory.cli.common import explained_errors

# Name: (module in this package, line in --help). Each module has a click command named `command`.
COMMANDS = {
    "serve": ("serve", "Run the HTTP service, with its console and proxy."),
    "init": ("init", "Create a workspace with starter files."),
    "doctor": ("doctor", "Check a workspace and say how to mend it."),
    "status": ("status", "Show what is stored, and how healthy it is."),
    "search": ("search", "Search everything, or what one chat may see."),
    "context": ("context", "Show what the bot would be given for a message."),
    "remember": ("remember", "Store a fact."),
    "facts": ("facts", "List what is known."),
    "forget": ("forget", "Erase a memory, a session or a person."),
    "import": ("import_", "Bring in chat history from an export."),
    "export": ("export", "Write out one person's data, or everything."),
    "backup": ("backup", "Save a consistent copy of the workspace."),
    "heartbeat": ("heartbeat", "Run the upkeep that is due."),
    "rebuild": ("rebuild", "Make every index again from the journal."),
    "bootstrap": ("bootstrap", "Distil existing history into facts and hypotheses."),
    "adopt": ("adopt", "Take over a hand-written MEMORY.md."),
    "install": ("install", "Connect OpenClaw or another host."),
    "uninstall": ("uninstall", "Disconnect a host."),
    "mcp": ("mcp", "Serve the memory tools over MCP."),
    "migrate": ("migrate", "Move the journal between files and PostgreSQL."),
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"{__name__}.{COMMANDS[cmd_name][0]}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        with explained_errors():
            return super().invoke(ctx)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="openclaw-memory", prog_name="openclaw-memory")
def main() -> None:
    """Memory for chat bots. Every command works while the service runs."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every terminal can show every script.
    logging.basicConfig(format="%(levelname)s %(name)s: %(message)s")
    # Its warning that upkeep is overdue is for hosts. Here, `doctor` reports that.
    logging.getLogger("openclaw_memory.upkeep.upkeep").setLevel(logging.ERROR)
