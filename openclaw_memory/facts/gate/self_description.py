"""The last resort, for the many ways of stating a preference that no shape lists.

Someone who sends the bot one general sentence about themselves, and asks for nothing, wants it
known. Overheard in a room, the same sentence is only conversation.
"""

import re
from functools import cache

from openclaw_memory.facts.gate import cues
from openclaw_memory.facts.gate import word_classes as w

_FEWEST_WORDS, _MOST_CHARS = 7, 200
_OF_THE_MOMENT = w.any_of(r"""
    was were had did(?:n'?t)? haven'?t will would could should might can just already also once
    still gonna wanna sure \w+ing know understand guess hope mean wonder agree think remember
    feel_like see get_(?:an?|the) have_(?:to|been|an?|\w+ed)
    (?:want|need)_(?:an?|some|the|to(?!_(?:be|live|work|keep|stay)\b))
""")
_BOUND_TO_THE_CHAT = w.any_of(r"""
    you your u this these those it(?!_an?_) that(?=\W*$) he she him her they them here there
    help what how why but now yet lately currently tomorrow \w+day
""")


def describes_oneself(plain: str) -> bool:
    if len(plain) > _MOST_CHARS or plain.count(" ") + 1 < _FEWEST_WORDS:
        return False
    general, passing = _patterns()
    return bool(general.fullmatch(plain)) and not any(cue.search(plain) for cue in passing)


@cache
def _patterns() -> tuple[re.Pattern[str], list[re.Pattern[str]]]:
    opening = rf"i(?:'m| am)?+ (?:{w.ADVERB} ){{0,2}}+(?:(?:don'?t|do not|not) )?+"
    general = re.compile(rf"{opening}(?!{w.PAST}|{_OF_THE_MOMENT})(?:[\w'$-]++,? )++[\w'-]++\.?")
    bound = re.compile(rf"\b(?:{_BOUND_TO_THE_CHAT}|{w.ABOUT_THE_CHAT}|{w.ADVICE})")
    return general, [bound, cues.UNREAL, cues.JUST_NOW, cues.LAUGHTER, cues.HANDS_OVER_TEXT]
