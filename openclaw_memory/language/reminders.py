"""What a sentence asks of a reminder: to set one, or to move, snooze or cancel one."""

import re
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from openclaw_memory.core.cache import memo
from openclaw_memory.core.records.facts import Order
from openclaw_memory.language import acts, when
from openclaw_memory.language.analysis import UNSPACED, fold_in_place, terms
from openclaw_memory.language.time_words import Token, tokens
from openclaw_memory.language.vocabulary import LANGUAGES, any_of, phrases_for, words_for

_LONGEST, _MOST_AT_ONCE = 400, 10
_HINT = acts.Act(any_of("reminder_marks"))
_MARKS = {code: re.compile(any_of("reminder_marks", code)) for code in LANGUAGES}
_KEYS: dict[Order | None, str] = {
    "cancel": "cancel_reminder",
    "move": "move_reminder",
    "snooze": "snooze",
    None: "remind_me",
}
_HAS_UNSPACED = re.compile(f"[{UNSPACED}]")
_EMPTY = frozenset(terms(" ".join(words_for("no_subject"))))
_JOINED = re.compile(r"(?:[,.;]|\b(?:and|also|then))\s*$")
_TRIMMED = " \t\n,.;:!?，、。-–—"


class Request(NamedTuple):
    language: str
    said: when.Said
    """Empty if it names no time."""
    subject: str
    """What to be reminded of: their words, without the asking and the time."""
    order: Order | None = None


@memo(longest=_LONGEST, chars=100_000)
def may_ask(text: str) -> bool:
    """A quick test, which most messages fail."""
    return bool(_HINT.within(text))


@memo(longest=_LONGEST, chars=200_000)
def request_in(sentence: str) -> Request | None:
    """None for "remind me what I said", and for "you remind me of her". It is shared."""
    if len(sentence) > _LONGEST or not may_ask(sentence):
        return None
    found = []
    for language, order, act in _acts(sentence):
        if not (cue := act.within(sentence)):
            continue
        if order and acts.NOT_ORDERING.within(sentence[: cue.start()]):
            return None
        if order is None and acts.NOT_ASKING.within(sentence[: cue.start()]):
            continue
        row = tokens(fold_in_place(sentence), language, cue.span())
        request = _request(sentence, row, language, order)
        if order:
            is_meant = order != "move" or bool(request.said)
        else:
            is_recalling = acts.RECALLING.opens(sentence[cue.end() :]) or _is_bygone(row)
            is_errand = request.said or (request.subject and _is_errand(sentence, row))
            is_meant = bool(is_errand) and not is_recalling
        found += [request] * is_meant
    orders = [request for request in found if request.order]
    # Languages share words, so the one that understands most of it is taken.
    return min(orders or found, key=lambda it: len(it.subject) * (not it.order), default=None)


def apart(text: str) -> list[str]:
    """Each of the requests in "remind me at 6 to eat and remind me at 9 to sleep"."""
    acts_in = _acts(text)
    cues = max((act.starts(text) for _, order, act in acts_in if not order), key=len, default=[])
    follows_an_order = cues and any(
        order and act.within(text[: cues[0]]) for _, order, act in acts_in
    )
    is_apart = follows_an_order and _JOINED.search(text, 0, cues[0])
    starts = [0, *cues[not is_apart : _MOST_AT_ONCE], len(text)]
    parts = [text[start:end].strip(_TRIMMED) for start, end in pairwise(starts)]
    return [_JOINED.sub("", part).strip(_TRIMMED) for part in parts] if parts[1:] else [text]


def time_alone(text: str, language: str) -> when.Said:
    """The time, if that is all that it says: "at 6", or "actually make it 7pm"."""
    opener = acts.INSTEAD.opens(text := text[:_LONGEST])
    text = fold_in_place(text[opener.end() if opener else 0 :])
    row = [Token("R", None, 0, 0), *tokens(text, language, (0, 0))]
    row = row[:1] + row[2:] if _codes(row)[1:2] == "K" else row
    if re.match("RG?N(?![smhdwoyMT])", _codes(row)) and opener:
        row.insert(1, Token("A", None, 0, 0))
    said, used = when.read(row)
    rest = (
        token for place, token in enumerate(row) if place not in used and token.code not in "R,"
    )
    return {} if next(rest, None) else said


def heading(language: str) -> str:
    return str(LANGUAGES[language]["reminder_heading"])


def _request(sentence: str, row: list[Token], language: str, order: Order | None) -> Request:
    if order == "move" and (last := _codes(row).rfind("K")) > 0:
        said = time_alone(f"make it {sentence[row[last].end :]}", language)
        return Request(language, said, sentence[: row[last].start], order)
    said, used = when.read(row)
    if order is None and not said.keys() - {"lasting", "until", "zone"}:
        said, used = {}, frozenset()
    if "clocks" in said and acts.WAKING.within(sentence):
        said = {"parts": [9]} | said
    kept = [(at, token) for at, token in enumerate(row) if at not in used and token.code != "R"]
    cue = _codes(row).find("R")
    later = [(at, token) for at, token in kept if at > cue]
    if says_something(_joined(sentence, later)) and _codes(row)[later[0][0]] in "KQ":
        kept = later  # What stands before "remind me to…" is only a greeting.
    while kept and kept[0][1].code in "KQ,&":
        kept = kept[1:]
    subject = _joined(sentence, kept)
    if not says_something(subject):
        subject = ""
    elif _HAS_UNSPACED.search(sentence) and not order:
        subject = sentence  # Without spaces, a word of time cannot safely be cut out.
    return Request(language, said, subject, order)


def _joined(sentence: str, kept: list[tuple[int, Token]]) -> str:
    spans: list[list[int]] = []
    for place, token in kept:
        if spans and spans[-1][2] == place - 1:
            spans[-1][1:] = token.end, place
        else:
            spans.append([token.start, token.end, place])
    parts = (sentence[start:end].strip(_TRIMMED) for start, end, _ in spans)
    return " ".join(part for part in parts if says_something(part))


def says_something(text: str) -> bool:
    return not _EMPTY.issuperset(terms(text))


def _is_errand(sentence: str, row: list[Token]) -> bool:
    """With no time, "remind me about the dentist?" may be asking what is known."""
    is_question = sentence.rstrip().endswith(("?", "？"))
    return "RK" in _codes(row) or (not is_question and not re.search("Ra", _codes(row)))


def _is_bygone(row: list[Token]) -> bool:
    """So it asks what is known, unless it is a task: "remind me to pay last month's rent"."""
    is_past = any(token.code in "DX" and token.value < 0 for token in row)
    codes = _codes(row)
    return (is_past or bool(re.search("!|[smhdwoy]b", codes))) and not re.search("R[^.]*K", codes)


def _codes(row: list[Token]) -> str:
    return "".join(token.code for token in row)


def _acts(text: str) -> list[tuple[str, Order | None, acts.Act]]:
    """Those of the languages whose marks it has. The others' patterns need never be compiled."""
    folded = fold_in_place(text)
    languages = [language for language, marks in _MARKS.items() if marks.search(folded)]
    return [(language, order, act) for language in languages for order, act in _acts_of(language)]


@cache
def _acts_of(language: str) -> list[tuple[Order | None, acts.Act]]:
    known = ((order, key) for order, key in _KEYS.items() if phrases_for(key, language))
    return [(order, acts.Act(acts.one_of(key, language=language))) for order, key in known]
