"""Recognises a text that repeats what is being forgotten, in the same words or in others."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from typing import Generic, NamedTuple, TypeVar

from openclaw_memory.knowledge.everyday import EVERYDAY
from openclaw_memory.search.analysis import terms

T = TypeVar("T", bound=Hashable)

_SENTENCES = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")
_LATER_WORD = re.compile(r"(?<=\w )[^\W\d_][\w-]{2,}")
_CODE = re.compile(r"(?=\D*\d)\w{5,}")
_NO_CODE = re.compile(r"[a-z]{4,}\d\d?|\d{1,4}[a-z]{1,4}|\d\d?0{3,}|20\d\d[01]\d[0-3]\d")
"""Versions, measures, round numbers and dates come up anywhere: python3, 500mg, 10000."""
_TO_THE_PERSON = re.compile(r"\byou(?:r|'re|rs)?\b", re.IGNORECASE)
_OF_ONESELF = re.compile(r"\b(?:i|my|we|our)\b", re.IGNORECASE)
_FRAMING = frozenset(terms("remember please actually now note btw fyi hi hey thanks ok okay"))
_STEM_LETTERS = 6
"""Words are compared by their start, so that "allergy" echoes "allergic"."""
_EVERYDAY = frozenset(term[:_STEM_LETTERS] for term in EVERYDAY)
_NEARLY_ALL, _MOST, _SOME = 0.75, 0.66, 0.4
_BRIEF = 4


class _Secret(NamedTuple):
    """One sentence that is being forgotten."""

    words: frozenset[str]
    telling: frozenset[str]
    """Without those that come up in any chat."""
    values: frozenset[str]
    """The words that carry it: its numbers and names, or else a fact's last telling word."""
    names: frozenset[str]
    is_personal: bool
    """A fact, or a statement about oneself. Even a passing mention gives those away."""
    codes: frozenset[str]


class Echoes(Generic[T]):
    """Each test answers with the sources that a text gives away."""

    def __init__(self) -> None:
        self._sources: dict[_Secret, set[T]] = {}
        self._by_value: defaultdict[str, list[_Secret]] = defaultdict(list)
        self._by_word: defaultdict[str, list[_Secret]] = defaultdict(list)

    def add(self, source: T, text: str, *, is_fact: bool = False) -> None:
        """A sentence such as "good morning" is too common to trace, unless it is a fact."""
        for sentence in set(_SENTENCES.split(text)):
            secret = _secret(sentence, is_fact)
            fewest = 1 if is_fact else 2 if secret.values else 3
            if not secret.codes and (len(secret.words) < fewest or not secret.telling):
                continue
            if secret not in self._sources:
                for word in secret.values or _rarest(secret.telling):
                    self._by_value[word].append(secret)
                for word in secret.words:
                    self._by_word[word].append(secret)
            self._sources.setdefault(secret, set()).add(source)

    def __bool__(self) -> bool:
        return bool(self._sources)

    def touches(self, text: str) -> bool:
        """A quick test, true of all that `quoted_in` and `echoed_in` find."""
        return not self._by_value.keys().isdisjoint(_words(text))

    def quoted_in(self, text: str) -> set[T]:
        """The text has most of a forgotten sentence, or a code from it."""
        return self._sources_of(
            secret
            for _, words in _sentences(text)
            for secret in self._valued(words)
            if _repeats(secret, words)
        )

    def echoed_in(self, reply: str, question: str) -> set[T]:
        """A reply gives a forgotten name or number away, alone or together with its question."""
        asked, is_brief = frozenset(_words(question)), len(_words(reply)) <= _BRIEF
        found = []
        for _, words in _sentences(reply):
            for secret in self._valued(words):
                told = (secret.values & words) - asked
                context = len(secret.words & (words | asked))
                if (
                    _repeats(secret, words)
                    or (told and context >= max(2, _SOME * len(secret.words)))
                    or (told & secret.names and secret.is_personal and is_brief)
                ):
                    found.append(secret)
        return self._sources_of(found)

    def told_back_in(self, reply: str, question: str) -> set[T]:
        """The further signs in a reply to whoever said it, where "my" and "your" are theirs.

        Either it says a forgotten thing of them, or they asked about a forgotten sentence and it
        draws on the rest of that. The second needs no capital or digit, so it suits any script.
        """
        asked = frozenset(_words(question))
        shared = Counter(secret for word in asked for secret in self._by_word.get(word, ()))
        about = [secret for secret, count in shared.items() if count > len(asked) / 2]
        found: list[_Secret] = []
        for sentence, words in _sentences(reply):
            if _TO_THE_PERSON.search(sentence):
                found += (s for s in self._valued(words) if _ties_to_them(s, words, asked))
            for secret in about:
                is_drawn_on = len(secret.words & words) >= _MOST * len(words)
                if is_drawn_on and (secret.telling & words) - asked:
                    found.append(secret)
        return self._sources_of(found)

    def _valued(self, words: frozenset[str]) -> set[_Secret]:
        return {secret for word in words for secret in self._by_value.get(word, ())}

    def _sources_of(self, secrets: Iterable[_Secret]) -> set[T]:
        return {source for secret in set(secrets) for source in self._sources[secret]}


def _sentences(text: str) -> list[tuple[str, frozenset[str]]]:
    return [(sentence, frozenset(_words(sentence))) for sentence in _SENTENCES.split(text)]


def _rarest(telling: frozenset[str]) -> list[str]:
    """Enough of the longest words that a text which has most of them all has one of these."""
    longest_first = sorted(telling, key=lambda word: (-len(word), word))
    return longest_first[: int((1 - _MOST) * len(telling)) + 1]


def _repeats(secret: _Secret, words: frozenset[str]) -> bool:
    shared, whole = len(secret.words & words), len(secret.words)
    if not secret.values:  # Small talk is much alike, so it has to be nearly word for word.
        told = len(secret.telling & words)
        return shared == whole or told >= max(3, _NEARLY_ALL * len(secret.telling))
    is_most = shared >= max(2, _MOST * whole) and bool(secret.values & words)
    return is_most or bool(secret.codes & words)


def _ties_to_them(secret: _Secret, words: frozenset[str], asked: frozenset[str]) -> bool:
    told = secret.telling & words
    is_most = len(told) >= _MOST * len(secret.telling) and len(secret.words & words) >= 2
    return secret.is_personal and bool((told if is_most else told & secret.names) - asked)


def _secret(sentence: str, is_fact: bool) -> _Secret:
    words = _words(sentence)
    telling = [word for word in words if word not in _EVERYDAY]
    capitalised = " ".join(word for word in _LATER_WORD.findall(sentence) if word[0].isupper())
    names = frozenset(_words(capitalised) or (telling if is_fact and len(words) == 1 else ()))
    numbers = frozenset(word for word in words if not word.isalpha())
    codes = filter(_CODE.fullmatch, numbers)
    is_brief_and_theirs = len(words) == 2 and "my" in sentence.lower().split()
    last = frozenset(telling[-1:] if is_fact or is_brief_and_theirs else ())
    return _Secret(
        words=frozenset(words),
        telling=frozenset(telling) | names,
        values=(names | numbers) or last,
        names=names,
        is_personal=is_fact or bool(_OF_ONESELF.search(sentence) and not sentence.endswith("?")),
        # Sent alone, it may be a password however plain it looks.
        codes=frozenset(w for w in codes if len(words) == 1 or not _NO_CODE.fullmatch(w)),
    )


def _words(text: str) -> list[str]:
    found = (term for term in terms(text) if term not in _FRAMING)
    return [term[:_STEM_LETTERS] if term.isalpha() and len(term) < 10 else term for term in found]
