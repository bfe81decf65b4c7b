"""A shape of clause, and the pieces of pattern that several shapes share."""

from typing import NamedTuple

from openclaw_memory.core.records.facts import Kind, Remark
from openclaw_memory.facts.gate import word_classes as w
from openclaw_memory.facts.gate.word_classes import (
    PAST,
    WORD,
)


class Shape(NamedTuple):
    kind: Kind | Remark
    importance: int
    pattern: str
    """Matched after the subject, in lower case. Every repeat in it is bounded."""
    slot: str | None = None
    """What it gives the value of. `?` is worked out from the clause."""
    most_words: int = 70
    """The looser a pattern, the shorter the clause that it is trusted in."""


_SOFTWARE = w.any_of(r"""
    postgres\w{0,2} mysql mariadb sqlite mongo\w{0,2} redis kafka linux ubuntu debian fedora arch
    nixos mac mac_?os windows android ios iphone python rust go golang typescript kotlin react vue
    svelte node (?:neo)?vim emacs vs_?code docker kubernetes k8s aws gcp azure cloudflare git github
    gitlab jira notion obsidian slack discord telegram signal gmail outlook firefox chrome
""")
_MOVED_TO = r"(?:moved|relocated) (?:back |house )?(?:from [^,]{2,40} )?to "
MIGRATED = _MOVED_TO + _SOFTWARE
MOVED = (
    rf"{_MOVED_TO}(?!an?other|\d|\w+day\b|next |{_SOFTWARE}"
    r"|the (?!u[sk]|united|netherlands|philippines|states|city|country|coast|suburbs|north|south))"
)
WILL_DO = (
    rf"(?!be (?:back|there|fine|ok|{WORD}{{0,2}}late)|try|see|know|let you|check(?: it| tom|\W*$)"
    r"|(?:talk|speak) to you|have|die|cry|regret|(?:go to )?(?:sleep|bed)\b)"
)
OWNED = rf"(?!{WORD}{{0,2}}{w.ABOUT_THE_CHAT}|{w.POINTING}|{PAST}|{w.FUNCTION_WORD}(?<!\ba)(?<!an))"
