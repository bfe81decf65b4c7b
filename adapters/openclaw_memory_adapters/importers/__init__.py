"""Readers of other systems' exports. They turn files into messages, and store nothing."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from openclaw_memory_adapters.importers import discord, nanobot, openclaw, slack, telegram
from openclaw_memory_adapters.importers.common import Entry, File
from openclaw_memory_adapters.importers.common import Hints as Hints


class Format(Protocol):
    def claim(self, files: Sequence[File]) -> list[File]:
        """The files that are of this format."""

    def read(self, files: Sequence[File], hints: Hints) -> Iterator[Entry]:
        """Their messages, each chat's in order. Malformed data raises `ValueError`."""


# Those that are told by the surest signs come first.
FORMATS: dict[str, Format] = {
    "Slack": slack,
    "OpenClaw": openclaw,
    "nanobot": nanobot,
    "Discord": discord,
    "Telegram": telegram,
}


def sort_by_format(files: Sequence[File]) -> dict[str, list[File]]:
    """The files of each format that is present."""
    found = {}
    files = telegram.without_attachments(files)
    for name, format in FORMATS.items():
        if claimed := format.claim(files):
            found[name], taken = claimed, set(claimed)
            files = [file for file in files if file not in taken]
    return found
