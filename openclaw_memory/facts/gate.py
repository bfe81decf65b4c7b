"""The write gate: scores each of a person's own sentences, and heeds what they explicitly ask."""

import re
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from itertools import chain, islice

from msgspec.structs import replace

from openclaw_memory.core.cache import memo
from openclaw_memory.core.records.chat import PERSON
from openclaw_memory.core.records.events import Message
from openclaw_memory.core.records.facts import FLOOR, Kind, Remark
from openclaw_memory.core.records.parts import has_parts, own_text
from openclaw_memory.facts.finding import (
    LIKELY,
    POSSIBLE,
    WORTH_A_HINT,
    Finding,
    Scorer,
    classify,
    lasting_kind,
    worth,
)
from openclaw_memory.facts.framing import (
    BURST,
    PASTED,
    SHORT_MESSAGE,
    hands_over,
    is_framed,
    sitting,
)
from openclaw_memory.facts.own_words import READ_CHARS, Span, own_sentences, unquoted
from openclaw_memory.facts.wording import first_clause
from openclaw_memory.language import acts, cues, errands, reminders, scorer
from openclaw_memory.language.analysis import words
from openclaw_memory.language.deadlines import deadline, lapse
from openclaw_memory.language.scorer import Scores

MAX_FACT_CHARS = 1000
TURNS_LOOKED_BACK = 24

_MAX_FINDINGS = 30
_NEGLIGIBLE, _ALMOST_A_HINT = 0.044, 0.094
"""Less would be no hint even if it were rounded up: doubled by its burst, and alone."""
_QUESTION_WORTH = 0.55
_ONE_THOUGHT = 160
_AFTERWORD = 30
_TWO_WORDS = re.compile(r"[^\W_][\W_]++[^\W_]")


def findings(
    message: Message, earlier: Sequence[Message], zone: tzinfo, score: Scorer = scorer.score
) -> list[Finding]:
    """What a person's message may be worth. `earlier` are the session's turns before it."""
    reading = _Reading(message, earlier, zone, lambda it: score(_judged(it)))
    return list(islice(reading.findings(), _MAX_FINDINGS))


def sentences_scored(text: str) -> Iterator[str]:
    """The texts that `findings` is likely to ask its scorer about."""
    if len(text := own_text(text)) <= _ONE_THOUGHT:
        yield _judged(text)
    for sentence, _, _ in _sentences_in(text)[:_MAX_FINDINGS]:
        if sentence:
            yield _judged(sentence)


def expect(texts: Sequence[str]) -> None:
    """Have the scorer ready for `findings` in these messages, and in those that follow them."""
    short = (text for text in texts if len(text) <= SHORT_MESSAGE)
    scorer.expect(chain(short, *map(sentences_scored, texts)))


class _Reading:
    def __init__(
        self, message: Message, earlier: Sequence[Message], zone: tzinfo, score: Scorer
    ) -> None:
        self.text, self.at, self.zone, self.score = message.own_text, message.at, zone, score
        # Beside a quote or a file, "remember that" and "read this" point at it.
        self.has_parts = has_parts(message.text)
        self.message, self.turns = message, earlier
        self.is_short = len(self.text) <= SHORT_MESSAGE
        self.may_ask, self.is_correction = reminders.may_ask(self.text[:READ_CHARS]), False

    @property
    def last(self) -> Message | None:
        """The sender's own words before these."""
        turn = next(sitting(self.message, self.turns), None)
        return turn and replace(turn, text=turn.own_text)

    def findings(self) -> Iterator[Finding]:
        if acts.TAKES_BACK.is_all_of(self.text) or acts.OFF_THE_RECORD.is_all_of(self.text):
            if self.last and self.at - self.last.at <= BURST and not self.has_parts:
                yield Finding(text=self.text, kind="one_off", retracts=self.last.id)
        elif acts.REMEMBER_THAT.is_all_of(self.text):
            for place, meant in enumerate(self._meant_by_that()):
                found = self._asked(meant.text[:MAX_FACT_CHARS].strip())
                yield replace(found, source=meant.id, follows=bool(place))
        elif self.is_short and (cue := acts.REMEMBER_AFTER.within(self.text)) and cue.start() > 2:
            yield self._asked(self.text[: cue.start()].strip())
        elif not acts.JOKE.within(self.text[-_AFTERWORD:]):
            yield from self._sentences()

    def _meant_by_that(self) -> list[Message]:
        """Their last message and, if it asked something in a direct chat, the bot's answer."""
        if not (self.last and self.last.text) or self.has_parts:
            return []
        reply = self.turns[-1]
        is_answered = reply.role == "assistant" and cues.cues_in(self.last.text) & cues.ASKS
        return [self.last, reply] if is_answered and reply.scope.startswith(PERSON) else [self.last]

    def _follows_a_fact(self) -> bool:
        """If not, "no, it's 72" is about something else, such as the bot's last answer."""
        if not self.last or acts.CORRECTION.opens(self.last.text):
            return bool(self.last)
        before = _Reading(self.last, (), self.zone, self.score)
        return any(found.score >= FLOOR for found in before.findings())

    def _sentences(self) -> Iterator[Finding]:
        found: list[Finding] = []
        is_asked, own = False, {}
        for text, span, is_correction in _sentences_in(self.text):
            self.is_correction |= is_correction
            if not text or len(text) > MAX_FACT_CHARS:
                continue
            if acts.REMEMBER_THAT.is_all_of(text.partition("\n")[0]):
                found += (self._asked(item.of(self.text)) for item in span.items)
                is_asked = not span.items
            elif request := self._to_remember(text) or (is_asked and text):
                found.append(self._asked(request))
            elif hands_over(text, self.score) and not acts.ADD_TO_LIST.opens(text):
                break
            else:
                own[span] = text
        scored = [*filter(None, map(self._scored, own.values()))]
        if len(own) > 1 and not found:
            scored = self._as_one([*own], scored)
        is_not_theirs = scored and is_framed(self.message, self.turns, self.score)
        yield from (found if is_not_theirs else found + scored)

    def _as_one(self, spans: Sequence[Span], parts: list[Finding]) -> list[Finding]:
        """A short message is often one thought, whose sentences say little apart."""
        text = self.text[spans[0].start : spans[-1].end]
        is_unbroken = sum(end - start + 1 for start, end, _ in spans) >= len(text)
        if len(text) > _ONE_THOUGHT or not is_unbroken:
            return parts
        if sum(it.score >= FLOOR for it in parts) > 1 or not (whole := self._scored(text)):
            return parts
        best = max(parts, key=lambda part: part.score, default=whole)
        if whole.score < best.score * LIKELY:
            return parts
        return [replace(best if best.score > whole.score else whole, text=text)]

    def _to_remember(self, text: str) -> str | None:
        cue = acts.REMEMBER.opens(text)
        if not cue or (text.endswith(("?", "？")) and not cue["polite"]):
            return None
        # In a long message, "Remember, rest matters" is a figure of speech.
        is_aside = not self.is_short and cue[0].rstrip().endswith(",")
        rest = text[cue.end() :].rstrip("?？")
        return rest if any(map(str.isalnum, rest)) and not is_aside else None

    def _asked(self, text: str) -> Finding:
        found = classify(text, self.at, self.zone, self.score)
        return replace(found, asked=True, correction=self.is_correction)

    def _scored(self, text: str) -> Finding | None:
        scores, is_question = self.score(text), text.endswith(("?", "？"))
        if is_question and (lead := _said_before_asking(text)):
            scores = max(scores, self.score(lead), key=worth)
        # A bare question may let something slip, but seldom reads well as a standing fact.
        asking = _QUESTION_WORTH if is_question and set(text).isdisjoint(",，、") else 1
        value, is_change = worth(scores), scores["change"] >= POSSIBLE
        is_name, kind = acts.CALL_ME.opens(text), self._passing_kind(text, scores)
        is_news = self.is_short and (self.is_correction or is_change)
        before = self._goes_on_from(text) if value >= _NEGLIGIBLE or is_news else None
        if value * asking < _ALMOST_A_HINT and not (is_name or kind or is_news or before):
            return None
        finding = Finding(
            text=text,
            kind=lasting_kind(scores),
            score=round(value * self._credit(text, scores) * asking, 2),
            subjects=scorer.subjects(scores),
            correction=self.is_correction and self.is_short,
            change=is_change,
            expires=lapse(text, self.at, self.zone, is_lasting=value >= FLOOR),
        )
        if is_name:
            return replace(finding, kind="rule", score=1.0, subjects=("identity",), slot="call me")
        if kind:
            due = deadline(text, self.at, self.zone) if kind == "open_loop" else None
            kind, score = "commitment" if due else kind, round(max(scores["task"], FLOOR), 2)
            return replace(finding, kind=kind, score=score, due=due, expires=None)
        if before:
            finding = _lifted(finding, self.score(before.text))
        if finding.correction:
            finding = replace(finding, follows=self._follows_a_fact())
        if is_news:
            # Should it move a task's deadline, this is the new one. Nothing else is given it.
            finding = replace(finding, due=deadline(text, self.at, self.zone))
        return finding if finding.score >= WORTH_A_HINT or is_news else None

    def _credit(self, text: str, scores: Scores) -> float:
        """Most of a long message is pasted, or is the terms of one task."""
        if text.isascii() and not _TWO_WORDS.search(text):
            return 0
        if self.is_short and (self.text.count("\n") < 2 or "\n" in text):
            return 1
        is_about_them = cues.cues_in(unquoted(text)) & cues.SELF and lasting_kind(scores) != "rule"
        return (1 if len(self.text) <= PASTED else LIKELY) if is_about_them else POSSIBLE

    def _passing_kind(self, text: str, scores: Scores) -> Kind | Remark | None:
        """What it is, if it is something other than a statement about their life."""
        is_reminder = self.may_ask and reminders.request_in(text)
        if is_reminder or (self.is_short and errands.is_task(text, scores)):
            return "open_loop"
        if scores["task"] >= max(POSSIBLE, scores["lasting"], scores["episode"]):
            needed = LIKELY if self.is_short else 1
            if scores["task"] >= needed / (2 if deadline(text, self.at, self.zone) else 1):
                return "open_loop"
        if not self.is_short:
            return None
        is_manner = scores["request"] >= max(POSSIBLE, scores["lasting"])
        if is_manner or (scores["style"] >= POSSIBLE and acts.FOR_ONCE.within(text)):
            return "one_off" if self.is_correction else "request"
        if scores["retract"] >= max(POSSIBLE, scores["lasting"]) and self.is_correction:
            return "one_off"
        is_done = scores["done"] >= max(FLOOR, scores["lasting"])
        is_in_doubt = is_done and (cues.is_negative(text) or cues.cues_in(text) & cues.ASKS)
        return "done" if is_done and not is_in_doubt else None

    def _goes_on_from(self, text: str) -> Message | None:
        """ "She starts in May" goes on from the message before it, and is worth more for that."""
        last = self.last if self.is_short and cues.points_back(text) else None
        is_near = last and self.at - last.at <= BURST and len(last.text) <= SHORT_MESSAGE
        return last if is_near else None


@memo(longest=READ_CHARS, chars=100_000)
def _sentences_in(text: str) -> Sequence[tuple[str, Span, bool]]:
    """Each without an opening such as "no, actually", its place, and whether it had one."""
    found = []
    for span in own_sentences(text):
        if opener := acts.CORRECTION.opens(sentence := span.of(text)):
            span = span._replace(start=span.start + opener.end())
        found.append((span.of(text) if opener else sentence, span, bool(opener)))
    return tuple(found)


def _lifted(finding: Finding, before: Scores) -> Finding:
    lifted = max(finding.score, min(before["lasting"], finding.score * 2))
    subjects = tuple(dict.fromkeys((*scorer.subjects(before)[:1], *finding.subjects)))
    return replace(finding, score=round(lifted, 2), subjects=subjects, follows=True)


def _said_before_asking(text: str) -> str:
    """Of "I'm vegetarian, can you suggest a dinner?", the part that tells."""
    lead = first_clause(text)
    is_telling = lead != text and len(words(lead)) > 1
    return lead if is_telling and cues.cues_in(lead) & (cues.SELF | cues.ASKS) == cues.SELF else ""


def _judged(text: str) -> str:
    return unquoted(text).strip() or text
