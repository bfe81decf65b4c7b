"""Reads the Markdown that goes into prompts, noticing edits without a restart."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from openclaw_memory.core import disk
from openclaw_memory.core.cache import MB, SizedCache
from openclaw_memory.markdown import blocks

_AUTHORIZATION = re.compile(r"^#{1,6} +authori[sz]ation\b", re.IGNORECASE | re.MULTILINE)
_REGISTERS = re.compile(r"^registers:(.*)$", re.IGNORECASE | re.MULTILINE)


class Runbook(Struct, frozen=True):
    name: str
    text: str

    @property
    def has_authorization(self) -> bool:
        return bool(_AUTHORIZATION.search(self.text))

    @property
    def registers(self) -> tuple[str, ...]:
        """The topics that a line such as `Registers: projects, tools` opens to the run."""
        return tuple(re.findall(r"[\w-]+", " ".join(_REGISTERS.findall(self.text))))


class FileText(NamedTuple):
    """A file without its comments, which never reach a prompt."""

    all: str = ""
    own: str = ""
    """Without our block too."""
    erased: int | None = None
    """The last tombstone that our block had heard of, if there is a whole block."""
    whose: str | None = None
    revision: str | None = None


class MarkdownFiles:
    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._cache: SizedCache[Path, tuple[disk.Stamp, FileText]] = SizedCache(
            lambda entry: 2 * len(entry[1].all) + 1500,
            small=MB,
            large=16 * MB,
            scopes_of=lambda *_: None,
        )

    def read(self, path: Path) -> FileText:
        """Empty if there is no such file."""
        if (stamp := disk.stamp(path)) is None:
            return FileText()
        known, text = self._cache.get(path) or (None, FileText())
        if known != stamp:
            text = FileText()
            with suppress(FileNotFoundError, IsADirectoryError):
                text = _text(disk.read_text(path, self._max_bytes))
            self._cache.put(path, (stamp, text))
        return text

    @staticmethod
    def names(folder: Path) -> list[str]:
        try:
            return os.listdir(folder)  # noqa: PTH208 (making a Path of each costs more than listing)
        except (FileNotFoundError, NotADirectoryError):
            return []

    def runbook(self, folder: Path, name: str) -> Runbook:
        """The named runbook. A name that leads out of the folder finds nothing."""
        name = name.removeprefix("runbooks/").removesuffix(".md")
        with suppress(OSError, ValueError):
            path = (folder / f"{name}.md").resolve()
            if path.is_relative_to(folder.resolve()):
                return Runbook(name, self.read(path).all)
        return Runbook(name, "")


def _text(raw: str) -> FileText:
    parsed = blocks.parse(raw)
    own = blocks.without_comments(parsed.before + parsed.after)
    if not parsed.has_block:
        return FileText(own, own)
    return FileText(
        blocks.without_comments(raw).strip(), own, parsed.erased, parsed.whose, parsed.revision
    )
