"""Adds to the write gate's reading what opens, times and closes an open loop."""

from collections.abc import Iterator, Sequence
from datetime import timedelta, tzinfo
from itertools import islice

from msgspec.structs import replace

from openclaw_memory.core.records.events import Message
from openclaw_memory.core.records.facts import FLOOR, OPEN_KINDS, ZONE_SLOT
from openclaw_memory.facts import gate
from openclaw_memory.facts.finding import Finding, Scorer
from openclaw_memory.facts.framing import BURST
from openclaw_memory.facts.own_words import own_sentences
from openclaw_memory.language import acts, cues, errands, reminders, scorer
from openclaw_memory.language.analysis import terms, words
from openclaw_memory.language.deadlines import deadline
from openclaw_memory.language.schedule import schedule
from openclaw_memory.language.time_words import zone_in
from openclaw_memory.language.vocabulary import words_for

_SHORT, _TERSE = 240, 100
_SITTING = timedelta(minutes=30)
_MOST_ITEMS, _MOST_KEYS = 20, 24
_NEW_SUBJECT, _POINTS_AT = words_for("new_subject"), words_for("that")


def findings(
    message: Message, earlier: Sequence[Message], zone: tzinfo, score: Scorer = scorer.score
) -> list[Finding]:
    """All that a person's message may be worth. `earlier` are the session's turns before it."""
    reading = _Reading(message, earlier, zone)
    found = [
        it for one in gate.findings(message, earlier, zone, score) for it in reading.timed(one)
    ]
    if len(text := message.own_text) > _SHORT:
        return found
    asked = list(reading.orders()) or list(reading.reports())
    if not asked or acts.JOKE.within(text) or scorer.score(text)["handover"] >= FLOOR:
        return found
    found = [it for it in found if _stands_beside(it, asked[0])]
    # Before the loops that it opens, or it would close those too.
    return sorted((*asked, *found), key=lambda it: (it.kind in OPEN_KINDS, it in asked))


def _stands_beside(found: Finding, asked: Finding) -> bool:
    """Whether what the gate found is more than its own reading of an order or a report."""
    if found.alarm:
        return True
    if asked.order or asked.slot:  # "Stop reminding me" may be a rule too, but is no task.
        return bool(asked.order) and found.kind in ("rule", "preference")
    if found.kind in OPEN_KINDS:
        return found.score > FLOOR or bool(acts.TASK.within(found.text))
    return found.kind != "done"


def _last_clause(text: str) -> str:
    return errands.clauses(text)[-1].strip()


class _Reading:
    def __init__(self, message: Message, earlier: Sequence[Message], zone: tzinfo) -> None:
        self.message, self.earlier, self.zone = message, earlier, zone
        self.text, self.at = message.own_text, message.at

    def timed(self, found: Finding) -> Iterator[Finding]:
        """A finding of the gate, as the reminders or the several tasks that it holds."""
        if found.source or not (found.kind in OPEN_KINDS or found.asked):
            yield found
        elif reminders.may_ask(found.text):
            yield from (self._reminder(found, text) for text in reminders.apart(found.text))
        elif found.kind in OPEN_KINDS and len(items := errands.items(found.text)) > 1:
            for item in items[:_MOST_ITEMS]:
                due = deadline(item, self.at, self.zone)
                yield replace(found, text=item, kind="commitment" if due else "open_loop", due=due)
        else:
            yield found

    def orders(self) -> Iterator[Finding]:
        """What it asks of loops and reminders that are there already."""
        text = self.text
        if reminders.may_ask(text):
            sentences = (span.of(text) for span in own_sentences(text))
            for sentence in (part for whole in sentences for part in reminders.apart(whole)):
                if (request := reminders.request_in(sentence)) and request.order:
                    found = Finding(text=sentence, kind="done", order=request.order)
                    yield found if request.subject else self._with_antecedent(found)
        elif acts.DROP.within(text) and not text.endswith("?"):
            yield Finding(text=text, kind="done", order="drop")
        elif acts.MY_ZONE.within(text) and zone_in(text) and not text.endswith("?"):
            yield Finding(text=text, subjects=("identity",), slot=ZONE_SLOT)
        elif len(text) <= _TERSE and (request := self._just_asked()):
            if reminders.time_alone(text, request.language):
                yield Finding(text=text, kind="done", order="move")
            elif acts.CANCEL_THAT.opens(text) or acts.CANCEL_THAT.is_all_of(_last_clause(text)):
                yield Finding(text=text, kind="done", order="cancel")
            elif not request.subject and acts.NAMES_A_SUBJECT.opens(text):
                yield Finding(text=text, kind="done", order="name")

    def reports(self) -> Iterator[Finding]:
        """That something is done. A "yep" says so if the bot has just asked whether it is."""
        found = Finding(text=self.text, kind="done", score=0)
        if len(self.text) <= _TERSE and acts.AFFIRMS.is_all_of(self.text):
            last = self.earlier[-1] if self.earlier else self.message
            is_asked = last.text.count("?") == 1 and acts.ASKS_IF_THEY_DID.within(
                last.text[-_SHORT:]
            )
            if is_asked and (found := self._with_antecedent(found)).source == last.id:
                yield found
        elif errands.may_report(self.text):
            yield self._with_antecedent(found) if errands.is_bare(self.text) else found

    def _reminder(self, found: Finding, text: str) -> Finding:
        request = reminders.request_in(text)
        if request and not (request.said and request.subject) and len(self.text) <= _SHORT:
            # The rest may be next to it: "Dentist is at 3. Remind me an hour before."
            whole = (
                reminders.request_in(self.text) if len(reminders.apart(self.text)) == 1 else None
            )
            if whole and whole.said and (not request.subject or text[-2:-1].isdigit()):
                request, text = whole, self.text
        found = replace(found, text=text)
        said = request.said if request and not request.order else {}
        if not (request and (timed := schedule(said, self.at, self.zone))):
            return found
        found = replace(found, kind="commitment", score=1.0, asked=False, **timed._asdict())
        found = replace(found, correction=found.correction or bool(acts.RATHER.within(text)))
        meant = None if request.subject else self._pointed_at(text)
        return replace(found, source=meant.id) if meant else found

    def _pointed_at(self, text: str) -> Message | None:
        """What "remind me at 6" or "remind me about this" is about, unless it is a reminder."""
        meant = next((turn for turn in self.earlier if turn.id == self.message.reply_to), None)
        if meant is None and (own := self._own(2 * BURST)):
            is_pointing = not _POINTS_AT.isdisjoint(words(text))
            meant = own[-1] if is_pointing or not cues.cues_in(own[-1].text) & cues.ASKS else None
        is_telling = meant and reminders.says_something(meant.own_text)
        return meant if meant and is_telling and not reminders.may_ask(meant.text) else None

    def _with_antecedent(self, found: Finding) -> Finding:
        """With the words of what "it" stands for, as keys that go if that is forgotten."""
        turns, own = self.earlier, self._own(timedelta.max)
        meant = next((turn for turn in turns if turn.id == self.message.reply_to), None)
        if not meant and turns and turns[-1] not in own and turns[-1].text.endswith("?"):
            meant = turns[-1] if self.at - turns[-1].at <= _SITTING else None
        if not meant and own and not acts.ASKS_WHAT_IS_OPEN.within(own[-1].text[:_SHORT]):
            is_fresh = self.at - own[-1].at <= BURST and _NEW_SUBJECT.isdisjoint(words(self.text))
            meant = own[-1] if is_fresh or not errands.names_a_verb(self.text) else None
        if not (meant and reminders.says_something(meant.own_text[:_SHORT])):
            return found
        keys = tuple(dict.fromkeys(terms(meant.own_text[-_SHORT:])))[-_MOST_KEYS:]
        return replace(found, source=meant.id, keys=keys)

    def _just_asked(self) -> reminders.Request | None:
        """The reminder that they asked for, if they have since said no more than a time."""
        own = [turn.own_text for turn in self._own(_SITTING)]
        for place, text in enumerate(reversed(own)):
            if request := reminders.request_in(text):
                is_still = not place or reminders.time_alone(own[-1], request.language)
                return request if is_still and request.order != "cancel" else None
        return None

    def _own(self, within: timedelta) -> list[Message]:
        """Their last two messages before this one."""
        sender, id = self.message.sender, self.message.id
        theirs = (it for it in reversed(self.earlier) if it.sender == sender and it.role == "user")
        recent = (it for it in theirs if it.id != id and timedelta(0) <= self.at - it.at <= within)
        return [*islice(recent, 2)][::-1]
