"""`openclaw-memory install openclaw`: link the plugin into the host, showing each change first."""

import re
from difflib import unified_diff
from pathlib import Path

import click
from click.core import ParameterSource
from openclaw_memory_adapters.openclaw import Plan, check_installed, plan_install

from openclaw_memory.cli.common import workspace_options
from openclaw_memory.cli.display import say
from openclaw_memory.cli.encoder import encoder_option, offer_encoder, preview_encoder
from openclaw_memory.core import disk
from openclaw_memory.core.errors import Unavailable

_STYLES = {"+": "green", "-": "red", "@": "dim"}
_SECRET = re.compile(r"""(?i)((?:token|key|secret|password)["']?\s{0,9}[:=]\s{0,9}["'])[^"']++""")

host_argument = click.argument("host_name", metavar="HOST", type=click.Choice(["openclaw"]))
host_config_option = click.option(
    "--host-config",
    type=click.Path(dir_okay=False, path_type=Path),
    help="OpenClaw's openclaw.json, if it is not where OpenClaw looks by default.",
)
yes_option = click.option("--yes", "-y", is_flag=True, help="Make the changes without asking.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Only show the changes.")


@click.command("install")
@host_argument
@host_config_option
@click.option("--port", type=click.IntRange(1, 65535), help="The service's port, if not 8765.")
@encoder_option
@yes_option
@dry_run_option
@workspace_options
def command(
    host_name: str,
    host_config: Path | None,
    port: int | None,
    encoder: str | None,
    yes: bool,
    dry_run: bool,
    workspace: Path,
    config: Path | None,
) -> None:
    """Connect HOST, which is `openclaw`. The workspace is the host's own unless you give one."""
    source = click.get_current_context().get_parameter_source("workspace")
    chosen = None if source is ParameterSource.DEFAULT else workspace
    plan = plan_install(host_config, chosen, config, port)
    if not agreed(plan, yes, dry_run):
        preview_encoder(encoder)
        return
    if plan.copy_plugin_to:
        for file in plan.plugin_files:
            disk.replace(plan.copy_plugin_to / file.name, file.read_bytes())
    write(plan)

    for concern in check_installed(host_config):
        say(f"Warning: {concern.problem} {concern.remedy}", "yellow")
    try:
        offer_encoder(encoder, plan.settings_file, may_ask=not yes)
    finally:  # The plugin works without an encoder.
        say("Installed. Restart the gateway: `openclaw gateway restart`.")
        say("To undo: `openclaw-memory uninstall openclaw`.")


def agreed(plan: Plan, yes: bool, dry_run: bool) -> bool:
    """Show the plan, and ask whether to carry it out."""
    for change in plan.changes:
        _show(change.path, change.before, change.after)
    if plan.copy_plugin_to:
        say(f"The plugin is copied to {plan.copy_plugin_to}. Install again after each upgrade.")
    for note in plan.notes if plan.changes else ["The config needs no change.", *plan.notes]:
        say(note)
    if plan.changes and not (yes or dry_run):
        click.confirm("Make these changes?", abort=True)
    return not dry_run


def write(plan: Plan) -> None:
    for change in plan.changes:
        if (change.path.read_bytes() if change.path.exists() else b"") != _encoded(change.before):
            raise Unavailable(f"{change.path} has changed meanwhile; run this command again")
    for change in plan.changes:
        # Resolved, so that a config which is a link into someone's dotfiles stays one.
        disk.replace(change.path.resolve(), _encoded(change.after), durable=True)


def _show(path: Path, before: str, after: str) -> None:
    say(path, "bold")
    lines = unified_diff(before.splitlines(), after.splitlines(), lineterm="", n=2)
    for line in list(lines)[2:]:
        say(_SECRET.sub(r"\1…", line), _STYLES.get(line[0]))
    say()


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
