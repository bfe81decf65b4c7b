"""What people explicitly ask of a memory, or say of their own words. The phrases are in data/."""

import re
from functools import cached_property

from openclaw_memory.language.analysis import SPACED, fold_in_place
from openclaw_memory.language.needles import needles
from openclaw_memory.language.vocabulary import phrases_for

_GAP = r"[\s,.:;!，、。：！—–-]"
_LONGEST = 80
_END = r"\W{0,12}"
_EDGE = rf"(?:(?<!\w)|(?!\w)|(?<=(?=.?[^{SPACED}]).))"


def one_of(*keys: str, language: str | None = None) -> str:
    """One of these keys' phrases, as whole words. Scripts without spaces need no boundary."""
    found = (phrase for key in keys for phrase in phrases_for(key, language))
    phrases = sorted(found, key=len, reverse=True)
    return f"{_EDGE}(?:{'|'.join(phrases)}){_EDGE}"


class Act:
    """A pattern that is blind to case and accents. Positions are those of the text as given."""

    def __init__(self, source: str) -> None:
        self._source = source

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(self._source)

    @cached_property
    def _needles(self) -> tuple[list[str], list[str]]:
        """For any text, and for one in ASCII."""
        found = sorted(needles(self._source))
        return found, [it for it in found if it.isascii()]

    def opens(self, text: str) -> re.Match[str] | None:
        return self._pattern.match(fold_in_place(text))

    def is_all_of(self, text: str) -> bool:
        return len(text) <= _LONGEST and bool(self._pattern.fullmatch(fold_in_place(text)))

    def within(self, text: str) -> re.Match[str] | None:
        text = fold_in_place(text)
        for needle in self._needles[text.isascii()]:
            if needle in text:
                return self._pattern.search(text)
        return None

    def starts(self, text: str) -> list[int]:
        return [match.start() for match in self._pattern.finditer(fold_in_place(text))]

    def without(self, text: str) -> str:
        return self._pattern.sub(" ", fold_in_place(text))


_PLEASE = rf"(?:{one_of('please')}{_GAP}{{0,3}}){{0,3}}"
_LAUGHTER = rf"(?:\W{{0,4}}{one_of('laughter')}){{0,3}}\W{{0,4}}"
_REMEMBER = rf"{_PLEASE}(?:(?P<polite>{one_of('remember_politely')})|{one_of('remember')})"

REMEMBER = Act(
    rf"{_REMEMBER}(?! {one_of('reminiscing')}){_GAP}{{0,4}}"
    rf"(?:(?!(?:this|these|those|it|das|это) ){one_of('that')}[:,]?\s{{0,3}})?"
)
"""Opens a sentence, whose rest is to be kept."""
REMEMBER_THAT = Act(
    rf"{_REMEMBER} ?{one_of('that')}(?:,? {one_of('for_later', 'please')}){{0,3}}"
    rf"(?:(?: \w{{1,12}})?[:：]|{_END})"
)
"""A whole sentence, which points at what was said before it or comes after it."""
REMEMBER_AFTER = Act(rf"(?:{'|'.join(phrases_for('remember_after'))})[.!。]?$")
OFF_THE_RECORD = Act(
    rf"^{_PLEASE}{one_of('opens_off_the_record')}{_GAP}{{0,3}}|"
    rf"(?:^|(?<=[.!?,;。，(-])) ?{_PLEASE}{one_of('off_the_record')}(?:,? {one_of('please')})?"
    r"(?:\s{0,3}$|\s?[.!,:;)\n。，、：！—–-]\s{0,3}| but\b)"
)
"""A clause of its own, unlike "don't store this in the fridge"."""
CALL_ME = Act(rf"{_PLEASE}{one_of('call_me')} ?\w")
NOT_ASKING = Act(rf"{one_of('not_asking')} ?$")
"""Before "remind me", it shows that nothing is asked for: "you remind me", "did you remind me"."""
NOT_ORDERING = Act(rf"{one_of('not_ordering')} ?$")
RECALLING = Act(rf"{_GAP}{{0,3}}{_PLEASE}{one_of('recalling')}")
"""After "remind me", it asks to be told now."""
INSTEAD = Act(rf"(?:{one_of('correction', 'instead', 'please')}{_GAP}{{0,4}}){{1,4}}")
RATHER = Act(one_of("rather"))
CANCEL_THAT = Act(
    rf"(?:{one_of('correction', 'please', 'laughter', 'hesitation')}{_GAP}{{0,4}}){{0,4}}"
    rf"(?:{one_of('cancel_that')}{_GAP}{{0,4}}){{1,3}}"
    rf"(?:{_END}$|(?<=[,.;!，。-] )|(?<=[，。])|{one_of('opens_a_reason', 'please', 'laughter')})"
)
"""Opens a message, whose rest may say why."""
AFFIRMS = Act(rf"(?:{one_of('affirms')}{_GAP}{{0,3}}){{1,3}}{_LAUGHTER}")
ASKS_IF_THEY_DID = Act(one_of("asks_if_they_did"))
NAMES_A_SUBJECT = Act(one_of("names_a_subject") + " ")
ALL_OF_THEM = Act(one_of("all_of_them"))
TASK = Act(rf"{one_of('obliged', 'task')} ")
OBLIGED = Act(rf"{one_of('obliged')} ")
"""Unlike "I'll" and "should", these leave little doubt that a task follows."""
TICK = Act(one_of("tick"))
SUPPOSES = Act(one_of("supposes"))
ASKS_FOR = Act(rf"{_PLEASE}{one_of('asks_for')}")
WAKING = Act(one_of("waking"))
MY_ZONE = Act(one_of("my_zone"))
ADD_TO_LIST = Act(rf"^{_PLEASE}{one_of('add_to_list')}")
DROP = Act(one_of("drop", "tick"))
ASKS_WHAT_IS_OPEN = Act(one_of("asks_what_is_open"))
ASKS_FOR_REMINDERS = Act(one_of("asks_for_reminders"))
TO_DO = Act(one_of("to_do") + " ")
CORRECTION = Act(rf"(?:{one_of('correction')}{_GAP}{{0,4}}){{1,3}}")
JOKE = Act(rf"(?:{one_of('joke')}|🙄){_LAUGHTER}{_END}$")
TAKES_BACK = Act(rf"{_LAUGHTER}{one_of('joke', 'takes_back')}{_LAUGHTER}{_END}")
ROLE_PLAY = Act(one_of("role_play"))
ROLE_PLAY_ENDS = Act(one_of("role_play_ends"))
LETTER = Act(rf"(?:^|(?<=[\n:\"“])) ?(?:{'|'.join(phrases_for('letter'))})")
FOR_ONCE = Act(one_of("for_once"))
