"""The trust gate's judgement: whether a statement repeats an earlier one, or contradicts it."""

import re
from typing import NamedTuple

from msgspec import Struct

from openclaw_memory.core.cache import text_cache
from openclaw_memory.facts.trust.slots import is_quantity
from openclaw_memory.language.analysis import fold, terms, words
from openclaw_memory.language.languages import STOP_WORDS, word_set

_NEGATION = re.compile(
    r"\b(?:not|no|never|cannot|dont|cant|wont|stop(?:ped)?|quit|hate|dislike|detest"
    r"|despise|loathe|avoid|refuse|não|nicht|kein\w?|pas|не)\b|n't\b|不|讨厌"
)
_REJECTED = re.compile(
    r"(?:, not|\binstead of|\brather than|(?<=\w) over) ([^,.;]{1,60})"
    r"|(?<=switched) from ([^,.;]{1,40}?)(?= to )"
)
_ASIDE = re.compile(r"[,;] (?!when|if|unless|except|only|[io]n |at )| (?:because|bc|so) ")
_ENDED = re.compile(r"\b(?:anymore|any more(?!\s\w)|no longer|stopped|quit|g(?:ave|iven) up)\b")
_ENDING_WORDS = word_set("anymore more longer stopped quit up")
_LIKING = frozenset(
    terms("like love enjoy adore prefer hate dislike detest despise loathe stand fan")
)
_PADDING = frozenset(
    terms("""
    actually now still always never please anymore longer stop stopped quit absolutely totally
    definitely honestly strongly truly usually generally currently big huge lot days nowadays
    avoid refuse gave instead rather remember use user pls btw tbh lol again
    """)
)
_INTENDING = frozenset(terms("remind need gotta gonna going promise plan intend must ill todo"))
_FINISHING = frozenset(
    terms("""
    done finished completed sent submitted delivered shipped merged published posted handed emailed
    paid filed booked fixed solved handled sorted closed wrapped finally already
    """)
)
_FILLERS = word_set("""
    i im m am is are be been s ve have has ll will d would do does don doesn dont t not no a an the
    my our me we you your it that to of in at on for with and so too very really quite just also
    any more ever much all from can could
""")
_SYNONYMS = dict.fromkeys(terms("moved relocated reside based"), "live")
_SIGNS = re.compile(r"(?<=\w)[+#]{1,2}")
_AFTER_A_LINK = re.compile(
    r"\b(?:is|are|am|i'm|was|at|by|on|to|have|has|of|in|for|about|around|now|until|every) "
    r"(?=(?:the |next |[$€£])?(\w[\w:.,]{0,20}))"
)


class Meaning(Struct, frozen=True):
    about: tuple[str, ...]
    """Its content words, without those that only say how much or whether."""
    words: frozenset[str]
    frame: frozenset[str]
    """The same without numbers and dates."""
    negative: bool
    liking: bool
    prefers: bool
    ended: bool
    rejected: frozenset[str]
    """What it names as wrong: "Tuesday, not Monday"."""
    lead: "Meaning | None"
    """Of its first clause alone, if a reason or an aside follows."""
    gist: int
    """Equal, within one process, for statements that say the same thing."""


def meaning_of(text: str) -> Meaning:
    plain, rejected = fold(text).replace("’", "'"), frozenset[str]()
    if named := _REJECTED.findall(plain):
        rejected = frozenset(terms(" ".join(map("".join, named))))
        plain = _REJECTED.sub("", plain)
    lead, *aside = _ASIDE.split(plain, maxsplit=1)
    content: list[str] = []
    small: set[str] = set()
    cues: set[str] = set()
    for chunk in map(_read_chunk, plain.split()):
        content += chunk.content
        small |= chunk.small
        cues |= chunk.cues
    about = tuple(content or words(plain) or [plain])
    ended = "ending" in cues and bool(_ENDED.search(plain))
    negative, liking = ended or "negative" in cues, "liking" in cues
    quantities = terms(" ".join(_quantities(plain))) if "quantity" in cues else ()
    distinct = frozenset(about)
    return Meaning(
        about=about,
        words=distinct,
        frame=distinct.difference(quantities) if quantities else distinct,
        negative=negative,
        liking=liking,
        prefers="prefers" in cues,
        ended=ended,
        rejected=rejected,
        lead=meaning_of(lead) if aside and terms(lead) else None,
        gist=hash((about, negative, liking, rejected, frozenset(small))),
    )


class _Chunk(NamedTuple):
    content: tuple[str, ...]
    small: frozenset[str]
    """What search drops can be the whole difference: "she", "LA", the end of "C++"."""
    cues: frozenset[str]


@text_cache(maxsize=20_000)
def _read_chunk(chunk: str) -> _Chunk:
    found, plain = [_SYNONYMS.get(term, term) for term in terms(chunk)], words(chunk)
    cues = {
        "negative": _NEGATION.search(chunk),
        "ending": _ENDING_WORDS.intersection(plain),
        "liking": _LIKING.intersection(found),
        "prefers": "prefer" in found,
        "quantity": any(map(is_quantity, plain)),
    }
    return _Chunk(
        tuple(term for term in found if term not in _LIKING and term not in _PADDING),
        (STOP_WORDS.intersection(plain) - _FILLERS).union(_SIGNS.findall(chunk)),
        frozenset(cue for cue, holds in cues.items() if holds),
    )


def contradicts(new: Meaning, old: Meaning, *, correcting: bool) -> bool:
    """Whether both cannot hold. When in doubt they can, since both are then shown with dates."""
    if (new.lead or old.lead) and _reverses(new.lead or new, old.lead or old, correcting):
        return True
    if new.negative != old.negative:
        return _reverses(new, old, correcting)
    if new.rejected and new.rejected <= old.words and (correcting or old.liking):
        return bool(new.words & old.words) or old.words == new.rejected
    if new.negative:
        return False
    if len(new.frame) >= 1 and new.frame == old.frame and new.words != new.frame != old.words:
        return (
            new.words != old.words and (new.prefers or not new.liking) and new.liking == old.liking
        )
    if new.prefers and old.prefers and len(new.about) == len(old.about) == 2:
        return new.about[1] == old.about[1] and new.about[0] != old.about[0]
    return correcting and new.liking == old.liking and _differ_in_one(new, old)


def completes(done: Meaning, task: Meaning) -> bool:
    """Whether "I sent the report" is about "I'll send the report by Friday"."""
    verb = next((word for word in task.about if word not in _INTENDING), None)
    other = done.words - task.words
    is_finished = other <= _FINISHING or (verb in done.words and len(other) == 1)
    return is_finished and len(done.words & task.words) >= 2


def _reverses(new: Meaning, old: Meaning, correcting: bool) -> bool:
    if new.negative == old.negative:
        return False
    if new.words == old.words:
        return new.liking == old.liking or new.ended or old.ended or correcting
    if new.ended or correcting:
        # "I don't drink coffee any more" ends "I love coffee" and "I drink coffee every day".
        return new.words <= old.words or (old.liking and old.words == set(new.about[1:]))
    return False


def _differ_in_one(new: Meaning, old: Meaning) -> bool:
    shared = new.words & old.words
    return bool(shared) and len(new.words - shared) == len(old.words - shared) == 1


def _quantities(text: str) -> list[str]:
    """Values such as "is 58" and "by Friday". In "room 12", the number is part of a name."""
    return [word for word in _AFTER_A_LINK.findall(text) if is_quantity(word)]
