"""Turns a sentence of any language into a row of tokens, which one grammar can then read.

A language's `[when]` table gives its phrases under their meanings, in the words of `_CODES`.
Each token is one letter, so the grammar is regular expressions over those letters.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple
from zoneinfo import available_timezones

from openclaw_memory.language.alarms import WEEKDAYS
from openclaw_memory.language.analysis import UNSPACED, fold_in_place
from openclaw_memory.language.vocabulary import LANGUAGES, meanings_for, named_group, words_for

_PARTS = {"morning": 9, "noon": 12, "afternoon": 15, "evening": 19, "night": 21, "midnight": 0}
_CODES: dict[str, tuple[str, Any]] = {
    "second": ("s", 1), "minute": ("m", 60), "hour": ("h", 3600), "day": ("d", 86_400),
    "week": ("w", 604_800), "month": ("o", 1), "year": ("y", 12),
    **{name: ("W", (number,)) for number, name in enumerate(WEEKDAYS)},
    "weekday": ("W", (0, 1, 2, 3, 4)), "weekend": ("W", (5, 6)),
    "today": ("D", 0), "tomorrow": ("D", 1), "overmorrow": ("D", 2),
    "yesterday": ("D", -1), "ereyesterday": ("D", -2),
    "spring": ("V", 3), "summer": ("V", 6), "autumn": ("V", 9), "winter": ("V", 12),
    "this": ("X", 0), "next": ("X", 1), "previous": ("X", -1), "last": ("l", -1),
    "ago": ("b", None), "earlier": ("z", None), "past": ("J", None), "messages": ("g", None),
    **{name: ("P", hour) for name, hour in _PARTS.items()},
    "am": ("p", 9), "pm": ("p", 15), "at": ("A", None), "oclock": ("O", None),
    "half": ("H", None), "in": ("I", None), "later": ("L", None), "before": ("B", None),
    "every": ("E", None), "on": ("t", None),
    "th": ("T", None), "and": ("&", None), "for": ("F", None), "until": ("u", None),
    "from": ("f", None), "the": ("a", None), "to": ("K", None), "that": ("Q", None),
    "bygone": ("!", None), "filler": ("_", None), "word": (".", None),
}  # fmt: skip
# The others: N a number, C a clock time, G minutes off the hour that follows, M a month by name,
# S a date in figures, Y a year, Z a zone, R the words that ask, q the "'s" of "friday's",
# "," punctuation, and "." any other word.
_LETTER = rf"(?:[^\W\d_{UNSPACED}]|[\u0900-\u0963])"
DAY_CODES = "DWMVdwoy"
_WORD = re.compile(f"{_LETTER}+")
_SPACES = bytes(byte if chr(byte).isalpha() else 32 for byte in range(256))
_IN_FIGURES = re.compile(r"[0-9](?:[-/.][0-9]+[-/.]|st|nd|rd|th|(?<=[12])[09][0-9][0-9])")
_DIGIT = re.compile("[0-9]")
_FIGURES = (
    r"(?P<iso>\d{4}[-/.]\d\d?[-/.]\d\d?)t?",
    r"(?P<date>\d\d?/\d\d?(?:/(?:20)?\d\d)?|\d\d?[-.]\d\d?[-.]20\d\d"
    r"|\d\d?\.(?:0[1-9]|1[0-2]|[1-9])\.)",
    r"(?P<clock>\d\d?[:.hu]\d\d(?::00)?|\d{3,4}(?= ?[ap]\.?m\b)|(?<=at )[0-2]\d[0-5][05])",
    r"(?P<year>(?:19|20)\d\d)(?!s)",
    r"(?P<number>\d{1,4}(?:[.,]\d)?)",
)
_ZONE = (
    r"(?P<zone>\b[a-z]{4,10}/[a-z_/]{3,30}\b|\b(?:utc|gmt) ?[+-]\d\d?\b(?!:)|\butc\b"
    r"|\b(?:(?:new|los|hong|sao|san) )?[a-z]{2,14} time\b)"
)


class Token(NamedTuple):
    code: str
    value: Any
    start: int
    end: int


def tokens(text: str, language: str, asking: tuple[int, int] | None = None) -> list[Token]:
    """Of folded text, without fillers. `asking` is where the words are that ask for a reminder.

    Only with it are zones read, and does a token start at the fillers before it.
    """
    start, end = asking or (0, 0)
    found = [
        *_scan(text, language, 0, start, has_zones=bool(asking)),
        *[Token("R", None, start, end)] * (end > start),
        *_scan(text, language, end, len(text), has_zones=bool(asking)),
    ]
    row: list[Token] = []
    lead = None
    for token in found:
        if token.code == "_":
            lead = token.start if lead is None and asking else lead
        elif row and token.code == row[-1].code == "N" and _adds_up(row[-1], token, text):
            row[-1] = row[-1]._replace(value=row[-1].value + token.value, end=token.end)
        else:
            if row[1:] and row[-1].value == "." and {row[-2].code, token.code} == {"N", "M"}:
                row.pop()  # "3. April", "Jan. 5"
            row.append(token if lead is None else token._replace(start=lead))
            lead = None
    return row


def language_of_days(text: str, codes: str = DAY_CODES) -> str | None:
    """The language in which folded text may hold one of these tokens. Most texts have none."""
    hints, ascii_hints, unspaced = _hints(codes)
    if not text.isascii():
        found = {*hints.keys() & _WORD.findall(text), *unspaced.findall(text)}
    elif not ascii_hints.isdisjoint(words := text.encode().translate(_SPACES).split()):
        found = {*map(bytes.decode, ascii_hints.intersection(words))}
    else:
        found = None
    named = {language for word in found for language in hints[word]} if found else ()
    if found and named != {"en"}:
        votes = Counter(
            code for word in {*_WORD.findall(text)} for code in _speakers().get(word, ())
        )
        votes.update(code for word in found for code in hints[word] if not _WORD.fullmatch(word))
        best = max((code for code in LANGUAGES if code in named), key=votes.__getitem__)
        # "Hier" is yesterday only among French words. Another script speaks for itself.
        if votes[best] == max(votes.values()) or not all(map(str.isascii, found)):
            return best
    figures = _IN_FIGURES if codes == DAY_CODES else _DIGIT
    return "en" if "en" in named or figures.search(text) else None


def day_words(codes: str = DAY_CODES) -> Iterable[str]:
    """A text with none of these and no digit holds none of these tokens."""
    return _hints(codes)[0]


def zone_in(text: str) -> str:
    """The IANA name of the last zone that it names, or of a city that has its own."""
    words = re.findall(r"[a-z_/]+(?:[+-]\d+)?", fold_in_place(text))
    names = (" ".join(words[at : at + size]) for at in range(len(words)) for size in (1, 2))
    return next(filter(None, map(_zone_named, reversed(list(names)))), "")


def _scan(text: str, language: str, start: int, end: int, *, has_zones: bool) -> Iterator[Token]:
    pattern, meanings = _lexicon(language, has_zones), _meanings(language)
    while match := pattern.search(text, start, end):
        kind, said = match.lastgroup, match[match.lastgroup or 0]
        first, start = match.span()
        if kind == "zone" and (zone := _zone_named(said.removesuffix(" time"))):
            yield Token("Z", zone, first, start)
        elif kind == "zone":  # Its words are read one at a time.
            start = first + len(re.split("[ /]", said)[0])
            yield from _scan(text, language, first, start, has_zones=False)
        elif kind == "phrase":
            for code, value in meanings[said]:
                if code == "Z":
                    code, value = ("Z", _zone_named(value)) if has_zones else (".", said)
                yield Token(code, value, first, start)
        else:
            yield Token(*_figure(kind, said), first, start)


def _figure(kind: str | None, said: str) -> tuple[str, Any]:
    if kind == "number":
        return "N", float(said.replace(",", "."))
    if kind == "year":
        return "Y", int(said)
    if kind == "clock":
        digits = re.sub(r"\D", "", said[:5])
        return "C", (int(digits[:-2]), int(digits[-2:]), digits[0] == "0")
    if kind in ("iso", "date"):
        return "S", said
    if said == ":":
        return "Q", None
    return {"mark": ",", "owns": "q"}.get(kind or "", "."), said


def _meaning(word: str) -> tuple[str, Any]:
    """Beside `_CODES`: a number, "+15" for a quarter past, "#3" for March, or a zone."""
    if word[0] in "+-#":
        return "M" if word[0] == "#" else "G", int(word.lstrip("#"))
    if word.isdecimal():
        return "N", int(word)
    return ("Z", word) if "/" in word else _CODES[word]


def _adds_up(tens: Token, ones: Token, text: str) -> bool:
    """As "twenty five" does."""
    is_spelt = not text[tens.end - 1].isdigit() and not text[ones.end - 1].isdigit()
    return is_spelt and tens.value in (10, 20, 30, 40, 50) and ones.value < 10


@cache
def _meanings(language: str) -> dict[str, list[tuple[str, Any]]]:
    def table(key: str) -> dict[str, str]:
        return meanings_for(key, language)

    meanings = {word: f"#{number}" for word, number in table("months").items()}
    for key in ("weekdays", "short_weekdays"):
        meanings |= {word: WEEKDAYS[int(number)] for word, number in table(key).items()}
    meanings |= table("numbers") | table("when")
    return {phrase: [*map(_meaning, words.split())] for phrase, words in meanings.items()}


@cache
def _lexicon(language: str, has_zones: bool) -> re.Pattern[str]:
    edge = rf"(?:(?<!{_LETTER})|(?!{_LETTER}))"
    phrase = rf"{edge}{named_group('phrase', map(re.escape, _meanings(language)))}{edge}"
    figures = rf"(?=\d)(?<![\d$£€#])(?:{'|'.join(_FIGURES)})(?!\d)"
    word = rf"(?P<owns>'s\b)|{_LETTER}+(?:'{_LETTER}+)?|\d+|[{UNSPACED}]"
    marks = r"(?P<mark>[,;:!?，、。]|\.(?!\w)| - )"
    kinds = "|".join((*[_ZONE] * has_zones, figures, phrase, marks, word))
    return re.compile(f"(?! [^-])(?:{kinds})")  # Or every phrase would be tried at each space.


@cache
def _hints(codes: str) -> tuple[dict[str, set[str]], frozenset[bytes], re.Pattern[str]]:
    """The languages of each word that may name one, and the means to find those words."""
    hints: dict[str, set[str]] = {}
    common = words_for("function_words", "en")
    for language in LANGUAGES:
        for phrase, meanings in sorted(_meanings(language).items(), key=lambda it: len(it[0])):
            if any(code in codes for code, _ in meanings) and meanings[0][0] != "E":
                parts = _WORD.findall(phrase)[::-1] or [phrase]
                word = max(parts, key=lambda it: (it in hints, it not in common, len(it)))
                if word not in common and not (word.isascii() and len(word) == 1):
                    hints.setdefault(word, set()).add(language)
    unspaced = named_group("hint", (word for word in hints if not _WORD.fullmatch(word)))
    return hints, frozenset(map(str.encode, hints)), re.compile(unspaced)


@cache
def _speakers() -> dict[str, list[str]]:
    """The languages that have each function word and word of time."""
    speakers: dict[str, list[str]] = {}
    for code in LANGUAGES:
        for word in words_for("function_words", code).union(
            _WORD.findall(" ".join(_meanings(code)))
        ):
            speakers.setdefault(word, []).append(code)
    return speakers


def _zone_named(name: str) -> str:
    if offset := re.fullmatch(r"(?:utc|gmt) ?([+-]\d\d?)", name):
        name = f"etc/gmt{-int(offset[1]):+}"
    return _zones().get(name, "")


@cache
def _zones() -> dict[str, str]:
    known = {name.lower(): name for name in sorted(available_timezones())}
    areas = ("africa/", "america/", "asia/", "australia/", "europe/")
    cities = {
        key.rpartition("/")[2].replace("_", " "): name
        for key, name in known.items()
        if key.startswith(areas)
    }
    short = {word: known.get(key, "") for word, key in meanings_for("zones").items()}
    return {key: name for key, name in known.items() if "/" in key} | cities | short
