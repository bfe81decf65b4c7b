"""A file that holds our block. Every byte that a person put in it is written back as it was."""

import errno
import time
from contextlib import suppress
from pathlib import Path

from openclaw_memory.core import disk
from openclaw_memory.markdown import blocks
from openclaw_memory.markdown.displaced import Keeper, wait_for_writer
from openclaw_memory.markdown.own_lines import Lines, errors_for, mark_and_encoding, own_lines

_SAVE_SECONDS = 0.05


class Document:
    """The file as it was when this was made. The caller holds the lock on file views to write."""

    def __init__(self, path: Path, *, is_as_drawn: bool = False) -> None:
        self.path, self.stamp = path, disk.stamp(path)
        data = b""
        with suppress(FileNotFoundError):
            data = path.read_bytes()
        self.data = data
        self._mark, self._encoding = mark_and_encoding(data)
        try:
            self.text = data[len(self._mark) :].decode(self._encoding, errors_for(self._encoding))
        except UnicodeDecodeError:
            raise OSError(errno.EILSEQ, disk.not_unicode(path)) from None
        self.parsed = (blocks.around if is_as_drawn else blocks.parse)(self.text)

    def with_block(self, block: blocks.Block | None, title: str = "") -> str:
        """The title is left out where the person's own text comes first."""
        before, after = self.parsed.before, self.parsed.after
        if block is None:
            return before + after
        newline = "\r\n" if "\r\n" in self.text else "\n"
        if before.strip() and not self.parsed.has_block:
            before += newline * (1 if before.endswith("\n") else 2)
        ours = block.text("" if before.strip() else title).replace("\n", newline)
        if blocks.STRAY_BYTE.search(before + after):  # Whatever their encoding is, ASCII fits in.
            ours = ours.encode("ascii", "xmlcharrefreplace").decode()
        return before + ours + after

    def write(self, text: str, keeper: Keeper) -> bool:
        """False, and nothing is written, if someone has saved the file anew since it was read.

        What is written to the old file even later, `keeper` adds to the new one.
        """
        if self.stamp and text != self.text:
            if not self.text:
                time.sleep(_SAVE_SECONDS)  # An editor that saves in place empties the file first.
            wait_for_writer(self.path)
        added = self._added() if disk.stamp(self.path) != self.stamp else b""
        if added is None or (added and text == self.text):
            return False
        target = self.path.resolve() if self.path.is_symlink() else self.path
        if text == self.text:
            if (left_by_a_crash := disk.temporary(target)).exists():
                disk.unlink(left_by_a_crash)
            return True
        old, stamp = self.data + added, None
        new = self._mark + text.encode(self._encoding, errors_for(self._encoding)) + added
        own = Lines(old).own if added or self._encoding != "utf-8" else own_lines(self.parsed)
        if not (text.strip() or added) and target == self.path:
            disk.unlink(disk.temporary(target))
            keeper.remove(target, old, own)
        elif not (stamp := keeper.replace(target, old if self.stamp else None, new, own)):
            return False
        self.stamp = stamp
        return True

    def _added(self) -> bytes | None:
        """None unless text was only appended. A steady appender must not hold us off for good."""
        with suppress(FileNotFoundError):
            if self.data and (data := self.path.read_bytes()).startswith(self.data):
                added = data[len(self.data) :]
                return None if b"<!--" in added.replace(b"\0", b"") else added
        return None
