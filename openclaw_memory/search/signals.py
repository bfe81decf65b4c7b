"""Why one text outranks another. A score is the weighted sum of these signals.

`python -m benchmarks ablation` refits the weights and shows what each signal is worth.
A signal gives None when the query leaves it nothing to say.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from openclaw_memory.search import cues
from openclaw_memory.search.candidates import Candidates, within
from openclaw_memory.search.documents import BOT, ENDS_ASKING, FACT, MESSAGE, NOTE, SUMMARY
from openclaw_memory.search.postings import ABOUT_SELF

Values = NDArray[Any] | None

_PAUSE = 3 * 3600
_MONTH = 30 * 86_400
_WORDY = 40


def words(c: Candidates) -> Values:
    """BM25 over the query's words, their inflections, related words and likely typos."""
    return np.log1p(c.match[c.own] * c.matches.mass)


def several_words(c: Candidates) -> Values:
    """What matches besides the best word: one rare word alone is often chance."""
    return np.divide((c.match - c.scores.max(axis=0, initial=0))[c.own], c.best)


def about_oneself(c: Candidates) -> Values:
    """The words come in a first-person statement."""
    return c.used(ABOUT_SELF)[c.own] / c.best


def answers_question(c: Candidates) -> Values:
    """Someone else had just asked with these words. An answer rarely repeats them."""
    return c.asked[c.before] * c.is_reply / c.best


def taken_up(c: Candidates) -> Values:
    """The next message has the words: a reply often names what the message only implied."""
    return c.match[c.after] / c.best


def lead_up(c: Candidates) -> Values:
    """How much of the query the message covers together with the two before it."""
    return np.divide(c.lead_up.sum(axis=0), c.best)


def sitting(c: Candidates) -> Values:
    """The best match in the same day of the same session."""
    own = c.match[c.own]
    if not c.found.readable.has_neighbours:
        return own / c.best
    sittings = c.corpus.sitting[c.positions]
    best = np.zeros(sittings.max() + 1)
    np.maximum.at(best, sittings, own)
    return np.divide(np.where(sittings, best[sittings], own), c.best)


def named_speaker(c: Candidates) -> Values:
    """The query names who said it."""
    return None if c.found.named is None else c.is_by_subject


def implied_speaker(c: Candidates) -> Values:
    """The asker said it and the query says "I", or the bot did and it asks what "you" said."""
    return c.is_by_subject if c.found.named is None else None


def on_date(c: Candidates) -> Values:
    """Said in the days that the query names."""
    return within(c.query, c.at) if c.query.periods else None


def soon_after_date(c: Candidates) -> Values:
    """Said then or within a week, and the more so if it looks back with a word like "yesterday"."""
    return c.is_soon_after_date * (1 + c.has(cues.TIME) / 2) if c.query.periods else None


def tells_when(c: Candidates) -> Values:
    """The query asks when, and the text gives a time."""
    return c.has(cues.TIME) if c.query.wants & cues.TIME else None


def tells_name(c: Candidates) -> Values:
    """The query asks who, where or which, and the text holds a name."""
    return c.has(cues.NAME) if c.query.wants & cues.NAME else None


def standing(c: Candidates) -> Values:
    """It says "always", "never" or "prefer", so it is meant to last."""
    return c.has(cues.STANDING)


def opens_sitting(c: Candidates) -> Values:
    """The first message after a pause, which is when people bring their news."""
    if not c.found.readable.has_neighbours:
        return None
    return (c.at - c.corpus.at[c.corpus.before[c.positions]] > _PAUSE) & c.has(MESSAGE)


def wordy(c: Candidates) -> Values:
    """A very long text has most words by chance. The bot's are spared when they are asked for."""
    excess = np.log(c.length.clip(_WORDY, 8 * _WORDY) / _WORDY)
    return excess * ~c.has(BOT) if c.query.about_bot else excess


def meaning(c: Candidates) -> Values:
    """The similarity of the embeddings."""
    return c.similarity


def only_asks(c: Candidates) -> Values:
    """It asks about the words and states nothing, as when this question was put before."""
    asks = c.traits & (ENDS_ASKING | cues.SELF | cues.TIME | cues.NUMBER) == ENDS_ASKING
    return np.multiply(asks, c.asked[c.own])


def recent(c: Candidates) -> Values:
    """Of two like statements, the newer is more likely still true."""
    return _MONTH / (_MONTH + np.abs(c.query.now - c.at))


def kind(c: Candidates) -> Values:
    """Facts and notes were kept on purpose and have no neighbours to vouch for them.

    A summary only stands in for its messages.
    """
    if c.found.readable.source:
        return c.has(SUMMARY) * -2.0
    return c.has(FACT) * 2.0 + c.has(NOTE) * 1.0 - c.has(SUMMARY) * 2.0


class Signal(NamedTuple):
    measure: Callable[[Candidates], Values]
    keywords: float
    hybrid: float
    """Its weight when there are embeddings too."""


FITTED = (
    Signal(words, 0.9, 0.6),
    Signal(several_words, 1.3, 1.3),
    Signal(about_oneself, 0.6, 0.6),
    Signal(answers_question, 2.0, 2.0),
    Signal(taken_up, 0.8, 0.8),
    Signal(lead_up, 1.8, 1.8),
    Signal(sitting, 2.2, 2.2),
    Signal(named_speaker, 2.5, 2.5),
    Signal(implied_speaker, 1.2, 1.2),
    Signal(on_date, 1.3, 1.3),
    Signal(soon_after_date, 2.0, 2.0),
    Signal(tells_when, 1.2, 1.2),
    Signal(tells_name, 0.7, 0.7),
    Signal(standing, 0.3, 0.3),
    Signal(opens_sitting, 0.5, 0.5),
    Signal(wordy, -1.0, -1.0),
    Signal(meaning, 0, 5.0),
)
# The public sets have no repeated questions, facts or notes to fit these on.
CHOSEN = (Signal(only_asks, -2, -2), Signal(recent, 0.1, 0.1), Signal(kind, 1, 1))
SIGNALS = FITTED + CHOSEN
