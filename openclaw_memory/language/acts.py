"""What people explicitly ask of a memory, or say of their own words. The phrases are in data/."""

import re
from functools import cached_property

from openclaw_memory.language.analysis import UNSPACED, fold_in_place
from openclaw_memory.language.vocabulary import phrases_for

_GAP = r"[\s,.:;!，、。：！—–-]"
_LONGEST = 80
_END = r"\W{0,12}"
_IN_A_WORD = rf"[^\W{UNSPACED}]"


def _any(*keys: str) -> str:
    """One of these keys' phrases, as whole words. Scripts without spaces need no boundary."""
    phrases = sorted((phrase for key in keys for phrase in phrases_for(key)), key=len, reverse=True)
    edge = rf"(?:(?<!{_IN_A_WORD})|(?!{_IN_A_WORD}))"
    return f"{edge}(?:{'|'.join(phrases)}){edge}"


class Act:
    """A pattern that is blind to case and accents. Positions are those of the text as given."""

    def __init__(self, source: str) -> None:
        self._source = source

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(self._source)

    def opens(self, text: str) -> re.Match[str] | None:
        return self._pattern.match(fold_in_place(text))

    def is_all_of(self, text: str) -> bool:
        return len(text) <= _LONGEST and bool(self._pattern.fullmatch(fold_in_place(text)))

    def within(self, text: str) -> re.Match[str] | None:
        return self._pattern.search(fold_in_place(text))


_PLEASE = rf"(?:{_any('please')}{_GAP}{{0,3}}){{0,3}}"
_LAUGHTER = rf"(?:\W{{0,4}}{_any('laughter')}){{0,3}}\W{{0,4}}"
_REMEMBER = rf"{_PLEASE}(?:(?P<polite>{_any('remember_politely')})|{_any('remember')})"

REMEMBER = Act(
    rf"{_REMEMBER}(?! {_any('reminiscing')}){_GAP}{{0,4}}"
    rf"(?:(?!(?:this|these|those|it|das|это) ){_any('that')}[:,]?\s{{0,3}})?"
)
"""Opens a sentence, whose rest is to be kept."""
REMEMBER_THAT = Act(
    rf"{_REMEMBER} ?{_any('that')}(?:,? {_any('for_later', 'please')}){{0,3}}"
    rf"(?:(?: \w{{1,12}})?[:：]|{_END})"
)
"""A whole sentence, which points at what was said before it or comes after it."""
REMEMBER_AFTER = Act(rf"(?:{'|'.join(phrases_for('remember_after'))})[.!。]?$")
OFF_THE_RECORD = Act(
    rf"^{_PLEASE}{_any('opens_off_the_record')}{_GAP}{{0,3}}|"
    rf"(?:^|(?<=[.!?,;。，(-])) ?{_PLEASE}{_any('off_the_record')}(?:,? {_any('please')})?"
    r"(?:\s{0,3}$|\s?[.!,:;)\n。，、：！—–-]\s{0,3}| but\b)"
)
"""A clause of its own, unlike "don't store this in the fridge"."""
CALL_ME = Act(rf"{_PLEASE}{_any('call_me')} ?\w")
REMIND_ME = Act(rf"{_PLEASE}(?:can you )?{_any('remind_me')}")
TO_DO = Act(_any("to_do") + " ")
CORRECTION = Act(rf"(?:{_any('correction')}{_GAP}{{0,4}}){{1,3}}")
JOKE = Act(rf"(?:{_any('joke')}|🙄){_LAUGHTER}{_END}$")
TAKES_BACK = Act(rf"{_LAUGHTER}{_any('joke', 'takes_back')}{_LAUGHTER}{_END}")
ROLE_PLAY = Act(_any("role_play"))
ROLE_PLAY_ENDS = Act(_any("role_play_ends"))
LETTER = Act(rf"(?:^|(?<=[\n:\"“])) ?(?:{'|'.join(phrases_for('letter'))})")
FOR_ONCE = Act(_any("for_once"))
