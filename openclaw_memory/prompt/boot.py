"""What goes into the system prompt: the boot files and the audience's own memory."""

from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

from openclaw_memory.audience import Audience
from openclaw_memory.config.settings import Settings
from openclaw_memory.knowledge.knowledge import Knowledge
from openclaw_memory.prompt.budget import Section
from openclaw_memory.records.base import Clock
from openclaw_memory.storage.store import Store
from openclaw_memory.workspace.boot_files import MarkdownFiles, Runbook

_HISTORY_LINES = 20


class Boot:
    def __init__(
        self, store: Store, knowledge: Knowledge, settings: Settings, clock: Clock
    ) -> None:
        self._store, self._knowledge = store, knowledge
        self._settings, self._clock = settings, clock
        self._files = MarkdownFiles(settings.boot.max_file_bytes)

    def runbook(self, audience: Audience, name: str | None) -> Runbook | None:
        if not name or audience.reader != "subagent":
            return None
        return self._files.runbook(self._store.layout.runbooks, name)

    def instructions(self, audience: Audience, runbook: Runbook | None) -> list[Section]:
        """What the operator wrote for this audience."""
        workspace = self._store.layout.workspace
        sections = [(name, self._files.read(workspace / name)) for name in audience.boot_files]
        return [*sections, _runbook_section(runbook)] if runbook else sections

    def memory(self, audience: Audience, *, database_ready: bool) -> list[Section]:
        """What is known of this audience. Unless `database_ready`, only files may be read."""
        if audience.reader not in ("owner", "person"):
            return []
        today = self._clock().astimezone(self._settings.zone).date()
        folders = dict.fromkeys(map(self._store.layout.markdown, audience.scopes))
        return [section for folder in folders for section in self._markdown(folder, today)]

    def _markdown(self, folder: Path, today: date) -> Iterator[Section]:
        yield "MEMORY.md", self._files.read(folder / "MEMORY.md")
        for day in (today - timedelta(days=1), today):
            for path in sorted((folder / "memory").glob(f"{day}*.md")):
                yield f"memory/{path.name}", self._files.read(path)
        history = self._files.read(folder / "memory" / "HISTORY.md").splitlines()
        yield "memory/HISTORY.md", "\n".join(history[-_HISTORY_LINES:])


def _runbook_section(runbook: Runbook) -> Section:
    if not runbook.text:
        return "Runbook", "The runbook that this run names was not found."
    verdict = "has an" if runbook.has_authorization else "has no"
    return "Runbook", f"This runbook {verdict} Authorization section.\n\n{runbook.text}"
