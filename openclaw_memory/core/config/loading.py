"""Reads a config, and says plainly what is wrong with it."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from openclaw_memory.core import disk
from openclaw_memory.core.config.base import ConfigTable
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.errors import ConfigError, InvalidInput

ConfigSource = str | os.PathLike[str] | Mapping[str, Any] | None

DEFAULT_FILE = Path(".openclaw", "memory.toml")
"""Within the workspace. It is read when no config is given, if it exists."""


@dataclass(frozen=True)
class Config:
    defaults: Settings
    agents: Mapping[str, Settings]

    def for_agent(self, agent: str) -> Settings:
        return self.agents.get(agent, self.defaults)


def load_config(source: ConfigSource, workspace: Path) -> Config:
    if source is None and os.path.isfile(workspace / DEFAULT_FILE):  # noqa: PTH113 (never raises)
        source = workspace / DEFAULT_FILE
    if source is None or isinstance(source, Mapping):
        return _parse(source or {}, "config")
    path = Path(source).expanduser()
    try:
        return _parse(tomllib.loads(disk.read_text(path, strict=True)), str(path))
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}") from error
    except InvalidInput as error:
        raise ConfigError(str(error)) from error
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}") from error


def section_in(annotation: Any) -> type[ConfigTable] | None:
    """The table that a field holds, be it plain, optional or repeated."""
    for candidate in (annotation, *get_args(annotation)):
        if isinstance(candidate, type) and issubclass(candidate, ConfigTable):
            return candidate
    return None


def _parse(table: Mapping[str, Any], origin: str) -> Config:
    top = dict(table)
    agents = top.pop("agents", {})
    if not isinstance(agents, Mapping) or not all(isinstance(a, Mapping) for a in agents.values()):
        raise ConfigError(f"{origin}: agents must hold one table per agent, as in [agents.scout]")
    if "workspace" in top:
        raise ConfigError(f"{origin}: workspace belongs under [agents.<id>], or in --workspace")
    return Config(
        _validate(top, origin, ""),
        {id: _validate(_merge(top, own), origin, f"agents.{id}.") for id, own in agents.items()},
    )


def _merge(base: Mapping[str, Any], over: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in over.items():
        both_tables = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = _merge(base[key], value) if both_tables else value
    return merged


def _validate(table: Mapping[str, Any], origin: str, prefix: str) -> Settings:
    try:
        return Settings.model_validate(table)
    except ValidationError as error:
        mistakes = (prefix + _explain(e["loc"], e["type"], e["msg"]) for e in error.errors())
        # Not chained: pydantic's message quotes the values, and one may be a database password.
        raise ConfigError(f"{origin}: " + "; ".join(mistakes)) from None


def _explain(location: tuple[int | str, ...], kind: str, message: str) -> str:
    key = ".".join(part for part in location if isinstance(part, str))
    if kind == "tuple_type":
        return f"{key} must be a list, in [brackets]"
    if kind == "model_type":
        return f"{key} must be a table, as in [{key}]"
    if kind != "extra_forbidden":
        return f"{key}: {message.removeprefix('Value error, ')}"
    known = [*_keys(Settings), "agents"]
    table, _, name = key.rpartition(".")
    siblings = {k.rpartition(".")[2]: k for k in known if k.rpartition(".")[0] == table}
    anywhere = {k.rpartition(".")[2]: k for k in reversed(known)}
    for candidates, cutoff in ((siblings, 0.75), (anywhere, 0.8), (siblings, 0.5)):
        if close := get_close_matches(name.lower(), candidates, 1, cutoff):
            meant = candidates[close[0]]
            place = " (above the first [table])" if table and "." not in meant else ""
            return f"{key} is not a setting; did you mean {meant}{place}?"
    return f"{key} is not a setting; config.example.toml lists them all"


def _keys(section: type[ConfigTable]) -> Iterator[str]:
    for name, field in section.model_fields.items():
        yield (key := field.alias or name)
        if inner := section_in(field.annotation):
            yield from (f"{key}.{inner_key}" for inner_key in _keys(inner))
