"""What export and backup share: every agent's journal, and output that appears only when whole."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from openclaw_memory.core import disk
from openclaw_memory.core.errors import InvalidInput
from openclaw_memory.core.layout import Layout
from openclaw_memory.journal.opening import open_journal
from openclaw_memory.journal.protocol import Journal
from openclaw_memory.operator import Operator


def journals(operator: Operator, names: Sequence[str]) -> Iterator[tuple[Layout, Journal]]:
    """Disabled agents are among them: what they stored earlier is still held."""
    for name in names:
        layout = operator.layout(name)
        with closing(open_journal(layout, operator.settings(name))) as journal:
            journal.check_format()
            yield layout, journal


@contextmanager
def staged(destination: Path) -> Iterator[Path]:
    """A path in a private scratch folder, which is moved to `destination` if the block succeeds."""
    if destination.exists() and not (destination.is_dir() and not any(destination.iterdir())):
        raise InvalidInput(f"{destination} exists already; choose another name")
    disk.make_folder(destination.parent)
    with TemporaryDirectory(prefix=".unfinished-", dir=destination.parent) as scratch:
        yield (output := Path(scratch, "output"))
        output.replace(destination)
    disk.sync(destination.parent)
