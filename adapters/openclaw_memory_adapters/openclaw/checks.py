"""What `doctor` says about an OpenClaw installation."""

from collections.abc import Iterator
from filecmp import cmpfiles
from pathlib import Path
from typing import NamedTuple

from openclaw_memory import ConfigError, Memory
from openclaw_memory_adapters.openclaw.host import ENTRY, PLUGIN_ID, SENT_BY_HOST, Host
from openclaw_memory_adapters.openclaw.install import PLUGIN_FOLDER, linked_folders

_REINSTALL = "Run `openclaw-memory install openclaw` again."


class Concern(NamedTuple):
    problem: str
    remedy: str


def check(memory: Memory, host_config: Path | None = None) -> list[Concern]:
    """Empty unless OpenClaw's plugin is installed for this memory's workspace."""
    if not (host_config or Host.config_path()).is_file():
        return []
    try:
        host = Host.read(host_config)
    except ConfigError as error:
        return [Concern(str(error), "Mend the file; `openclaw doctor` can help.")]
    workspace = host.get(*ENTRY, "config", "workspace")
    if not workspace or Path(str(workspace)).resolve() != memory.workspace.resolve():
        return []
    return [*_plugin(host), *_files(host, memory), *_mixing(host, memory)]


def check_installed(host_config: Path | None) -> list[Concern]:
    """The same, for the workspace that the plugin is installed for."""
    installed = Host.read(host_config).table(*ENTRY, "config")
    return check(Memory(installed["workspace"], installed.get("config")), host_config)


def _plugin(host: Host) -> Iterator[Concern]:
    allowed = host.strings("plugins", "allow")
    blocks = {
        "plugins.enabled is false": host.get("plugins", "enabled") is False,
        "plugins.deny lists it": PLUGIN_ID in host.strings("plugins", "deny"),
        "plugins.allow leaves it out": allowed and PLUGIN_ID not in allowed,
        "its entry has enabled: false": host.get(*ENTRY, "enabled") is False,
        "its hooks.allowConversationAccess is not true": (
            host.get(*ENTRY, "hooks", "allowConversationAccess") is not True
        ),
        "its hooks.allowPromptInjection is false": (
            host.get(*ENTRY, "hooks", "allowPromptInjection") is False
        ),
    }
    for cause in (cause for cause, found in blocks.items() if found):
        yield Concern(f"The OpenClaw plugin adds no memory: {cause}.", f"Edit {host.path}.")

    files = [file.name for file in PLUGIN_FOLDER.iterdir() if file.is_file()]
    if not any(cmpfiles(PLUGIN_FOLDER, at, files)[0] == files for at in linked_folders(host)):
        yield Concern("OpenClaw is not linked to this version of the plugin.", _REINSTALL)
    if (python := host.get(*ENTRY, "config", "python")) and not Path(str(python)).exists():
        yield Concern(f"The plugin starts the service with {python}, which is gone.", _REINSTALL)


def _files(host: Host, memory: Memory) -> Iterator[Concern]:
    settings = memory.settings()
    if not settings.host_markdown:
        yield Concern(
            "The owner's notes go to OpenClaw's MEMORY.md and memory/, which it shows to others.",
            "Set host_markdown = true in our settings.",
        )
    remedy = "Delete the [boot] table from our settings. " + _REINSTALL
    twice = [name for name in SENT_BY_HOST if name in settings.boot.owner]
    if host.sends_boot_files and twice:
        yield Concern(f"Both OpenClaw and the plugin send {', '.join(twice)}.", remedy)
    if not host.sends_boot_files and not twice:
        yield Concern("Neither OpenClaw nor the plugin sends AGENTS.md.", remedy)


def _mixing(host: Host, memory: Memory) -> Iterator[Concern]:
    """Where the host itself shows one person's words to another, which no plugin can prevent."""
    if host.get("session", "groupScope") == "main":
        yield Concern(
            "OpenClaw keeps groups and direct chats in one transcript.",
            f"Remove session.groupScope from {host.path}.",
        )
    if not _admits_others(host, set(memory.settings().owners)):
        return
    if host.get("session", "dmScope") in (None, "main"):
        yield Concern(
            "OpenClaw keeps all direct chats in one transcript, so the model sees one person's "
            "messages and recalled memories while it answers another.",
            f'Set session.dmScope to "per-channel-peer" in {host.path}.',
        )
    if host.sends_boot_files:
        yield Concern(
            "OpenClaw shows its own MEMORY.md and USER.md in direct chats with non-owners.",
            f'Set agents.defaults.contextInjection to "never" in {host.path}, delete the [boot] '
            f"table from our settings, and install again: each chat then gets only its own files.",
        )


def _admits_others(host: Host, owners: set[str]) -> bool:
    """Whether anyone but an owner can open a direct chat. Pairing, the default, admits anyone."""
    for name in host.table("channels").keys() - {"defaults", "modelByChannel"}:
        channel = host.table("channels", name)
        accounts = host.table("channels", name, "accounts")
        for account in accounts or [""]:
            settings = channel | host.table("channels", name, "accounts", account)
            policy, allowed = settings.get("dmPolicy"), settings.get("allowFrom") or []
            if settings.get("enabled") is False or policy == "disabled":
                continue
            ids = {f"{name}:{str(id).removeprefix(f'{name}:')}" for id in allowed}
            if policy != "allowlist" or not ids <= owners:
                return True
    return False
