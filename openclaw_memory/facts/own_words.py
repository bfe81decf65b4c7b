"""Cuts a message into the sentences that are its sender's own."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from openclaw_memory.language import acts
from openclaw_memory.language.sentences import sentence_spans

READ_CHARS = 3000
"""People speak for themselves at the start of a message. What runs on past this was pasted."""

_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_QUOTATION = re.compile(r"(?<!\w)[\"“«„「][^\"“”«»„「」\n]{12,600}[\"”»“」]")
_SALUTATION = re.compile(r"^[^\W\d][^\n,]{1,40}[,，][ \t]*\n", re.MULTILINE)
_ITEM = re.compile(r"[ \t]*(?:[-*•+]|\d{1,2}[.)])[ \t]+")
_LETTER_CHARS = 60


class Span(NamedTuple):
    start: int
    end: int
    items: tuple["Span", ...] = ()
    """If it is a list with its heading, each item."""

    def of(self, text: str) -> str:
        return text[self.start : self.end]


def own_sentences(text: str) -> Sequence[Span]:
    """Of a message's `own_text`, without code, letters and bare quotations.

    A list comes whole, with the line before it.
    """
    is_cut, text = len(text) > READ_CHARS, text[:READ_CHARS]
    own = plain = text[: _start_of_letter(text)]
    if "```" in plain:
        own = plain = _CODE.sub(lambda found: "\n" * len(found[0]), plain)
    if _may_quote(plain):
        own, plain = unquoted(plain), _QUOTATION.sub(_as_one_word, plain)
    taken, spans = 0, []
    for start, end in sentence_spans(plain):
        if start < taken or (is_cut and end == len(text)) or not own[start:end].strip():
            continue
        items = tuple(_items(plain, end)) if plain[end - 1] in ":：" else ()
        taken = items[-1].end if items else end
        bullet = _ITEM.match(plain, start, end)
        spans.append(Span(bullet.end() if bullet else start, taken, items))
    return spans


def unquoted(text: str) -> str:
    """With blanks for its quotations, which a sentence keeps but must not be judged by."""
    return _QUOTATION.sub(lambda found: " " * len(found[0]), text) if _may_quote(text) else text


def _may_quote(text: str) -> bool:
    return '"' in text or not text.isascii()


def _as_one_word(quotation: re.Match[str]) -> str:
    """It ends its sentence only if its own last words do."""
    last = quotation[0][-2]
    return "_" * (len(quotation[0]) - 1) + (last if last in ".!?。！？" else "_")


def _start_of_letter(text: str) -> int:
    """ "Hi there," on a line of its own may open the sender's own note, but only at the start."""
    found = [acts.LETTER.within(text)]
    if "\n" in text:
        found += _SALUTATION.search(text, 1), _signed_letter(text)
    starts = (it.start() for it in found if it and len(text) - it.end() > _LETTER_CHARS // 3)
    return min(starts, default=len(text))


def _signed_letter(text: str) -> re.Match[str] | None:
    """It greets by name, and signs off on a line of its own."""
    opening = _SALUTATION.match(text)
    is_signed = opening and len(text) > _LETTER_CHARS and len(text.rpartition("\n")[2].split()) <= 3
    return opening if is_signed else None


def _items(text: str, heading_end: int) -> Iterator[Span]:
    start = heading_end
    for line in text[heading_end:].splitlines(keepends=True):
        if bullet := _ITEM.match(line):
            if line[bullet.end() :].strip():
                yield Span(start + bullet.end(), start + len(line.rstrip()))
        elif line.strip():
            return
        start += len(line)
