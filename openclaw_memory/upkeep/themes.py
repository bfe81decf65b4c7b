"""What keeps coming up, found without a model."""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator
from typing import NamedTuple

from openclaw_memory.core.records.events import Message
from openclaw_memory.facts.pointing import SHOWN_CHARS
from openclaw_memory.language.analysis import fold, terms_for, terms_of_chunk
from openclaw_memory.language.languages import BASE_FORMS, FUNCTION_WORDS, STOP_WORDS, word_set

_BEFORE_A_NOUN = word_set("""
    a an the my our your his her their this that some any about at for from in into of on with go
    goes going went love like play played do did
""") | (STOP_WORDS - FUNCTION_WORDS["english"])
_AFTER_A_NOUN = {*STOP_WORDS, *BASE_FORMS, "", "near", "today", "yesterday", "last", "next"}
_EVERYDAY = terms_for("everyday")
_FEWEST_OCCASIONS = 3
_PUNCTUATION = "\"'“”‘’()[]*_.,;:!?…"


class Theme(NamedTuple):
    term: str
    word: str
    """As the last of `turns` spells it."""
    turns: list[Message]
    """One from each occasion."""


def keywords(text: str) -> dict[str, str]:
    """The terms that can name a subject, in order, each with the word that it came from."""
    found: dict[str, str] = {}
    for chunk in text[:SHOWN_CHARS].split():
        of_chunk = terms_of_chunk(chunk)
        for term in of_chunk:
            if (
                len(term) >= (3 if term.isascii() else 2)
                and term.isalpha()
                and term not in _EVERYDAY
            ):
                found.setdefault(term, chunk.strip(_PUNCTUATION) if len(of_chunk) == 1 else term)
    return found


def _subjects(text: str) -> Iterator[str]:
    """The keywords that stand where a noun would, which leaves out praise, verbs and greetings."""
    chunks, named = text[:SHOWN_CHARS].split(), keywords(text)
    words = ["", "", *(fold(chunk).strip(_PUNCTUATION) for chunk in chunks), ""]
    for place, chunk in enumerate(chunks):
        two_back, before, word, after = words[place : place + 4]
        is_introduced = (before if before in STOP_WORDS else two_back) in _BEFORE_A_NOUN
        ends_phrase = chunk[-1] in ".!?" or after in _AFTER_A_NOUN or after.endswith("ed")
        if word.endswith(("ful", "ous")):
            continue
        if ((is_introduced or before in _BEFORE_A_NOUN) and ends_phrase) or not word.isascii():
            yield from (term for term in terms_of_chunk(chunk) if term in named)


def _as_written(term: str, text: str) -> str:
    """The word behind a term, with the first part of a name such as "New York"."""
    word = keywords(text)[term]
    name = re.search(rf"(?<=[a-z] )[A-Z][a-z]{{1,20}} {re.escape(word)}", text[:SHOWN_CHARS])
    return name[0] if name and word[0].isupper() else word


def themes(
    turns: Iterable[tuple[Hashable, Message]], limit: int, without: Collection[str] = ()
) -> list[Theme]:
    """The subjects raised on the most occasions. Each turn comes with one, such as its day."""
    raised: dict[str, dict[Hashable, Message]] = defaultdict(dict)
    for occasion, turn in turns:
        for term in _subjects(turn.text):
            raised[term][occasion] = turn
    found: list[Theme] = []
    for term, occasions in sorted(raised.items(), key=lambda entry: -len(entry[1])):
        if len(occasions) < _FEWEST_OCCASIONS or len(found) == limit:
            break
        sources = list(occasions.values())
        if term in without or any(theme.turns == sources for theme in found):
            continue
        word = _as_written(term, sources[-1].text)
        found.append(Theme(term, word, sources))
    return found
