"""Whether our block in a file may be shown as it lies: is it the reader's, and is it current?"""

from collections.abc import Callable, Sequence
from pathlib import Path

from openclaw_memory.core.records.chat import AGENT_SCOPE
from openclaw_memory.markdown import provenance
from openclaw_memory.markdown.boot_files import FileText
from openclaw_memory.store.store import Store


class BlockCurrency:
    """It needs no memory.db. A block that it finds outdated is drawn again soon."""

    def __init__(self, store: Store, redraw: Callable[[str], None]) -> None:
        self._store, self._layout, self._redraw = store, store.layout, redraw

    def of_boot_file(self, name: str, file: FileText) -> bool:
        """Its block is the agent's, as in lessons.md, or the owner's if `[boot]` names theirs."""
        if name == "lessons.md" or name.startswith("shared/"):
            return self._holds([AGENT_SCOPE])
        owners = sorted(self._layout.owner_scopes)
        is_theirs = bool(owners) and file.whose == self._layout.whose(owners[0], owners)
        return is_theirs and self._holds(owners)

    def of_the_owners_registers(self) -> bool:
        owners = sorted(self._layout.owner_scopes)
        return not owners or self._holds(owners)

    def of_memory(self, file: FileText, folder: Path, linked: Sequence[str]) -> bool:
        """Whether MEMORY.md's block is theirs, of this journal, and newer than any erasure."""
        layout, journal = self._layout, self._store.journal
        own = [scope for scope in linked if layout.markdown(scope) == folder]
        if file.whose != layout.whose(own[0], linked):
            return False
        drawn = provenance.load(layout, file.whose)
        if drawn is None or drawn.revision != file.revision:
            return False
        return file.erased == sum(map(journal.erased_at, own)) and drawn.holds(journal)

    def _holds(self, linked: Sequence[str]) -> bool:
        """Whether the journal still holds what these scopes' files were drawn from."""
        if (journal := self._store.journal_at_hand) is None:
            return True
        drawn = provenance.load(self._layout, self._layout.whose(linked[0], linked))
        if drawn is None or drawn.holds(journal):
            return True
        self._redraw(linked[0])
        return False
