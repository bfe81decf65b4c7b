"""The trust gate's judgement: whether a statement repeats an earlier one, or contradicts it."""

import re

from msgspec import Struct

from openclaw_memory.knowledge.slots import is_quantity
from openclaw_memory.search.analysis import fold, terms, words

_NEGATION = re.compile(
    r"\b(?:not|no|never|cannot|dont|cant|wont|stop(?:ped)?|quit|g[ai]ven? up|hate|dislike|detest"
    r"|despise|loathe|avoid|refuse|não|nicht|kein\w?|pas|не)\b|n't\b|不|讨厌"
)
_REJECTED = re.compile(r"(?:, not|\binstead of|\brather than|(?<=\w) over) ([^,.;]{1,60})")
_ENDED = re.compile(r"\b(?:any ?more|no longer|stopped|quit|g[ai]ven? up)\b")
_LIKING = frozenset(
    terms("like love enjoy adore prefer hate dislike detest despise loathe stand fan")
)
_PADDING = frozenset(
    terms("""
    actually now still always never please anymore longer stop stopped quit absolutely totally
    definitely honestly strongly truly usually generally currently big huge lot days nowadays
    avoid refuse instead rather remember use user
    """)
)
_ORDERING = frozenset(("before", "after", "over", "than", "without", "under", "above", "below"))
_MOST_TERMS = 60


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
    small_words: frozenset[str]
    """Words that search ignores, and without which two statements would look alike."""

    @property
    def gist(self) -> object:
        """Equal for statements that say the same thing."""
        return self.about, self.negative, self.liking, self.rejected, self.small_words


def meaning_of(text: str) -> Meaning:
    plain = fold(text).replace("’", "'")
    rejected = frozenset(terms(" ".join(_REJECTED.findall(plain))))
    asserted = _REJECTED.sub("", plain)
    found = terms(asserted)[:_MOST_TERMS]
    about = tuple(term for term in found if term not in _LIKING and term not in _PADDING)
    about = about or tuple(words(plain)[:_MOST_TERMS]) or (plain,)
    return Meaning(
        about=about,
        words=frozenset(about),
        frame=frozenset(term for term in about if not is_quantity(term)),
        negative=bool(_NEGATION.search(asserted)),
        liking=not _LIKING.isdisjoint(found),
        prefers="prefer" in found,
        ended=bool(_ENDED.search(asserted)),
        rejected=rejected,
        small_words=frozenset(w for w in words(asserted) if w in _ORDERING or _is_label(w)),
    )


def contradicts(new: Meaning, old: Meaning, *, correcting: bool) -> bool:
    """Whether both cannot hold. When in doubt they can, since both are then shown with dates."""
    if new.negative != old.negative:
        return _reverses(new, old, correcting)
    if new.rejected and new.rejected <= old.words and (correcting or old.liking):
        return bool(new.words & old.words) or old.words == new.rejected
    if new.negative:
        return False
    if len(new.frame) >= 1 and new.frame == old.frame and new.words != new.frame != old.words:
        return new.words != old.words and new.liking == old.liking
    if new.prefers and old.prefers and len(new.about) == len(old.about) == 2:
        return new.about[1] == old.about[1] and new.about[0] != old.about[0]
    return correcting and new.liking == old.liking and _differ_in_one(new, old)


def completes(done: Meaning, task: Meaning) -> bool:
    """Whether "I sent the report" is about "I'll send the report by Friday"."""
    return len(done.words) >= 2 and len(done.words & task.words) >= max(2, len(done.words) - 1)


def _reverses(new: Meaning, old: Meaning, correcting: bool) -> bool:
    if new.words == old.words:
        return new.liking == old.liking or new.ended or old.ended or correcting
    if new.ended or correcting:
        # "I don't drink coffee any more" ends "I love coffee" and "I drink coffee every day".
        return new.words <= old.words or (old.liking and old.words == set(new.about[1:]))
    return False


def _differ_in_one(new: Meaning, old: Meaning) -> bool:
    shared = new.words & old.words
    return bool(shared) and len(new.words - shared) == len(old.words - shared) == 1


def _is_label(word: str) -> bool:
    return len(word) == 1 and word not in "aimsdt"
