"""Tells when a text would only say again what the prompt already says."""

import re
from functools import lru_cache
from typing import NamedTuple

from openclaw_memory.search.analysis import terms

_NEGATION = re.compile(
    r"n['’]t\b|\b(?:no|not|dont|cant|cannot|nicht|não|pas|non|niet|nie|inte|не|нет)\b|[不没]|ない|ません",
    re.IGNORECASE,
)
_DIGIT = re.compile(r"\d")
_LONG_ENOUGH_TO_DIFFER = 12


class Gist(NamedTuple):
    terms: frozenset[str]
    is_negative: bool
    speaker: str | None

    @classmethod
    def of(cls, text: str, speaker: str | None = None) -> "Gist":
        return cls(frozenset(terms(text) or [text]), bool(_NEGATION.search(text)), speaker)

    def repeats(self, earlier: "Gist") -> bool:
        """Two people saying the same, a denial or another number are all news."""
        if len(self.terms) < _LONG_ENOUGH_TO_DIFFER:
            if not self.terms <= earlier.terms:
                return False
        elif len(new := self.terms - earlier.terms) * 10 > len(self.terms) or any(
            map(_DIGIT.search, new)
        ):
            return False
        return (
            len(self.terms) * 5 >= len(earlier.terms) * 2
            and self.is_negative == earlier.is_negative
            and (self.speaker == earlier.speaker or None in (self.speaker, earlier.speaker))
        )


class Said:
    """Gists, found by term so that a long boot costs no more than a short one."""

    def __init__(self) -> None:
        self._by_term: dict[str, list[Gist]] = {}

    def add(self, gist: Gist) -> None:
        for term in gist.terms:
            self._by_term.setdefault(term, []).append(gist)

    def covers(self, gist: Gist) -> bool:
        shared = self._by_term.keys() & gist.terms
        if len(shared) * 10 < len(gist.terms) * 9:
            return False
        rarest = sorted((self._by_term[term] for term in sorted(shared)), key=len)[:3]
        return any(gist.repeats(earlier) for gists in rarest for earlier in gists)


@lru_cache(maxsize=32)
def said_in(boot: str) -> Said:
    said = Said()
    for line in boot.splitlines():
        said.add(Gist.of(line))
    return said
