"""Text to terms, in any language and with no setting.

A word always gives the same terms, whatever surrounds it, so a short query cannot be analysed
differently from the message that it seeks. The script picks the stemmer. Latin script gets the
English one, and the endings of its other languages are matched at query time (see variants.py).
"""

import re
import threading
import unicodedata
from collections.abc import Iterator
from itertools import chain
from operator import add

import Stemmer

from openclaw_memory.core.cache import memo
from openclaw_memory.language.languages import BASE_FORMS, STOP_WORDS
from openclaw_memory.language.vocabulary import any_of, words_for

_HAN = "\u3005\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0003134f"
_KANA = "\u3041-\u3096\u30a1-\u30fa\u30fc"
_HANGUL = "\uac00-\ud7a3"
_SOUTHEAST_ASIAN = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3"
UNSPACED = _HAN + _KANA + _HANGUL + _SOUTHEAST_ASIAN
SPACED = "\x00-\u0e00\u10a0-\u10ff\u1200-\u139f"
"""The blocks of scripts with spaces. Each mention of `UNSPACED` takes `re` a millisecond more."""

# `\w` leaves out the vowel signs of Indic scripts.
_LETTER = rf"(?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])"
_RUN = re.compile(rf"([{UNSPACED}]+)|({_LETTER}++(?:(?:[-_./:@']|(?<=\d),(?=\d)){_LETTER}++)*+)")
_WORD = re.compile(rf"[{UNSPACED}]+|{_LETTER}+")
_ASCII_WORD = re.compile("[a-z0-9]+")
_JOINER = re.compile(r"[-_./:@',]")
_CLITIC = re.compile(f"'{any_of('clitic_endings')}$|^{any_of('elisions')}'")
_CAMEL_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_NUMBER = re.compile(r"\d[\d.,:]*")
_NUMBER_WITH_UNIT = re.compile(r"(\d+)([a-z]{1,4})")
_SYLLABLE = re.compile(r".[\u0e31\u0e34-\u0e3a\u0e47-\u0e4e\u0eb1\u0eb4-\u0ebc\u0ec8-\u0ecd]*")
# Accents, Hebrew and Arabic vowel points, and invisible characters. The breve of й is a letter's.
_DROPPED = re.compile(
    "(?<!и)\u0306|[\u0300-\u0305\u0307-\u036f\u0591-\u05bd\u05bf-\u05c7\u064b-\u065f\u0640"
    "\u00ad\u200b-\u200f\u2060\ufe0f\ufeff]"
)
_PLAIN_LETTERS = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'", "ʼ": "'", "‘": "'"}
)
_STEMMER_BY_SCRIPT = (
    ("\u0370", "\u03ff", "greek"),
    ("\u0400", "\u04ff", "russian"),
    ("\u0530", "\u058f", "armenian"),
    ("\u0600", "\u06ff", "arabic"),
    ("\u0900", "\u097f", "hindi"),
    ("\u0b80", "\u0bff", "tamil"),
)
_LONGEST_WORD = 64
_FUNCTION_CHARACTERS, _GRAMMAR_PAIRS = words_for("function_characters"), words_for("grammar_pairs")

_stemmers = threading.local()


def terms(text: str) -> list[str]:
    """The folded, stemmed content words of `text`, in order."""
    return list(chain.from_iterable(map(terms_of_chunk, text.split())))


@memo(longest=600, chars=600_000)
def term_set(text: str) -> frozenset[str]:
    """For texts that are compared again and again."""
    return frozenset(terms(text))


def terms_for(key: str) -> frozenset[str]:
    """The terms of a list of the vocabulary."""
    return frozenset(terms(" ".join(words_for(key))))


def words(text: str) -> list[str]:
    """Every word of `text`, folded but not stemmed."""
    return (_ASCII_WORD if text.isascii() else _WORD).findall(fold(text))


def fold(text: str) -> str:
    """`text` without differences of case, accent or width."""
    if text.isascii():
        return text.lower()
    bare = _DROPPED.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_PLAIN_LETTERS)


def fold_in_place(text: str) -> str:
    """Folded as far as leaves each character at its position."""
    return text.lower() if text.isascii() else _fold_each(text)


@memo(longest=1000, chars=20_000)
def _fold_each(text: str) -> str:
    return "".join(map(_fold_one, text))


@memo(longest=1, chars=200_000)
def _fold_one(character: str) -> str:
    return folded if len(folded := fold(character)) == 1 else character


def stem(word: str, language: str) -> str:
    # A stemmer has state, so each thread has its own.
    stemmers = _stemmers.__dict__
    if language not in stemmers:
        stemmers[language] = Stemmer.Stemmer(language, 0)
    return str(stemmers[language].stemWord(word))


@memo(longest=24, chars=1_500_000)
def terms_of_chunk(chunk: str) -> tuple[str, ...]:
    """The terms of a run of text without white space."""
    found: list[str] = []
    for unspaced, compound in _RUN.findall(fold(_CAMEL_HUMP.sub("_", chunk))):
        found.extend(_character_grams(unspaced) if unspaced else _compound_terms(compound))
    return tuple(found)


def _compound_terms(compound: str) -> Iterator[str]:
    """An identifier or file name gives its parts and its whole, so that either finds it."""
    if "'" in compound:
        if compound.endswith("n't"):
            return
        compound = _CLITIC.sub("", compound)
    if _NUMBER.fullmatch(compound):
        yield compound.replace(",", "")[:_LONGEST_WORD]
        return
    parts = _JOINER.split(compound)
    if 1 < len(parts) <= 6:
        parts.append("".join(parts))
    for part in parts:
        if part not in STOP_WORDS:
            yield _stem_by_script(part[:_LONGEST_WORD])
            if measure := _NUMBER_WITH_UNIT.fullmatch(part):
                yield measure[1][:_LONGEST_WORD]


def _stem_by_script(word: str) -> str:
    if word.isascii():
        return stem(BASE_FORMS.get(word, word), "english")
    for first, last, language in _STEMMER_BY_SCRIPT:
        if first <= word[0] <= last:
            return stem(word, language) or word
    return word


def _character_grams(run: str) -> Iterator[str]:
    """Overlapping pairs stand in for words where no spaces mark them."""
    if run[0] < "\u3000":
        syllables = _SYLLABLE.findall(run)
        yield from map(add, syllables, syllables[1:]) if len(syllables) > 1 else syllables
        return
    for index, character in enumerate(run):
        # A Han character is often a word, and so is a Korean syllable before its particle.
        stands_alone = character > "\u30ff" and (index == 0 or not _is_hangul(character))
        if stands_alone and character not in _FUNCTION_CHARACTERS:
            yield character
        pair = run[index : index + 2]
        if len(pair) == 2 and not (pair in _GRAMMAR_PAIRS or set(pair) <= _FUNCTION_CHARACTERS):
            yield pair


def _is_hangul(character: str) -> bool:
    return "\uac00" <= character <= "\ud7a3"
