"""Reads one message, clause by clause, for what is worth keeping."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime, tzinfo
from itertools import islice
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from openclaw_memory.core.records.facts import OPEN_KINDS, Kind, Remark
from openclaw_memory.facts.gate import cues
from openclaw_memory.facts.gate.grammar import shape_of
from openclaw_memory.facts.gate.self_description import describes_oneself
from openclaw_memory.facts.gate.shape import Shape
from openclaw_memory.facts.trust.slots import gives_a_value, slot_of, thing_changed
from openclaw_memory.language.deadlines import deadline

MAX_FACT_CHARS = 1000
MAX_FINDINGS = 30
_READ_CHARS = 3000
"""People speak for themselves at the start of a message. What runs on past this was pasted."""
_SHORT_MESSAGE = 240
"""In a longer one, requests and prohibitions are the terms of one task."""
_SHORT_LEAD_UP = 45
_MAX_CLAUSES = 6
_SIGNALS = ("request", "one_off", "done")
_QUESTION_MARKS = ("?", "？")


class Finding(Struct, frozen=True):
    text: str
    """The speaker's own words: always a slice of the message."""
    kind: Kind | Remark = "fact"
    importance: int = 3
    slot: str | None = None
    due: datetime | None = None
    correction: bool = False
    asked: bool = False
    """Whether the speaker asked for it to be remembered."""


class _Clause(NamedTuple):
    joint: int
    """Where the clause before it ends."""
    start: int
    shape: Shape


def findings(text: str, at: datetime, zone: tzinfo, *, overheard: bool = False) -> list[Finding]:
    """What a person's message says that is worth keeping. If `overheard`, it may be for others."""
    reading = _Reading(text, at, zone)
    found = list(islice(reading.findings(), MAX_FINDINGS))
    if overheard:
        return list(_among_others(found))
    if not found and describes_oneself(reading.plain):
        return [Finding(text, "preference", importance=2)]
    return found


def _among_others(found: Iterable[Finding]) -> Iterator[Finding]:
    """In a room, an order may be for another member, and "we" are a team, not a household."""
    for each in found:
        text = each.text.lower()
        if each.slot == "home" and text.startswith("we"):
            yield replace(each, slot=None, importance=3)
        elif each.kind != "rule" or each.asked or cues.ABOUT_THE_BOT.search(text):
            yield each


def classify(text: str, at: datetime, zone: tzinfo, name: str | None = None) -> Finding:
    """What kind of thing `text` is, when it is kept whatever it says."""
    spoken = _in_first_person(text, name)
    found = next(_Reading(spoken, at, zone, heeds_cues=False).findings(), None)
    if found is None or found.kind in ("done", "one_off"):
        return Finding(text, slot=slot_of(spoken))
    return replace(found, text=text, kind="rule" if found.kind == "request" else found.kind)


def _in_first_person(text: str, name: str | None) -> str:
    """Models write "Ana lives in Porto" and "The user's locker is 58"."""
    unnamed = "user" + text.removeprefix(name) if name and text.startswith(name) else text
    if not (subject := cues.THIRD_PERSON.match(unnamed)):
        return text
    verb, rest = subject["verb"], unnamed[subject.end() :]
    if subject["owner"]:
        return f"my {verb}{rest}"
    return f"I {cues.FIRST_PERSON.get(verb) or re.sub('(?<!alway)s$', '', verb)}{rest}"


class _Reading:
    """One message. Patterns run on `plain`, whose positions are those of `text`."""

    def __init__(self, text: str, at: datetime, zone: tzinfo, *, heeds_cues: bool = True) -> None:
        self.text, self.at, self.zone, self.heeds_cues = text[:_READ_CHARS], at, zone, heeds_cues
        self.is_short, self.is_cut = len(text) <= _SHORT_MESSAGE, len(text) > _READ_CHARS
        self.is_correcting = False
        self.plain = self.text.replace("İ", "i").lower().replace("’", "'")
        if cues.MAY_QUOTE.search(self.plain) or " '" in f" {self.plain}":
            self.plain = cues.NOT_OWN_WORDS.sub(lambda quote: "□" * len(quote[0]), self.plain)

    def findings(self) -> Iterator[Finding]:
        if cue := self._closing_cue():
            yield self._remembered(0, cue.start())
            return
        start, plain = 0, self.plain
        ends = [mark.end() for mark in cues.SENTENCE_END.finditer(plain)]
        for end in ends if self.is_cut else (*ends, len(plain)):
            if self._may_hold_something(start, end) and (
                lead := cues.LEAD_IN.match(plain, start, end)
            ):
                self.is_correcting |= bool(lead["fix"])
                for place, finding in self._sentence(lead.end(), end):
                    if not finding.asked and self._is_not_their_own(place):
                        return
                    yield finding
                    end = max(end, place + len(finding.text))
            if end > start:
                start = end

    def _may_hold_something(self, start: int, end: int) -> bool:
        """Most sentences are about something else, and two look-ups say so."""
        words = self.plain[start:end].replace(",", " ").split()
        is_impersonal = not words or words[0].rstrip(".!?") in cues.IMPERSONAL_OPENINGS
        return not (is_impersonal and cues.TELLING.isdisjoint(words)) or self.is_correcting

    def _is_not_their_own(self, place: int) -> bool:
        """Text to translate, a role to play, or a joke. It is slow, so it is asked last."""
        handover = cues.HANDS_OVER_TEXT.search(self.plain)
        is_joke = cues.JOKING.search(self.plain, place) or cues.SARCASTIC_OPENING.match(self.plain)
        return bool((handover and handover.start() < place) or is_joke)

    def _closing_cue(self) -> re.Match[str] | None:
        """As in "…, remember that". In some languages the request always comes last."""
        tail = self.plain[-24:]
        if (
            self.heeds_cues
            and self.is_short
            and ("mem" in tail or "mind" in tail or not tail.isascii())
        ):
            return cues.REMEMBER_AFTER.search(self.plain, max(3, len(self.plain) - 40))
        return None

    def _sentence(self, start: int, end: int) -> Iterator[tuple[int, Finding]]:
        clauses: list[_Clause] = []
        asked = None
        for joint, opening, subject in self._openings(start, end):
            if self.heeds_cues and (asked := self._asked_to_remember(opening, end)):
                end = joint
                break
            if shape := shape_of(subject + self.plain[opening:end].rstrip()):
                self._join(clauses, _Clause(joint, opening, shape), start)
        if not asked and (update := self._update(clauses, start, end)):
            yield start, update
            return
        for following, clause in enumerate(clauses, 1):
            close = clauses[following].joint if following < len(clauses) else end
            if found := self._finding(clause, close):
                yield clause.start, found
        if asked and not self._is_not_their_own(start):
            yield self.text.find(asked.text, start), asked
        elif not clauses and self._is_bare_correction(start, end):
            slot = slot_of(text := self.text[start:end].strip())
            yield start, Finding(text, "fact" if slot else "one_off", 3, slot, correction=True)

    def _update(self, clauses: list[_Clause], start: int, end: int) -> Finding | None:
        """As in "dentist moved to the 19th". The book knows whether that corrects a fact."""
        if not self.is_short or any(clause.shape.kind not in _SIGNALS for clause in clauses):
            return None
        text, plain = self.text[start:end].strip(), self.plain[start:end].strip()
        if not thing_changed(plain) or plain.endswith(_QUESTION_MARKS) or cues.UNREAL.search(plain):
            return None
        return Finding(text, "one_off", due=deadline(plain, self.at, self.zone), correction=True)

    def _is_bare_correction(self, start: int, end: int) -> bool:
        """As in "No, it's 59"."""
        is_possible = self.is_correcting and self.is_short
        return is_possible and bool(cues.BARE_CORRECTION.match(self.plain, start, end))

    def _openings(self, start: int, end: int) -> Iterator[tuple[int, int, str]]:
        """Where each clause joins on, where it starts, and the subject that it leaves unsaid."""
        yield start, start, ""
        if setting := cues.UNMARKED_SETTING.match(self.plain, start, end):
            yield setting.end(), setting.end() + 1, ""
        for joint in islice(cues.JOINT.finditer(self.plain, start, end), _MAX_CLAUSES):
            if joint["elided"] is None:
                yield joint.start(), joint.end(), ""
            elif self.plain.startswith(("i ", "i'"), start) and (
                self.plain.find(" to ", start, joint.start()) < 0 or self._refuses(joint.end())
            ):
                yield joint.start(), joint.end(), "i "

    def _refuses(self, place: int) -> bool:
        """These cannot continue an infinitive, as "work" does in "I want to rest and work less"."""
        return self.plain.startswith(("will ", "won't ", "can't ", "cannot ", "am "), place)

    def _join(self, clauses: list[_Clause], clause: _Clause, sentence: int) -> None:
        """A later clause is part of the statement before it, unless it may be superseded alone."""
        shape, before = clause.shape, clauses[-1].shape if clauses else None
        if clause.start == sentence:
            clauses.append(clause)
        elif before and before.kind == "fact" and self.plain.startswith(" and my ", clause.joint):
            clauses.append(clause)  # It is about someone or something else.
        elif shape.kind in ("fact", "done", "request") and shape.importance < 4 and not shape.slot:
            return
        elif before is None or before.kind in (*_SIGNALS, "commitment"):
            lead_up = self.plain[sentence : clause.start]
            is_described = not before and (
                len(lead_up) > _SHORT_LEAD_UP or lead_up.endswith(" and ")
            )
            if cues.UNREAL.search(lead_up) or (shape.kind == "rule" and is_described):
                return
            is_reason = not before and len(lead_up) < 100 and cues.SETTING.match(lead_up)
            is_whole = is_reason and shape.kind == "preference" and not self._asks(clause.start)
            clauses.append(clause._replace(start=sentence) if is_whole else clause)
        elif shape.slot or before.slot:
            clauses.append(clause)
        elif shape.importance > before.importance or shape.kind == "preference":
            both = shape._replace(most_words=max(shape.most_words, before.most_words))
            clauses[-1] = clauses[-1]._replace(shape=both)

    def _asks(self, place: int) -> bool:
        end = cues.SENTENCE_END.search(self.plain, place)
        return bool(end and end[0].endswith(_QUESTION_MARKS))

    def _finding(self, clause: _Clause, end: int) -> Finding | None:
        shape, plain = clause.shape, self.plain[clause.start : end].rstrip(" \n,;—–-")
        if shape.kind not in ("rule", "request") and "remind me" not in plain:
            if question := cues.QUESTION.search(plain):
                plain = plain[: question.start()]
            elif plain.endswith(_QUESTION_MARKS) and clause.joint == clause.start:
                return None
        text = self.text[clause.start : clause.start + len(plain)]
        head = cues.FOLLOWING_ON.split(plain, maxsplit=1)[0] if self.is_short else plain
        if len(text) > MAX_FACT_CHARS or head.count(" ") >= shape.most_words or plain.endswith(":"):
            return None
        slot = shape.slot if shape.slot not in (None, "?") else slot_of(text, shape.kind)
        due = deadline(plain, self.at, self.zone) if shape.kind in OPEN_KINDS else None
        kind = self._kind(shape, plain, due)
        if kind is None or (shape.slot == "?" and not (slot or gives_a_value(text))):
            return None
        is_correction = self.is_correcting or kind == "one_off" or cues.CHANGE.search(plain)
        is_complaint = kind == "rule" and cues.COMPLAINT.search(plain)
        importance = max(shape.importance, 4) if kind == "rule" else shape.importance
        return Finding(text, kind, importance, slot, due, bool(is_correction or is_complaint))

    def _kind(self, shape: Shape, plain: str, due: datetime | None) -> Kind | Remark | None:
        """What it turns out to be, given the words around it. None if it will not last."""
        kind, is_passing = shape.kind, bool(cues.JUST_NOW.search(plain))
        if kind in OPEN_KINDS:
            if due and (not is_passing or cues.HAS_A_DEADLINE.search(plain)):
                return "commitment"
            return kind if kind == "open_loop" else None
        if kind in ("rule", *_SIGNALS) and shape.importance < 5 and not self.is_short:
            return None
        if kind == "fact" and shape.importance < 3 and cues.LAUGHTER.search(plain):
            return None
        if kind == "request":
            return self._kind_of_request(plain, is_passing)
        if is_passing and kind == "rule":
            return "one_off"
        holds_anyway = shape.slot and (shape.slot != "?" or "for now" in plain)
        return None if is_passing and not holds_anyway and kind in ("fact", "preference") else kind

    def _kind_of_request(self, plain: str, is_passing: bool) -> Kind | Remark:
        """While "No, use metric" holds for good, "No, make it shorter" is about one reply."""
        if not (self.is_correcting or cues.CHANGE.search(plain) or is_passing):
            return "request"
        if is_passing or cues.ABOUT_THIS_ONE.search(plain):
            return "one_off" if self.is_correcting or cues.MANNER.match(plain) else "request"
        return "rule" if cues.MANNER.match(plain) else "request"

    def _asked_to_remember(self, start: int, end: int) -> Finding | None:
        if not (cue := cues.REMEMBER_FIRST.match(self.plain, start, end)):
            return None
        is_polite = cue[0].startswith(("can", "could", "will", "would"))
        if self.plain.endswith(_QUESTION_MARKS, 0, end) and not is_polite:
            return None
        if self._is_a_figure_of_speech(cue, end):
            return None
        start = cue.end()
        if not any(map(str.isalnum, self.text[start:end])):  # "Remember this." and then the thing.
            start, end = end, len(self.text)
        found = self._remembered(start, min(end, start + MAX_FACT_CHARS))
        return found if any(map(str.isalnum, found.text)) else None

    def _is_a_figure_of_speech(self, cue: re.Match[str], end: int) -> bool:
        """As in a task's "note that…", or advice that ends with "Remember, rest matters"."""
        if not self.is_short and ("note" in cue[0] or "in mind" in cue[0]):
            return True
        is_aside = cue[0].endswith(", ") or self.plain.startswith("to ", cue.end())
        is_about_them = cues.FIRST_PERSON_WORD.search(self.plain, cue.end(), end)
        return is_aside and cue.start() > _SHORT_LEAD_UP and not is_about_them

    def _remembered(self, start: int, end: int) -> Finding:
        text = self.text[start:end].strip().rstrip("?")
        found = classify(text, self.at, self.zone)
        if text.lower().startswith("to "):
            due = deadline(text, self.at, self.zone)
            kind: Kind = "commitment" if due else "open_loop"
            found = Finding(text, "rule" if re.search("always|never", text) else kind, due=due)
        return replace(found, importance=5, asked=True, correction=self.is_correcting)
