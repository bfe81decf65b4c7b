"""Finds in the search index the few texts of a scope that are worth reading for echoes.

The index knows which words a text has, but not in which clause. So whatever could be an echo is
on the list, with what could explain one, and of the rest only the words are counted.
"""

from collections import Counter
from collections.abc import Collection, Iterator
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from openclaw_memory.forgetting.echoes import STEM_LETTERS, VALUE_AND_SETTING, Echoes, word_of
from openclaw_memory.search.corpus import Corpus
from openclaw_memory.search.documents import BOT, MESSAGE, SUMMARY, fingerprint
from openclaw_memory.search.postings import POSITION_SHIFT, as_keys

Mask = NDArray[np.bool_]
Positions = NDArray[np.intp]

_EARLIER_TEXTS, _FIRST_READ = 3000, 50
_RARE_MESSAGES, _RARE_SHARE = 3, 0.01
_BRIEF_TERMS = 32
"""A longer reply does not repeat a lone value plainly, so there it counts as standing otherwise."""
_MOST_SECRETS = 200
"""More leave out too little to be worth weighing one by one."""
_NOWHERE = np.empty(0, np.intp)


def most_if_rare(messages: int) -> float:
    """A word is rare in a scope if no more of its messages than this have it otherwise."""
    return max(_RARE_MESSAGES, _RARE_SHARE * messages)


class Shortlist:
    """Among all that was said from `since` on, and what was said shortly before."""

    def __init__(
        self, index: Corpus, sought: Echoes, since: datetime, going: Collection[str]
    ) -> None:
        traits, at = index.traits[: index.size], index.at[: index.size]
        is_searched = traits > 0
        earlier = np.flatnonzero(is_searched & (at < since.timestamp()))
        is_searched[earlier[:-_EARLIER_TEXTS]] = False
        self._start = min(since.timestamp(), float(at.min(where=is_searched, initial=np.inf)))
        gone = [fingerprint(id) for id in going]
        is_searched &= ~np.isin(index.id[: index.size], gone)
        is_message = is_searched & (traits & MESSAGE > 0)

        self._holders = holders = _holders(index, sought.words if is_searched.any() else ())
        is_listed, is_slight = np.zeros((2, index.size), bool)
        for positions in holders.values():
            is_listed[positions] = True
        if len(sought.secrets) <= _MOST_SECRETS and len(texts := np.flatnonzero(is_listed)):
            most = most_if_rare(int(is_message.sum()))
            weighing = _Weighing(index, texts, holders, is_message)
            is_listed[texts], is_slight[texts] = weighing.telling(sought, most)
        self._is_slight = is_slight & is_message & ~np.isin(index.answers[: index.size], gone)
        self._is_unread = is_message & ~is_listed
        listed = np.flatnonzero(is_listed & is_searched)
        self._listed = listed[at[listed].argsort()]
        self._times = at[self._listed]

    def periods(self, unexplained: Counter[str]) -> Iterator[tuple[list[int], float, float]]:
        """Ever more texts at a time, each lot with the start and end of its period.

        One that has only stray words is left unread, once none of those is `unexplained`.
        """
        waiting, times, start, size = self._listed, self._times, self._start, _FIRST_READ
        while len(waiting) > size:
            end = float(np.nextafter(times[size], np.inf))
            count = int(times.searchsorted(end))
            yield waiting[:count].tolist(), start, end
            is_wanted = ~self._is_slight
            for word in self._holders.keys() & +unexplained:
                is_wanted[self._holders[word]] = True
            waiting, times, start, size = waiting[count:], times[count:], end, size * 3 // 2
            self._is_unread[waiting] = ~(stays := is_wanted[waiting])
            waiting, times = waiting[stays], times[stays]
        yield waiting.tolist(), start, np.inf

    def unread(self) -> tuple[int, dict[str, int]]:
        """How many messages were left so, and how many of them have each word."""
        words = {word: int(self._is_unread[its].sum()) for word, its in self._holders.items()}
        return int(self._is_unread.sum()), words


class _Weighing:
    """Of the `texts` that have any of the words. Each mask is over those."""

    def __init__(
        self, index: Corpus, texts: Positions, holders: dict[str, Positions], is_message: Mask
    ) -> None:
        place = np.zeros(index.size, np.intp)
        place[texts] = np.arange(len(texts))
        self._holders = {word: place[positions] for word, positions in holders.items()}
        self._is_bots = index.traits[texts] & (BOT | SUMMARY) > 0
        is_brief_reply = self._is_bots & (index.length[texts] <= _BRIEF_TERMS)
        self._is_counted, self._is_brief_reply = is_message[texts], is_brief_reply
        ids, answers = index.id[texts], index.answers[texts]
        replies = np.flatnonzero(self._is_bots & (answers != 0))
        by_id = ids.argsort() if len(replies) else _NOWHERE
        asked = by_id.take(ids[by_id].searchsorted(answers[replies]), mode="clip")
        is_here = ids[asked] == answers[replies]
        self._replies, self._questions = replies[is_here], asked[is_here]

    def telling(self, sought: Echoes, most: float) -> tuple[Mask, Mask]:
        """Those with a code, much of a sentence, or a rare word that the bot has used.

        And those of them that have only the last.
        """
        size = len(self._is_bots)
        found, pairs = np.zeros(size, bool), np.zeros(size, bool)
        for secret in sought.secrets:
            weight, count, is_asked = np.zeros(size), np.zeros(size, int), np.zeros(size, bool)
            for word in secret.words & self._holders.keys():
                has, in_question = np.zeros(size, bool), np.zeros(size, bool)
                has[self._holders[word]] = True
                found |= has & (word in secret.codes)
                in_question[self._replies] = has[self._questions]
                has |= in_question
                weight += has * secret.weights.get(word, 0)
                count += has
                is_asked |= in_question & (word in secret.weights)
            is_in_setting = weight >= VALUE_AND_SETTING - 1e-9
            found |= is_in_setting & (is_asked | (weight >= secret.weight / 2))
            found |= (count == len(secret.words)) & (count > 1)
            pairs |= is_in_setting
        has_much = found | pairs
        # A reply that plainly repeats a word does not make it common.
        stands_otherwise = self._is_counted & ~(self._is_brief_reply | (pairs & self._is_bots))
        for word in {word for it in sought.secrets for word in it.weights} & self._holders.keys():
            if stands_otherwise[its := self._holders[word]].sum() <= most:
                found[its] |= pairs[its] | self._is_bots[its].any()
        return found, found & ~has_much


def _holders(index: Corpus, words: Collection[str]) -> dict[str, Positions]:
    """The texts that have each word, in any of the terms that it stands for."""
    starts = [word for word in words if len(word) == STEM_LETTERS and word.isalpha()]
    bounds = as_keys(bound for word in starts for bound in (word, word + "\U0010ffff"))
    found: dict[str, list[NDArray[np.integer]]] = {}
    for postings in index.postings:
        longer = postings.between(bounds, len(postings.vocabulary))
        terms = {term.decode(errors="ignore") for terms in longer for term in terms}
        wanted = [*words, *(term for term in terms.difference(words) if word_of(term) in words)]
        for number, entries in postings.find(as_keys(wanted)):
            found.setdefault(word_of(wanted[number]), []).append(entries >> POSITION_SHIFT)
    each = {word: np.sort(np.concatenate(its)).astype(np.intp) for word, its in found.items()}
    # Far quicker than np.unique.
    return {word: its[np.diff(its, prepend=-1) > 0] for word, its in each.items()}
