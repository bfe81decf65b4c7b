"""`openclaw-memory uninstall openclaw`: undo `install`, and keep what was remembered."""

import shutil
from pathlib import Path

import click
from openclaw_memory_adapters.openclaw import plan_uninstall

from openclaw_memory.cli import install
from openclaw_memory.cli.display import say


@click.command("uninstall")
@install.host_argument
@install.host_config_option
@install.yes_option
@install.dry_run_option
def command(host_name: str, host_config: Path | None, yes: bool, dry_run: bool) -> None:
    """Disconnect HOST, which is `openclaw`. The memory and its settings stay."""
    plan = plan_uninstall(host_config)
    if install.agreed(plan, yes, dry_run) and plan.changes:
        install.write(plan)
        if plan.remove_folder:
            shutil.rmtree(plan.remove_folder)
        say("Removed. Restart the gateway: `openclaw gateway restart`.")
