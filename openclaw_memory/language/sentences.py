"""Where sentences end."""

import re
from collections.abc import Iterator

from openclaw_memory.language.vocabulary import any_of

_UNSPACED_ENDS = "。！？؟।"
_END = re.compile(rf"(?<![.!?])[.!?]++[\"'”’»)]*+(?!\S)|[{_UNSPACED_ENDS}]+[”」』）]*|[\n\r]|\Z")
_ABBREVIATION = re.compile(rf"\b(?:{any_of('abbreviations')}|[^\W\d]\.[^\W\d])\.\Z", re.IGNORECASE)
_LONGEST_ABBREVIATION = 12


def sentence_spans(text: str) -> Iterator[tuple[int, int]]:
    """Stripped, and never empty. A line break ends a sentence; "dr. patel" and "e.g." do not."""
    start = 0
    for mark in _END.finditer(text):
        end = mark.end()
        if mark[0] == "." and _ABBREVIATION.search(text, max(end - _LONGEST_ABBREVIATION, 0), end):
            continue
        if sentence := text[start:end].lstrip():
            start = end - len(sentence)
            yield start, start + len(sentence.rstrip())
        start = end


def rough_sentences(text: str) -> list[str]:
    """Several times faster, for what runs on every message. It cuts after abbreviations too."""
    text = text.replace(". ", ".\n").replace("! ", "!\n").replace("? ", "?\n")
    if not text.isascii():
        for mark in _UNSPACED_ENDS:
            text = text.replace(mark, mark + "\n")
    return text.split("\n")
