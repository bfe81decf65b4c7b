"""Names what a statement gives the value of, so that a later value can take its place."""

import re

from openclaw_memory.language.analysis import terms
from openclaw_memory.language.languages import word_set
from openclaw_memory.language.vocabulary import numbers_for

_OWNED = re.compile(
    r"(?:my|our|the) (?P<thing>(?:[\w'’-]{1,30} ){1,5}?)"
    r"(?:is|are|has changed to|changed to|(?:has |was )?moved to) (?P<value>.+)",
    re.IGNORECASE,
)
_THING = r"(?:(?:the|my|our) )?((?:[\w'’-]{1,30} ){1,4}?)"
_CHANGE = re.compile(
    rf"{_THING}(?:(?:(?:has|have|was|were|got|is|been|just) ){{0,2}}"
    r"(?:moved|changed|bumped|raised|lowered|increased|reduced|extended|pushed|postponed"
    r"|rescheduled|went (?:up|down))(?: back| up)? (?:to|until)|(?:is|are) now) (.+)"
    rf"|(?:make|set|change|move) (?=the |my |our ){_THING}(?:to )?([$€£]?\d.*|(?<=to ).+)"
)
_NO_THING = word_set("i we you he she it they that this there what who")
_INTRODUCTION = re.compile(
    r"[Ii](?:['’]?m| am) (?!Fine|Good|Sorry|Back|Here|Done|Ready|Home|Okay|Ok\b)[A-Z][a-z]{1,20}\W*"
)
_ATTRIBUTES = frozenset(
    terms("""
    favourite preferred name nickname address email number birthday timezone zone pronouns size
    colour job title role handle username language editor budget goal hometown
    """)
)
_ONE_OF_SEVERAL = frozenset(
    terms("friend colleague coworker brother sister son daughter kid child cousin neighbour client")
)
_FAVOURITE = re.compile(r"\bfav(?:e|orite)?\b", re.IGNORECASE)
_FILLERS = frozenset(terms("new current now actually"))
_DATE_WORDS = word_set("""
    monday tuesday wednesday thursday friday saturday sunday january february march april june july
    august september october november december today tomorrow tonight noon
""")
_COUNTS = frozenset(word for word in numbers_for("numbers") if word.isascii()) & word_set(
    "one two three four five six seven eight nine ten"
)
_STYLE = {
    "length": r"\b(?:short|brief|concise|terse|long|detailed|verbose|wordy|thorough)(?:er|ly)?\b",
    "units": r"\b(?:metric|imperial)\b",
    "temperature": r"\b(?:celsius|fahrenheit)\b",
    "tone": r"\b(?:formal|informal|casual)(?:ly)?\b",
    "language": r"(?i:reply|respond|answer|speak|talk|write)(?: to me| only)* in [A-Z][a-z]{1,12}"
    r"(?:ish|ese|an|ch|ic|ek|di|ai)\b",
}
_STYLE_WORDS, _VALUE_WORDS = 10, 4
_WORD = re.compile(r"\b\w+(?:[:.,/-]\w+)*")


def slot_of(text: str, kind: str = "fact") -> str | None:
    if kind == "rule":
        return _style(text)
    if _INTRODUCTION.fullmatch(text):
        return "name"
    if not (owned := _OWNED.match(text)):
        return None
    named = terms(_FAVOURITE.sub("favourite", owned["thing"]))
    thing = [term for term in named if term not in _FILLERS]
    if not thing or not _ONE_OF_SEVERAL.isdisjoint(thing):
        return None
    # "My car is red" and "my car is old" can both hold. Two numbers or two names cannot.
    sort = "value" if _ATTRIBUTES.intersection(thing) else value_sort(_start_of(owned["value"]))
    return f"{' '.join(thing)}={sort}" if sort else None


def gives_a_value(text: str) -> bool:
    """True of "My sister is Bea", and not of "My day is great"."""
    owned = _OWNED.match(text)
    return bool(owned and value_sort(_start_of(owned["value"])))


def thing_changed(text: str) -> frozenset[str]:
    """The terms for what is given a new number or date, as in "the rent went up to 900"."""
    if not (change := _CHANGE.match(text.lower())):
        return frozenset()
    thing, value = change[1] or change[3], change[2] or change[4]
    if not _NO_THING.isdisjoint(thing.split()) or not value_sort(_start_of(value)):
        return frozenset()
    return frozenset(terms(thing)) - _FILLERS


def value_sort(text: str) -> str | None:
    """Whether these words give a `date`, a `number` or a `name`."""
    words = re.findall(r"\w+", text)
    if any(word.lower() in _DATE_WORDS for word in words):
        return "date"
    if any(is_quantity(word.lower()) or not word.isalpha() for word in words):
        return "number"
    return "name" if any(word[0].isupper() and word != "I" for word in words) else None


def stated_sort(sentence: str) -> str | None:
    """The same of a sentence, whose first capital makes no name."""
    return value_sort(_uncapitalised(sentence))


def with_value(statement: str, correction: str) -> str:
    """From "My locker is 58" and "it's 59", "My locker is 59", if it is clear what goes where."""
    sort = stated_sort(correction)
    new, old = (
        [word for word in _WORD.finditer(_uncapitalised(text)) if value_sort(word[0]) == sort]
        for text in (correction.partition(", not ")[0], statement)
    )
    if sort and len(new) == len(old) == 1:
        return statement[: old[0].start()] + new[0][0] + statement[old[0].end() :]
    return f"{statement.rstrip('.')}. Correction: {correction}"


def is_quantity(word: str) -> bool:
    """A number or a date: the part of a statement that an update changes."""
    return word in _DATE_WORDS or word in _COUNTS or word[:1].isdigit()


def _uncapitalised(sentence: str) -> str:
    return sentence[:1].lower()[:1] + sentence[1:]


def _start_of(value: str) -> str:
    return " ".join(value.split(maxsplit=_VALUE_WORDS)[:_VALUE_WORDS])


def _style(text: str) -> str | None:
    """A rule that says more than one thing, or says it for one occasion, replaces no other."""
    found = [name for name, pattern in _STYLE.items() if re.search(pattern, text)]
    is_plain = text.count(" ") < _STYLE_WORDS and not re.search(r"\b(?:when|if|for|and)\b", text)
    return f"style={found[0]}" if len(found) == 1 and is_plain else None
