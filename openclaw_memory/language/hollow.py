"""Replies of the bot's that would only mislead it later."""

import re
from datetime import date

from openclaw_memory.language import cues
from openclaw_memory.language.analysis import fold, terms, terms_for
from openclaw_memory.language.dates import days_meant
from openclaw_memory.language.sentences import rough_sentences
from openclaw_memory.language.vocabulary import any_of

LONGEST = 400

_KNOWING = terms_for("knowing")
_OF_NO_SUBSTANCE = _KNOWING | terms_for("framing") | terms_for("small_talk") | terms_for("everyday")
_THE_MOMENT = terms_for("the_moment") | terms_for("time_words") | terms_for("small_talk")
_BUT = re.compile(rf"\b{any_of('but')}\b")
_CLOCK = re.compile(r"\d:\d\d")
_SPARE_TERMS = 2
_TERMS_OF_A_DATE = 4
"""More than any way of writing one takes in Latin letters."""


def is_hollow(text: str, today: date, its_terms: list[str] | None = None) -> bool:
    """Whether it says only that it does not know, or what day or time it is."""
    if len(text) > LONGEST:
        return False
    said = set(its_terms or terms(text))
    return (bool(said & _KNOWING) and _knows_nothing(text)) or _tells_the_time(text, said, today)


def _knows_nothing(text: str) -> bool:
    clauses = [part for it in rough_sentences(fold(text)) for part in _BUT.split(it)]
    rest = [it for it in clauses if _KNOWING.isdisjoint(terms(it)) or not cues.is_negative(it)]
    told = {term for it in rest if not cues.cues_in(it) & cues.ASKS for term in terms(it)}
    return len(rest) < len(clauses) and len(told - _OF_NO_SUBSTANCE) <= _SPARE_TERMS


def _tells_the_time(text: str, said: set[str], today: date) -> bool:
    others = {term for term in said - _THE_MOMENT if not term[0].isdigit()}
    if sum(map(str.isascii, others)) > _TERMS_OF_A_DATE:
        return False
    if not any(map(str.isdigit, text)) and not cues.cues_in(text) & cues.TIME:
        return False
    meant = days_meant(text, today)
    if others.difference(terms(" ".join(it.phrase for it in meant))):
        return False
    if meant:
        return all(any(first == today for first, _ in it.readings) for it in meant)
    return bool(_CLOCK.search(text) and cues.points_back(text))
