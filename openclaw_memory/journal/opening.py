"""Chooses the journal that the settings name."""

from openclaw_memory.config.settings import Settings
from openclaw_memory.journal.files import FileJournal, read_header
from openclaw_memory.journal.protocol import Journal
from openclaw_memory.layout import Layout


def open_journal(layout: Layout, settings: Settings) -> Journal:
    """Does no I/O: a journal connects when it is first used."""
    return FileJournal(layout.data / "events", layout.agent)


def stored_agents(layout: Layout, settings: Settings) -> set[str]:
    """The agents that have a journal beside `main`'s, whether or not the config names them."""
    folders = (layout.root / "agents").glob(f"*/{layout.data.relative_to(layout.workspace)}/events")
    return {header.agent for header in map(read_header, folders) if header and header.agent}
