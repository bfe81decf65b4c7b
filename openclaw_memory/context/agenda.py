"""The part of the recall block that says what is still open, and what a message has just set."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from openclaw_memory.context.labels import FRAME_TOKENS, framed
from openclaw_memory.context.lines import as_label, as_line, as_room
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.records.base import random_id, short_id
from openclaw_memory.core.records.chat import is_conversation, sender_of, visible
from openclaw_memory.core.records.events import Message
from openclaw_memory.core.records.facts import Fact
from openclaw_memory.core.records.parts import own_text
from openclaw_memory.core.records.results import RECALL_CLOSE, Hit
from openclaw_memory.core.records.signals import is_reachable
from openclaw_memory.facts import loops, selection
from openclaw_memory.facts.claims import first_claims
from openclaw_memory.facts.framing import is_off_the_record
from openclaw_memory.facts.knowledge import Knowledge
from openclaw_memory.facts.own_words import own_sentences
from openclaw_memory.language import acts, reminders
from openclaw_memory.language.analysis import words
from openclaw_memory.language.tokens import cut_to_tokens, estimate_tokens
from openclaw_memory.language.vocabulary import words_for
from openclaw_memory.search.request import Request

_LONGEST_REQUEST, _ITEM_TOKENS, _CLOSING_TOKENS = 300, 60, 20
_MINE = words_for("mine")
_NOT_SENT = "Noted as an open loop only. No reminder will be sent in this chat:"
_UNCLEAR = "No reminder was changed or cancelled: it is unclear which is meant."


class Lines(NamedTuple):
    texts: Sequence[str] = ()
    hits: Sequence[Hit] = ()
    shown: frozenset[str] = frozenset()
    """The facts and messages that recall need not repeat."""
    is_the_answer: bool = False
    """Whether the list is all that was asked for, so that recall would only add stale ones."""
    has_a_list: bool = False

    @property
    def tokens(self) -> int:
        return sum(estimate_tokens(text) + 1 for text in self.texts)

    def rest_of(self, request: Request) -> Request:
        if not (self.shown or self.has_a_list):
            return request
        return replace(
            request,
            facts=tuple(it for it in request.facts if it.id not in self.shown),
            preferences=[it for it in request.preferences if it.id not in self.shown],
            exclude=request.exclude | self.shown,
            is_listed=self.has_a_list,
        )

    def after(self, block: str, hits: list[Hit]) -> tuple[str, list[Hit]]:
        """A recall block and its hits, with these at its end."""
        if not (block and self.texts):
            return block or framed(self.texts), [*hits, *self.hits]
        whole = "\n".join((block.removesuffix(f"\n{RECALL_CLOSE}"), *self.texts, RECALL_CLOSE))
        return whole, [*hits, *self.hits]


@dataclass
class Agenda:
    """For one request, inside its snapshot. `message` is the request as stored, if it is yet."""

    knowledge: Knowledge
    settings: Settings
    request: Request
    message: Message | None

    @property
    def now(self) -> datetime:
        return self.request.now

    def lines(self, budget: int) -> Lines:
        text = own_text(self.request.text)
        if not is_conversation(self.request.audience.chat):
            return Lines()
        parts, listed = list(self._news(text)), []
        if len(text) <= _LONGEST_REQUEST and not any(facts for _, facts in parts):
            listed = list(self._lists(text, is_forced=(_UNCLEAR, []) in parts))
        lines, hits, left = list[str](), list[Hit](), budget - FRAME_TOKENS - _CLOSING_TOKENS
        ids: list[str] = []
        for lead, facts in (*parts, *listed):
            shown: dict[str, str] = {}
            if (left := left - estimate_tokens(lead) - 1) < 0:
                break
            for fact in sorted(facts, key=self._urgency):
                if (left := left - estimate_tokens(line := self._line(fact)) - 1) < 0:
                    break
                shown[fact.id] = line
            lines += (lead, *(shown[fact.id] for fact in facts if fact.id in shown))
            hits += (self._hit(fact) for fact in facts if fact.id in shown)
            ids += (id for it in facts if it.id in shown for id in (it.id, *it.evidence))
            if more := len(facts) - len(shown):
                lines.append(f"And {more} more, which the tool memory.reminders lists.")
        is_all = any(facts for _, facts in listed) and not reminders.says_something(_beside(text))
        return Lines(lines, hits, frozenset(ids), is_all, bool(listed))

    def _news(self, text: str) -> Iterator[tuple[str, list[Fact]]]:
        """What the message did, so that the bot confirms that and promises nothing else."""
        sentences = own_sentences(text) if reminders.may_ask(text[: 10 * _LONGEST_REQUEST]) else ()
        asked = [it for span in sentences if (it := reminders.request_in(span.of(text)))]
        if not (asked or self.message or acts.CANCEL_THAT.opens(text[:_LONGEST_REQUEST])):
            return
        stated, closed = self._effects(text)
        timed = [fact for fact in stated if fact.alarm]
        can_ring = self.settings.signals.enabled and is_reachable(self.request.audience.chat)
        if timed:
            now = f"{self.now.astimezone(self.settings.zone):%a %Y-%m-%d %H:%M %Z}"
            lead = f"Reminder set. Memory will send it to this chat (it is now {now}):"
            yield lead if can_ring else _NOT_SENT, timed
        for reason, lead in (("retired", "Cancelled"), ("done", "Closed as done")):
            if ended := [fact for fact in closed if fact.reason == reason]:
                yield f"{lead} by this message:", ended
        if asked and not (timed or closed):
            if any(request.order for request in asked):
                yield _UNCLEAR, []
            elif stated and can_ring:
                yield "No reminder is set yet, as no time to come was understood. Noted:", stated
            else:
                yield (_NOT_SENT, stated) if stated else ("No reminder was set.", [])

    def _effects(self, text: str) -> tuple[list[Fact], list[Fact]]:
        """The loops that it opened, and those that it closed. One not yet stored is tried out."""
        audience, snapshots = self.request.audience, self.knowledge.snapshots
        if message := self.message:
            known = snapshots.known(audience.scopes)
        else:
            sender, session = sender_of(audience.chat), audience.chat.session_key
            is_kept = self.settings.knowledge.extract and not is_off_the_record(text)
            if not is_kept or self.knowledge.consents.refused(audience.home, [sender]):
                return [], []
            message = Message(
                id=random_id(),
                scope=audience.home,
                session=session,
                at=self.now,
                role="user",
                text=self.request.text,
                sender=sender,
                name=audience.chat.sender_name,
            )
            found = loops.findings(message, self.request.recent, self.settings.zone)
            if not (claims := list(first_claims(message, found))):
                return [], []
            known = snapshots.preview(audience.home, claims)
        touched = known.loops_by_message.get(message.id, ())
        return [f for f in touched if f.status == "active"], [f for f in touched if f.closed_by]

    def _lists(self, text: str, *, is_forced: bool) -> Iterator[tuple[str, list[Fact]]]:
        """What is to do, and apart from it what is yet to ring, which may be only a birthday."""
        audience, zone = self.request.audience, self.settings.zone
        wants_all = bool(acts.ASKS_WHAT_IS_OPEN.within(text))
        wants_reminders = reminders.may_ask(text) and acts.ASKS_FOR_REMINDERS.within(text)
        if not (wants_all or wants_reminders or is_forced):
            return
        facts = self.knowledge.open_loops(audience)
        if audience.is_room and (is_forced or not _MINE.isdisjoint(words(text))):
            facts = [fact for fact in facts if fact.subject in audience.sender_ids]
        timed = [fact for fact in facts if selection.rings_next(fact, self.now, zone)]
        if wants_all and (tasks := [fact for fact in facts if fact not in timed]):
            since = f"Still open on {self.now.astimezone(zone):%a %Y-%m-%d}"
            yield f"{since}, as nobody has said it is done ({len(tasks)}, oldest first):", tasks
        if timed:
            lead = f"Reminders that are set ({len(timed)}):"
            yield lead if self.settings.signals.enabled else _NOT_SENT, timed
        elif not (wants_all and facts):
            yield "No open loop is on record." if wants_all else "No reminder is set.", []

    def _urgency(self, fact: Fact) -> tuple[bool, float]:
        """If not all fit: what is yet to come, and then the latest."""
        is_ahead = bool(fact.due and fact.due > self.now)
        return not is_ahead, -fact.last_verified.timestamp()

    def _line(self, fact: Fact) -> str:
        zone, audience, names = self.settings.zone, self.request.audience, self.request.names
        label = f"[{short_id(fact.id)}] {fact.created.astimezone(zone).date()}"
        if audience.is_room:
            label += f" {as_label(visible(fact.speaker) or fact.subject or '')}"
        elif fact.scope not in audience.scopes and names and fact.scope in names.rooms:
            label += f" in {as_room(names.rooms[fact.scope])}"
        subject = self.knowledge.subject_of(fact) if fact.alarm else fact.content
        timing = selection.timing(fact, zone, self.now)
        return (
            f"{label}: {as_line(cut_to_tokens(subject, _ITEM_TOKENS))}{timing and f' ({timing})'}"
        )

    def _hit(self, fact: Fact) -> Hit:
        text, source = as_line(fact.content), f"memory/registers/{fact.topic}.md"
        return Hit(
            id=short_id(fact.id),
            kind="fact",
            text=text,
            score=1.0,
            at=fact.created,
            speaker=fact.speaker,
            source=source,
        )


def _beside(text: str) -> str:
    """What it says beside asking for a list."""
    return acts.ASKS_FOR_REMINDERS.without(acts.ASKS_WHAT_IS_OPEN.without(text))
