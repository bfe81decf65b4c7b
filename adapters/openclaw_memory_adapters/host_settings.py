"""Our settings for a host that keeps its own Markdown and sends its own boot files."""

import tomllib
from collections.abc import Collection, Mapping, MutableMapping
from pathlib import Path
from typing import Any

import tomlkit

from openclaw_memory import ConfigError, Memory

SETTINGS_FILE = Path(".openclaw", "memory.toml")
"""Within a workspace. It is read when no other config is given."""

_AUDIENCES = ("owner", "person", "room", "subagent")


def boot_files(workspace: Path, *, without: Collection[str]) -> dict[str, list[str]]:
    """The usual `[boot]` lists, less the files that the host sends."""
    usual = Memory(workspace, {}).settings().boot
    return {who: [f for f in getattr(usual, who) if f not in without] for who in _AUDIENCES}


def parse_settings(path: Path, text: str) -> tomlkit.TOMLDocument:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}") from error
    return tomlkit.parse(text)


def add_missing(table: MutableMapping[str, Any], proposed: Mapping[str, Any]) -> None:
    """Whatever a person has set stays as it is."""
    for key, value in proposed.items():
        if key not in table:
            table[key] = value
        elif isinstance(value, Mapping) and isinstance(table[key], MutableMapping):
            add_missing(table[key], value)
