"""Recognises a text that repeats what is being forgotten, in the same words or in others."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from openclaw_memory.search.analysis import terms

_SENTENCES = re.compile(r"(?<=[.!?。！？])\s+|\n+")
_NAME = re.compile(r"(?<=\w )[A-Z][\w-]{2,}")
_CODE = re.compile(r"(?=\D*\d)\w{5,}")
_TO_THE_PERSON = re.compile(r"\byou(?:r|'re|rs)?\b", re.IGNORECASE)
_FRAMING = frozenset(terms("remember please actually now note btw fyi hi hey thanks ok okay"))
_STEM_LETTERS = 6
"""Words are compared by their start, so that "allergy" echoes "allergic"."""
_MOST, _SOME = 0.66, 0.4
_BRIEF = 4


class _Secret(NamedTuple):
    """One sentence that is being forgotten."""

    words: frozenset[str]
    values: frozenset[str]
    """The words that carry it: its numbers and names, or else its last word."""
    names: frozenset[str]
    codes: frozenset[str]


class Echoes:
    def __init__(self, texts: Iterable[str], facts: Iterable[str] = ()) -> None:
        """A sentence such as "good morning" is too common to trace, unless it is in `facts`."""
        self._holding: defaultdict[str, list[_Secret]] = defaultdict(list)
        for sentences, least in ((texts, 3), (facts, 1)):
            for sentence in {part for text in sentences for part in _SENTENCES.split(text)}:
                secret = _secret(sentence)
                is_specific = len(secret.words) == 2 and (
                    secret.names or not all(map(str.isalpha, secret.words))
                )
                if len(secret.words) >= least or is_specific or secret.codes:
                    for word in secret.values | secret.codes:
                        self._holding[word].append(secret)

    def __bool__(self) -> bool:
        return bool(self._holding)

    def touches(self, text: str) -> bool:
        """A quick test that is true of every echo."""
        return not self._holding.keys().isdisjoint(_words(text))

    def quoted_in(self, text: str) -> bool:
        """Whether the text has most of a forgotten sentence, or a code from it."""
        return any(
            _repeats(secret, words)
            for _, words in self._sentences(text)
            for secret in self._secrets(words)
        )

    def echoed_in(self, reply: str, question: str) -> bool:
        """Whether a reply gives a forgotten thing away, alone or as the answer to its question."""
        asked, is_brief = frozenset(_words(question)), len(_words(reply)) <= _BRIEF
        for sentence, words in self._sentences(reply):
            is_personal = bool(_TO_THE_PERSON.search(sentence))
            for secret in self._secrets(words):
                told = (secret.values & words) - asked
                context = len(secret.words & (words | asked))
                if (
                    _repeats(secret, words)
                    or (told and context >= max(2, _SOME * len(secret.words)))
                    or (told & secret.names and (is_personal or is_brief))
                ):
                    return True
        return False

    @staticmethod
    def _sentences(text: str) -> list[tuple[str, frozenset[str]]]:
        return [(sentence, frozenset(_words(sentence))) for sentence in _SENTENCES.split(text)]

    def _secrets(self, words: frozenset[str]) -> Iterable[_Secret]:
        return {secret for word in words for secret in self._holding.get(word, ())}


def _repeats(secret: _Secret, words: frozenset[str]) -> bool:
    shared = secret.words & words
    is_most = len(shared) >= max(2, _MOST * len(secret.words)) and bool(secret.values & words)
    return is_most or bool(secret.codes & words)


def _secret(sentence: str) -> _Secret:
    words = _words(sentence)
    names = frozenset(_words(" ".join(_NAME.findall(sentence))) or words[:1] * (len(words) == 1))
    numbers = frozenset(word for word in words if not word.isalpha())
    values = (names | numbers) or frozenset(words[-1:])
    return _Secret(frozenset(words), values, names, frozenset(filter(_CODE.fullmatch, words)))


def _words(text: str) -> list[str]:
    found = (term for term in terms(text) if term not in _FRAMING)
    return [term[:_STEM_LETTERS] if term.isalpha() and len(term) < 10 else term for term in found]
