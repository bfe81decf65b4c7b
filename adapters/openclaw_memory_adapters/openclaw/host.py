"""An OpenClaw installation, as its config file describes it."""

import os
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any, Self

from openclaw_memory import ConfigError
from openclaw_memory_adapters.openclaw import json5

PLUGIN_ID = "openclaw-memory"
ENTRY = ("plugins", "entries", PLUGIN_ID)
OPERATOR = "openclaw:operator"
"""The address that the plugin gives to turns from the host's command line and web UI."""

SENT_BY_HOST = ("AGENTS.md", "SOUL.md", "IDENTITY.md", "USER.md", "MEMORY.md")

_MAX_INCLUDE_DEPTH = 10


@dataclass(frozen=True)
class Host:
    path: Path
    text: str
    config: dict[str, Any]
    """With every `$include` resolved."""

    @staticmethod
    def config_path() -> Path:
        """Where OpenClaw itself would look."""
        return _from_environment("OPENCLAW_CONFIG_PATH") or _state_folder() / "openclaw.json"

    @classmethod
    def read(cls, path: Path | None = None) -> Self:
        path = (path or cls.config_path()).absolute()
        if not path.is_file():
            raise ConfigError(
                f"{path} does not exist; run `openclaw onboard` first, or give --host-config"
            )
        config = _load(path, 0)
        if not isinstance(config, dict):
            raise ConfigError(f"{path} must hold one object")
        return cls(path, read_exactly(path), config)

    def get(self, *keys: str) -> Any:
        value: Any = self.config
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def strings(self, *keys: str) -> list[str]:
        value = self.get(*keys)
        return [str(item) for item in value] if isinstance(value, list) else []

    def table(self, *keys: str) -> dict[str, Any]:
        return value if isinstance(value := self.get(*keys), dict) else {}

    @property
    def sends_boot_files(self) -> bool:
        return bool(self.get("agents", "defaults", "contextInjection") != "never")

    def workspaces(self) -> dict[str, Path]:
        """By agent. There is always a `main`, whose folder also holds our settings."""
        agents = self.table("agents", "entries")
        state = _from_environment("OPENCLAW_STATE_DIR") or self.path.parent
        shared = _expanded(self.get("agents", "defaults", "workspace"))
        default = shared or _from_environment("OPENCLAW_WORKSPACE_DIR") or state / "workspace"
        folders = {"main": default}
        for agent in agents:
            in_roster = shared / agent if shared else state / f"workspace-{agent}"
            own = _expanded(self.get("agents", "entries", agent, "workspace"))
            folders[agent] = own or (default if len(agents) == 1 else in_roster)
        return folders


def read_exactly(path: Path) -> str:
    """With its line endings, and any byte that is not UTF-8, kept for writing back."""
    return path.read_bytes().decode(errors="surrogateescape")


def _load(path: Path, depth: int) -> Any:
    if depth > _MAX_INCLUDE_DEPTH:
        raise ConfigError(f"{path} is included in a circle")
    try:
        document = json5.loads(read_exactly(path))
    except ValueError as error:
        raise ConfigError(f"{path} is not valid JSON5: {error}") from error
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}") from error
    return _resolve(document, path.parent, depth)


def _resolve(value: Any, folder: Path, depth: int) -> Any:
    if not isinstance(value, dict):
        return value
    names = value.pop("$include", [])
    names = names if isinstance(names, list) else [names]
    parts = [_load(folder / str(name), depth + 1) for name in names]
    own = {key: _resolve(inner, folder, depth) for key, inner in value.items()}
    return reduce(_merge, [*parts, own] if own or not parts else parts)


def _merge(base: Any, over: Any) -> Any:
    if isinstance(base, dict) and isinstance(over, dict):
        return base | {key: _merge(base.get(key), value) for key, value in over.items()}
    return base + over if isinstance(base, list) and isinstance(over, list) else over


def _state_folder() -> Path:
    profile = os.environ.get("OPENCLAW_PROFILE") or "default"
    name = ".openclaw" if profile == "default" else f".openclaw-{profile}"
    home = _from_environment("OPENCLAW_HOME") or Path.home()
    return _from_environment("OPENCLAW_STATE_DIR") or home / name


def _from_environment(variable: str) -> Path | None:
    value = os.environ.get(variable, "").strip()
    return Path(value).expanduser().absolute() if value else None


def _expanded(value: object) -> Path | None:
    if not (isinstance(value, str) and value):
        return None
    if value.startswith("~/") and (home := _from_environment("OPENCLAW_HOME")):
        return home / value[2:]
    return Path(os.path.expandvars(value)).expanduser().absolute()
