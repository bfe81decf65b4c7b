"""A file as lines, of which some are a person's own, for telling what one copy of it lacks."""

import codecs
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cached_property
from hashlib import blake2b
from json import detect_encoding
from pathlib import Path

from openclaw_memory.markdown import blocks

_BYTE_ORDER = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def mark_and_encoding(data: bytes) -> tuple[bytes, str]:
    mark = next((mark for mark in _BYTE_ORDER if data.startswith(mark)), b"")
    # A hole, left by a power cut or by a writer past the end, is not a sign of UTF-32.
    unmarked = "utf-8" if data.startswith(b"\0\0") else detect_encoding(data)
    return mark, _BYTE_ORDER.get(mark, unmarked)


def errors_for(encoding: str) -> str:
    """The handler with which bytes that are no text are written back as they were read."""
    return "surrogateescape" if encoding == "utf-8" else "surrogatepass"


def own_lines(parsed: blocks.Parsed) -> list[str]:
    """With the new wording of any of ours that were edited."""
    edited = (f"- {line.text}" for line in parsed.lines if line.is_edited)
    return [*parsed.before.splitlines(), *parsed.after.splitlines(), *edited]


def counted(lines: Iterable[str]) -> Counter[str]:
    return Counter(_digest(line) for line in lines if line.strip())


class Lines:
    def __init__(self, data: bytes) -> None:
        self._mark, self._encoding = mark_and_encoding(data)
        errors = "surrogateescape" if self._encoding == "utf-8" else "replace"
        self._text = data.removeprefix(self._mark).decode(self._encoding, errors)

    @classmethod
    def of(cls, path: Path) -> "Lines":
        with suppress(FileNotFoundError):
            return cls(path.read_bytes())
        return cls(b"")

    @cached_property
    def own(self) -> list[str]:
        text = self._text.replace("\0", "")
        parsed = blocks.parse(text)
        if blocks.MARKER.startswith(text) or (parsed.has_block and blocks.END not in text):
            parsed = blocks.parse(text[: text.rfind("\n") + 1])  # One of ours may be cut short.
        lines = own_lines(parsed)
        return lines if any(map(str.strip, lines)) else []

    @cached_property
    def counts(self) -> Counter[str]:
        return counted(self.own)

    def own_bytes(self) -> bytes:
        return self._mark + self._encode("".join(f"{line}\n" for line in self.own))

    def last(self, wanted: Counter[str]) -> list[str]:
        """These lines in their order, each with the empty line that came before it."""
        wanted, found, follows = wanted.copy(), list[str](), False
        for line in reversed(self.own):
            if not line:
                found += [line] * follows
            follows = wanted[digest := _digest(line)] > 0
            if follows:
                wanted[digest] -= 1
                found.append(line)
        return found[::-1]

    def continuation(self, lines: Iterable[str]) -> bytes:
        """The bytes that add these lines to this file."""
        newline = "\r\n" if "\r\n" in self._text else "\n"
        start = newline if self._text and not self._text.endswith("\n") else ""
        return self._encode(start + "".join(line + newline for line in lines))

    def blanks(self, also: Collection[str]) -> list[tuple[int, bytes]]:
        """Offsets, and the spaces that overwrite the lines that are ours or have these digests."""
        space, offset, found = self._encode(" "), len(self._mark), []
        for row in self._text.splitlines(keepends=True):
            line = row.rstrip("\r\n")
            digest = _digest(line)
            if line.strip() and (digest in also or digest not in self.counts):
                found.append((offset, space * (len(self._encode(line)) // len(space))))
            offset += len(self._encode(row))
        return found

    def _encode(self, text: str) -> bytes:
        return text.encode(self._encoding, errors_for(self._encoding))


def _digest(line: str) -> str:
    bare = line.replace("\0", "").rstrip()
    return blake2b(bare.encode(errors="surrogatepass"), digest_size=8).hexdigest()
