"""Where everything is kept in one agent's workspace."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from msgspec import json

from openclaw_memory.core import disk
from openclaw_memory.core.audience import owner_ids
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.confinement import reaches
from openclaw_memory.core.disk import below, folder_name
from openclaw_memory.core.records.base import event_id, short_id
from openclaw_memory.core.records.chat import PERSON

_PLAIN_AGENT_ID = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_-]{0,63}")


@dataclass(frozen=True)
class Layout:
    agent: str
    root: Path
    """The workspace that was given, which is also `main`'s."""
    workspace: Path
    data: Path
    """`.openclaw/memory`: the journal and the views."""
    owner_scopes: frozenset[str]
    host_markdown: bool
    archive_drive: Path | None

    @classmethod
    def of(cls, root: Path, agent: str, settings: Settings) -> "Layout":
        if settings.workspace:
            workspace = root / settings.workspace.expanduser()
        elif agent == "main":
            workspace = root
        else:
            plain = _PLAIN_AGENT_ID.fullmatch(agent)
            workspace = root / "agents" / (agent if plain else folder_name(agent))
        owner_scopes = frozenset(PERSON + id for id in owner_ids(settings))
        data = workspace / ".openclaw" / "memory"
        drive = settings.archive_folder and root / settings.archive_folder.expanduser()
        return cls(agent, root, workspace, data, owner_scopes, settings.host_markdown, drive)

    def markdown(self, scope: str) -> Path:
        """The folder that holds a scope's MEMORY.md and memory/. The owner's scopes share one."""
        if scope not in self.owner_scopes:
            return below(self.data, "scopes", folder_name(scope))
        return below(self.data, "scopes", "owner") if self.host_markdown else self.workspace

    def archive(self, scope: str) -> Path:
        """The folder that holds a scope's old notes and overflow."""
        if self.archive_drive is None:
            return self.markdown(scope) / "memory" / "archive"
        name = "owner" if scope in self.owner_scopes else folder_name(scope)
        return self.archive_drive / folder_name(self.agent) / name

    def whose(self, scope: str, linked: Iterable[str]) -> str:
        """What the blocks in a scope's folder say, when they are drawn from these scopes' facts."""
        return short_id(event_id("owner" if scope in self.owner_scopes else scope, *sorted(linked)))

    def drives(self) -> list[Path]:
        """The archive folder, and those that earlier settings named. It reads a file."""
        earlier = disk.load(self._drive_list, list[str]) or []
        drives = (self.archive_drive, *map(self.root.joinpath, earlier))
        return list(dict.fromkeys(filter(None, drives)))

    def remember_drive(self) -> None:
        """Before drawing in it, so that it can be cleared when the settings no longer name it."""
        if self.archive_drive:
            names = [self.from_root(drive) for drive in self.drives()]
            disk.replace(self._drive_list, json.encode(names) + b"\n", durable=True)

    def from_root(self, path: Path) -> str:
        return _relative(path, self.root)

    def from_workspace(self, path: Path) -> str:
        return _relative(path, self.workspace)

    def session(self, scope: str, session: str) -> Path:
        return below(self.data, "sessions", folder_name(session, scope))

    @property
    def shared(self) -> tuple[Path, ...]:
        """The folders that every audience may search: the agent's own, and main's."""
        folders = (self.workspace, self.root) if reaches("main") else (self.workspace,)
        return tuple(dict.fromkeys(below(folder, "shared") for folder in folders))

    @property
    def runbooks(self) -> Path:
        return self.workspace / "runbooks"

    @property
    def _drive_list(self) -> Path:
        return self.data / "archives.json"


def _relative(path: Path, folder: Path) -> str:
    """A name to store, so that a copy of the workspace never writes to the original."""
    return str(path.relative_to(folder) if path.is_relative_to(folder) else path)
