"""What a reader finds in a message, and what a sentence's scores make of it."""

from collections.abc import Callable
from datetime import datetime, tzinfo

from msgspec import Struct

from openclaw_memory.core.records.facts import FLOOR, Alarm, Kind, Order, Remark
from openclaw_memory.language import acts, scorer
from openclaw_memory.language.deadlines import deadline, lapse
from openclaw_memory.language.scorer import Scores

Scorer = Callable[[str], Scores]

LIKELY, POSSIBLE = 0.5, 0.25
WORTH_A_HINT = 0.1
"""From here up to `FLOOR`, a statement is no fact, but recall may bring it to a request."""
_EPISODE_WORTH = 0.4


class Finding(Struct, frozen=True, kw_only=True, gc=False):
    """The fields mean what they do in a `Claim`."""

    text: str
    """The speaker's own words: always a slice of the message."""
    kind: Kind | Remark = "fact"
    score: float = 1.0
    subjects: tuple[str, ...] = ()
    asked: bool = False
    """Whether the speaker asked for it to be remembered."""
    correction: bool = False
    change: bool = False
    follows: bool = False
    slot: str | None = None
    due: datetime | None = None
    expires: datetime | None = None
    source: str | None = None
    """The message that the text is from, if that is an earlier one."""
    retracts: str | None = None
    replaces: str | None = None
    about: str | None = None
    keys: tuple[str, ...] = ()
    alarm: Alarm | None = None
    order: Order | None = None


def classify(text: str, at: datetime, zone: tzinfo, score: Scorer = scorer.score) -> Finding:
    """What kind of thing `text` is, when it is kept whatever it says."""
    scores = score(text)
    kind, due = lasting_kind(scores), None
    is_task = scores["task"] > max(LIKELY, scores["lasting"]) or acts.TO_DO.opens(text)
    if is_task and scores["rule"] < LIKELY:
        due = deadline(text, at, zone)
        kind = "commitment" if due else "open_loop"
    elif scores["request"] > max(LIKELY, scores["lasting"]):
        kind = "rule"
    return Finding(
        text=text,
        kind=kind,
        subjects=scorer.subjects(scores),
        change=scores["change"] >= LIKELY,
        slot="call me" if acts.CALL_ME.opens(text) else None,
        due=due,
        expires=None if is_task else lapse(text, at, zone, is_lasting=worth(scores) >= FLOOR),
    )


def worth(scores: Scores) -> float:
    """Something that happened is worth a hint, or more if it changed their life."""
    news = (scores["episode"] + scores["lasting"] / 2) * scores["change"]
    return min(max(scores["lasting"] + news, scores["episode"] * _EPISODE_WORTH), 1)


def lasting_kind(scores: Scores) -> Kind:
    kinds: tuple[Kind, ...] = ("fact", "preference", "rule", "decision")
    best = max(kinds, key=scores.__getitem__)
    return best if scores[best] >= WORTH_A_HINT else "fact"
