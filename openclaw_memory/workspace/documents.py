"""A file that holds our block. Every byte that a person put in it is written back as it was."""

import codecs
import stat
import time
from contextlib import suppress
from pathlib import Path

from openclaw_memory import disk
from openclaw_memory.workspace import blocks

_SAVE_SECONDS = 0.05
_BYTE_ORDER = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


class Document:
    """The file as it was when this was made. The caller holds the lock on file views to write."""

    def __init__(self, path: Path, *, is_as_drawn: bool = False) -> None:
        self.path, self.stamp = path, disk.stamp(path)
        data = b""
        with suppress(FileNotFoundError):
            data = path.read_bytes()
        self._mark = next((mark for mark in _BYTE_ORDER if data.startswith(mark)), b"")
        encoding = _BYTE_ORDER.get(self._mark) or disk.encoding_of(data)
        self.text, self._encoding = _decode(data.removeprefix(self._mark), encoding)
        self.parsed = (blocks.around if is_as_drawn else blocks.parse)(self.text)

    def with_block(self, block: blocks.Block | None, title: str = "") -> str:
        """The title is left out where the person's own text comes first."""
        before, after = self.parsed.before, self.parsed.after
        if block is None:
            return before + after
        newline = "\r\n" if "\r\n" in self.text else "\n"
        if before.strip() and not self.parsed.has_block:
            before += newline * (1 if before.endswith("\n") else 2)
        return before + block.text("" if before.strip() else title).replace("\n", newline) + after

    def write(self, text: str) -> bool:
        """False, and nothing is written, if someone has saved the file since it was read."""
        if self.stamp and text and not self.text:
            time.sleep(_SAVE_SECONDS)  # An editor that saves in place empties the file first.
        if disk.stamp(self.path) != self.stamp:
            return False
        if text == self.text:
            return True
        target = self.path.resolve() if self.path.is_symlink() else self.path
        if not text.strip() and target == self.path:
            disk.unlink(target)
            disk.unlink(target.with_name(f".{target.name}.tmp"))
        else:
            mode = stat.S_IMODE(target.stat().st_mode) if self.stamp else None
            # A file that holds a person's own text cannot be drawn again after a power cut.
            is_theirs = bool((self.parsed.before + self.parsed.after).strip())
            errors = "surrogateescape" if self._encoding == "utf-8" else "xmlcharrefreplace"
            disk.replace(
                target, self._mark + text.encode(self._encoding, errors), durable=is_theirs
            )
            if mode is not None:
                target.chmod(mode)
        self.stamp, self.text = disk.stamp(self.path), text
        return True


def _decode(data: bytes, encoding: str) -> tuple[str, str]:
    """The text, and an encoding in which it gives the same bytes back."""
    if encoding != "utf-8":
        return data.decode(encoding, "replace"), encoding
    with suppress(UnicodeDecodeError):
        return data.decode(), "utf-8"
    if data.decode(errors="ignore").isascii():
        with suppress(UnicodeDecodeError):
            return data.decode("cp1252"), "cp1252"
    return data.decode(errors="surrogateescape"), "utf-8"
