"""Works out what installing or removing the plugin would change. Nothing here writes."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from openclaw_memory import ConfigError, Memory
from openclaw_memory_adapters.host_settings import (
    SETTINGS_FILE,
    add_missing,
    boot_files,
    parse_settings,
)
from openclaw_memory_adapters.openclaw import json5
from openclaw_memory_adapters.openclaw.host import (
    ENTRY,
    OPERATOR,
    PLUGIN_ID,
    SENT_BY_HOST,
    Host,
    read_exactly,
)

PLUGIN_FOLDER = Path(__file__).with_name("plugin")

_PATHS, _ALLOW = ("plugins", "load", "paths"), ("plugins", "allow")


@dataclass(frozen=True)
class Change:
    path: Path
    before: str
    after: str


@dataclass
class Plan:
    changes: list[Change] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    copy_plugin_to: Path | None = None
    """Set if the host would refuse the plugin where it is."""
    plugin_files: list[Path] = field(default_factory=list)
    remove_folder: Path | None = None
    settings_file: Path = SETTINGS_FILE
    """Our own config, as the installed plugin will read it."""

    def change(self, path: Path, before: str, after: str) -> None:
        if after != before:
            self.changes.append(Change(path, before, after))


def plan_install(
    host_config: Path | None,
    workspace: Path | None = None,
    config: Path | None = None,
    port: int | None = None,
) -> Plan:
    """Arguments that are left out keep their installed value, or else the usual one."""
    host = Host.read(host_config)
    plan = Plan(plugin_files=list(filter(Path.is_file, PLUGIN_FOLDER.iterdir())))
    installed = host.table(*ENTRY, "config")
    workspace = workspace or Path(installed.get("workspace") or host.workspaces()["main"])
    config = config or (Path(installed["config"]) if installed.get("config") else None)
    workspace, config = workspace.absolute(), config and config.absolute()
    plan.settings_file = config or workspace / SETTINGS_FILE
    _plan_settings(plan, host, workspace, plan.settings_file)

    # uv installs packages as hard links, and the host loads no plugin file that is one.
    if any(file.stat().st_nlink > 1 for file in plan.plugin_files):
        plan.copy_plugin_to = copy_folder(host)
    folder = str(plan.copy_plugin_to or PLUGIN_FOLDER)
    settings = {"workspace": str(workspace), "python": sys.executable, "port": port}
    with _editing(host):
        text = host.text
        for key, value in (settings | {"config": config and str(config)}).items():
            text = json5.put(text, (*ENTRY, "config", key), value) if value else text
        text = json5.put(text, (*ENTRY, "hooks", "allowConversationAccess"), True)
        text = json5.put(text, (*ENTRY, "enabled"), True)
        text = _without(text, _PATHS, set(linked_folders(host)) - {folder})
        if folder not in host.strings(*_PATHS):
            text = json5.prepend(text, _PATHS, folder)
        # With no list every plugin is allowed, so starting one would shut out the others.
        if (allowed := host.strings(*_ALLOW)) and PLUGIN_ID not in allowed:
            text = json5.prepend(text, _ALLOW, PLUGIN_ID)
    plan.change(host.path, host.text, text)
    return plan


def plan_uninstall(host_config: Path | None) -> Plan:
    host = Host.read(host_config)
    plan = Plan(remove_folder=copy_folder(host) if copy_folder(host).is_dir() else None)
    with _editing(host):
        text = _without(json5.remove(host.text, ENTRY), _PATHS, set(linked_folders(host)))
        if host.strings(*_ALLOW) != [PLUGIN_ID]:  # An empty list would allow every plugin.
            text = _without(text, _ALLOW, {PLUGIN_ID})
    plan.change(host.path, host.text, text)
    if workspace := host.get(*ENTRY, "config", "workspace"):
        plan.notes.append(f"What was remembered stays in {Path(workspace, '.openclaw')}.")
    if host.get(*ENTRY) and not plan.changes:
        plan.notes.append(f"The plugin is set up in a file that {host.path} includes; edit that.")
    return plan


def linked_folders(host: Host) -> list[str]:
    """The load paths that are ours, whichever installation of the package made them."""
    ends = (PLUGIN_FOLDER.parts[-3:], copy_folder(host).parts[-2:])
    paths = host.strings(*_PATHS)
    return [path for path in paths if any(Path(path).parts[-len(end) :] == end for end in ends)]


def copy_folder(host: Host) -> Path:
    return host.path.parent / PLUGIN_ID / "plugin"


def _plan_settings(plan: Plan, host: Host, workspace: Path, path: Path) -> None:
    before = read_exactly(path) if path.exists() else ""
    document = parse_settings(path, before.removeprefix("\ufeff"))
    Memory(workspace, path if before else {})  # Says what is wrong with the file, if anything is.

    listed = host.strings("commands", "ownerAllowFrom")
    owners = _addresses(listed)
    if "owners" not in document and len(owners) > 1:
        plan.notes.append(
            "The owners share one memory. If they are different people, keep only one of them."
        )
    if "owners" not in document and (not owners or len(owners) < len(listed)):
        plan.notes.append(f'To be the owner on a channel, add an id like "telegram:42" in {path}.')

    proposed: dict[str, Any] = {"host_markdown": True, "owners": owners}
    linked = {id for ids in document.get("identities", {}).values() for id in ids}
    for name in host.table("session", "identityLinks"):
        ids = _addresses(host.strings("session", "identityLinks", name))
        if ids and linked.isdisjoint(ids):
            proposed.setdefault("identities", {})[name] = ids
            linked.update(ids)
    proposed["commands"] = {"enabled": True}
    if host.sends_boot_files:
        proposed["boot"] = boot_files(workspace, without=SENT_BY_HOST)
    else:
        proposed["boot"] = {"owner": [*boot_files(workspace, without=())["owner"], "MEMORY.md"]}
    if agents := _other_agents(host, workspace):
        proposed["agents"] = agents

    add_missing(document, proposed)
    if OPERATOR not in document["owners"]:
        document["owners"].append(OPERATOR)
    plan.change(path, before, document.as_string())


def _other_agents(host: Host, workspace: Path) -> dict[str, dict[str, str]]:
    """Agents that share a folder in the host keep their usual ones here: memories never mix."""
    folders = host.workspaces()
    taken = [workspace, *(folder for agent, folder in folders.items() if agent != "main")]
    return {
        agent: {"workspace": str(folder)}
        for agent, folder in folders.items()
        if agent != "main" and taken.count(folder) == 1
    }


def _addresses(ids: list[str]) -> list[str]:
    """Those that name one person on one channel, as the plugin will name them."""
    parts = (id.strip().partition(":") for id in ids)
    found = (f"{c.lower()}:{id.removeprefix('user:')}" for c, _, id in parts if c and id)
    return [address for address in dict.fromkeys(found) if "*" not in address]


def _without(text: str, path: tuple[str, ...], unwanted: set[str]) -> str:
    items = Host(Path(), text, json5.loads(text)).strings(*path)
    for index in reversed(range(len(items))):
        if items[index] in unwanted:
            text = json5.remove(text, (*path, index))
    return text


@contextmanager
def _editing(host: Host) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ConfigError(f"{host.path}: {error}") from error
