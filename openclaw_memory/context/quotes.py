"""Stored text ready to be quoted, and whether it would only repeat what the prompt says."""

import re
from itertools import compress
from typing import NamedTuple

from openclaw_memory.capture.cleaning import without_data
from openclaw_memory.context.lines import as_line
from openclaw_memory.core.cache import memo
from openclaw_memory.core.records.parts import inline, own_text
from openclaw_memory.language.analysis import term_set
from openclaw_memory.language.cues import ASKS, cues_in, is_negative
from openclaw_memory.language.sentences import rough_sentences
from openclaw_memory.language.tokens import estimate_tokens
from openclaw_memory.search.excerpts import Forms, excerpt

_DIGIT = re.compile(r"\d")
_LONG_ENOUGH_TO_DIFFER = 12
_VOICES, _PLEASANTRIES = 2, 2
_NAMING = re.compile(r"(?<=[^.!?] )[A-ZÀ-ÞА-Я]\S*|\d\S*")


class Gist(NamedTuple):
    terms: frozenset[str]
    text: str

    @classmethod
    def of(cls, text: str) -> "Gist":
        return cls(term_set(text) or frozenset([text]), text)

    def repeats(self, earlier: "Gist") -> bool:
        """A denial, or another number, is news."""
        if len(self.terms) < _LONG_ENOUGH_TO_DIFFER:
            if not self.terms <= earlier.terms:
                return False
        elif len(new := self.terms - earlier.terms) * 10 > len(self.terms) or any(
            map(_DIGIT.search, new)
        ):
            return False
        if len(self.terms) * 5 < len(earlier.terms) * 2:
            return False
        return self.text == earlier.text or is_negative(self.text) == is_negative(earlier.text)


class Quote(NamedTuple):
    text: str
    """Safe as one line."""
    tokens: int
    gist: Gist


def quoted(text: str, forms: Forms, budget: int) -> Quote:
    """All of `text` if it is within the budget, or else the passage that matches best."""
    text = without_data(text)  # An earlier version stored it.
    if len(text) <= budget * 4 and (whole := quoted_whole(text)).tokens <= budget:
        return whole
    return quoted_whole(excerpt(text, forms, budget))


@memo(longest=2000, chars=500_000)
def quoted_whole(text: str) -> Quote:
    line = as_line(inline(text))
    return Quote(line, estimate_tokens(line), Gist.of(line))


@memo(longest=2000, chars=200_000)
def asking_part(text: str) -> str:
    sentences = rough_sentences(own_text(text)[-2000:])
    return " ".join(part for part in sentences if cues_in(part) & ASKS) or text


class Said:
    def __init__(self) -> None:
        self._gists: list[tuple[Gist, str | None]] = []
        self._each: list[frozenset[str]] = []
        self._terms: set[str] = set()

    @property
    def is_empty(self) -> bool:
        return not self._gists

    def add(self, gist: Gist, speaker: str | None = None) -> None:
        self._gists.append((gist, speaker))
        self._each.append(gist.terms)
        self._terms |= gist.terms

    def covers(self, gist: Gist, speaker: str | None = None) -> bool:
        """A second person who says the same does not repeat the first, but a third does."""
        if len(gist.terms - self._terms) * 10 > len(gist.terms):
            return False
        is_short = len(gist.terms) < _LONG_ENOUGH_TO_DIFFER
        is_alike = gist.terms.issubset if is_short else gist.terms.intersection
        alike = compress(self._gists, map(is_alike, self._each))
        voices = [who for earlier, who in alike if gist.repeats(earlier)]
        return len(voices) >= _VOICES or any(None in (w, speaker) or w == speaker for w in voices)

    def is_echoed_by(self, gist: Gist) -> bool:
        """Whether it says one of these back, with a word or two of its own that name nothing."""
        for earlier in compress(self._each, map(gist.terms.issuperset, self._each)):
            if len(new := gist.terms - earlier) <= min(_PLEASANTRIES, len(earlier)):
                return new.isdisjoint(term_set(" ".join(_NAMING.findall(gist.text))))
        return False


@memo(longest=100_000, chars=300_000)
def said_in(words: str) -> Said:
    said = Said()
    for line in filter(None, words.splitlines()):
        said.add(Gist.of(line))
    return said
