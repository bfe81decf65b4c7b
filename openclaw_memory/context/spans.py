"""The recall block for "what did I miss?": a span in order of time, compressed if it must be."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, tzinfo
from typing import NamedTuple

from msgspec.structs import replace

from openclaw_memory.context.extent import MOST_READ, Extent, Extents, is_the_request
from openclaw_memory.context.freshness import Outdated
from openclaw_memory.context.labels import FRAME_TOKENS, days_in, framed, label_of, remark_on
from openclaw_memory.context.lines import as_room
from openclaw_memory.context.quotes import Said, quoted
from openclaw_memory.context.recall import ENOUGH_SUPPORT
from openclaw_memory.core.records.base import short_id
from openclaw_memory.core.records.chat import is_conversation
from openclaw_memory.core.records.events import Message, Summary
from openclaw_memory.core.records.results import Hit
from openclaw_memory.core.records.span import Span
from openclaw_memory.language.analysis import terms, terms_for
from openclaw_memory.language.spans import SpanRequest, span_request
from openclaw_memory.language.tokens import estimate_tokens
from openclaw_memory.search.documents import Document
from openclaw_memory.search.excerpts import GAP
from openclaw_memory.search.hits import as_hit, local_minute
from openclaw_memory.search.query import parse
from openclaw_memory.search.ranking import Result
from openclaw_memory.search.request import Request
from openclaw_memory.search.searcher import Searcher
from openclaw_memory.store.queries import Queries

Entry = Message | Summary

_CUT = "Cut to fit: {}. The memory.history tool has the rest."
_NO_ROOM = "No room of that name can be read from this chat."
_SLICES = 6
_MOST_ON_SUBJECT = 60
_LINE_TOKENS = (100_000, 120, 60, 36)
"""Long messages are shortened, as far as the last of these, before any is left out."""
_LEAST_LINE = 20
_WEIGHED_CHARS, _WEIGHED_TERMS = 400, 8
_LATEST = 3
_SMALL_TALK = terms_for("small_talk")


class _Line(NamedTuple):
    text: str
    cost: int
    hit: Hit
    is_whole: bool


def span_block(
    queries: Queries, searcher: Searcher, request: Request, budget: int, outdated: Outdated
) -> tuple[str, list[Hit]] | None:
    """None unless the request is about a span. Call it inside a snapshot."""
    names, zone = request.names, searcher.zone
    if names is None or not is_conversation(request.audience.chat):
        return None
    asked = span_request(request.text, request.now, zone, names.room_words)
    if not asked or not (extent := Extents(queries, request, names).of(asked)):
        return None
    reading = _Reading(queries, request, extent)
    on_subject = reading.on_subject(searcher, asked.subject) if asked.subject else []
    if asked.is_about and not (on_subject or asked.is_anchored):
        return None
    if not (reading.count or asked.rooms or asked.is_since_away or asked.asking == "talked"):
        return None  # What happened on a day may have been told on another.
    return _Digest(request, zone, budget, outdated).of(asked, extent, reading, on_subject)


class _Reading:
    """A span's turns: all, or of a long one some from each stretch of it."""

    def __init__(self, queries: Queries, request: Request, extent: Extent) -> None:
        self._queries, self._request, self._extent = queries, request, extent
        stored, first, last = queries.extent_of(extent.parts)
        found = [*extent.turns]
        slices = _SLICES if stored > MOST_READ else 1
        edges = [first + (last - first) * n / slices for n in range(1, slices)]
        for since, until in zip([-math.inf, *edges], [*edges, math.inf], strict=True):
            parts = [(it, Span(max(since, a), min(until, b))) for it, (a, b) in extent.parts]
            found += queries.turns_in(parts, MOST_READ // slices, newest=True)
        self._last = extent.last_spoke or {}
        read = {turn.id for turn in (*found[len(extent.turns) :], *self._last.values())}
        unread = max(stored - len(read), 0)
        wanted = {turn.id: turn for turn in found if self._is_wanted(turn)}
        self.turns = [turn for turn in wanted.values() if turn.id not in request.exclude]
        self.count, self.known = len(self.turns) + unread, len(wanted) - len(self.turns)
        """Those to be shown, and those that the caller has among its recent turns."""

    def warm(self) -> list[Summary]:
        share = MOST_READ // max(len(self._extent.parts), 1)
        lines = (it for part in self._extent.parts for it in self._queries.warm_in(*part, share))
        hidden = self._request.exclude.union(message.id for message in self._last.values())
        return [line for line in lines if hidden.isdisjoint(line.cites)]

    def on_subject(self, searcher: Searcher, subject: str) -> list[Message]:
        """Best first, from all of the span."""
        parts, audience = self._extent.parts, self._request.audience
        times = [span for _, span in parts] or [Span()]
        rooms = audience.joined_rooms.intersection(source.scope for source, _ in parts)
        request = Request(
            audience=replace(audience, joined_rooms=rooms),
            text=subject,
            now=self._request.now,
            exclude=self._request.exclude,
            kinds=frozenset(["message"]),
            span=Span(min(it.since for it in times), max(it.until for it in times)),
        )
        results = searcher.rank(request, parse(request, searcher.zone), _MOST_ON_SUBJECT).results
        found = (result.document for result in results if result.support >= ENOUGH_SUPPORT)
        return [it for it in found if isinstance(it, Message) and self._holds(it)]

    def _holds(self, turn: Message) -> bool:
        is_within = turn in self._extent.turns or any(
            source.scope == turn.scope
            and source.admits(turn.session, turn.author)
            and span.holds(turn.at)
            for source, span in self._extent.parts
        )
        return is_within and self._is_wanted(turn)

    def _is_wanted(self, turn: Message) -> bool:
        if is_the_request(turn, self._request):
            return False
        if self._extent.last_spoke is None:
            return True
        # Nobody has missed their own words, or the bot's answers to them.
        is_theirs = turn.sender in self._request.audience.sender_ids and (turn.author or turn.cites)
        last = self._last.get(turn.scope)
        return not is_theirs and (not last or (turn.at, turn.seq) > (last.at, last.seq))


class _Digest:
    def __init__(self, request: Request, zone: tzinfo, budget: int, outdated: Outdated) -> None:
        self._outdated = outdated
        self._request, self._zone, self._left = request, zone, budget - FRAME_TOKENS
        self._standing: list[_Line] = []
        for fact in request.preferences:
            if self._left > budget * 2 // 3:
                self._standing.append(line := self._line(fact, _LINE_TOKENS[2]))
                self._left -= line.cost

    def of(
        self, asked: SpanRequest, extent: Extent, reading: _Reading, on_subject: Sequence[Message]
    ) -> tuple[str, list[Hit]]:
        title = self._title(asked, extent, reading)
        self._left -= estimate_tokens(f"{title}\n")
        lines, notice = self._whole(reading, _LINE_TOKENS[0]), ""
        if lines is None:
            notice = _CUT.format(f"{{}} of {reading.count} messages, some shortened")
            self._left -= estimate_tokens(f"{notice}000\n")
            shortened = (self._whole(reading, tokens) for tokens in _LINE_TOKENS[1:])
            first = [*(reading.turns[:1] if extent.is_thread else ()), *on_subject]
            lines = next(filter(None, shortened), None) or self._best(reading, first)
        if self._left < 0:
            return "", []
        texts = [*(it.text for it in self._standing), title, *(it.text for it in lines)]
        block = framed([*texts, notice.format(len(lines))] if notice else texts)
        return block, [line.hit for line in (*self._standing, *lines)]

    def _whole(self, reading: _Reading, tokens: int) -> list[_Line] | None:
        """A line for each turn, if there is room for them all."""
        if reading.count > len(reading.turns):
            return None
        lines, left = [], self._left
        for turn in _in_order(reading.turns):
            lines.append(line := self._line(turn, min(tokens, max(left, _LEAST_LINE))))
            if (left := left - line.cost) < 0 or (tokens > self._left and not line.is_whole):
                return None
        return lines

    def _best(self, reading: _Reading, first: Sequence[Message]) -> list[_Line]:
        """Those lines, then the most telling. A line of Warm stands in for a long message."""
        warm = {line.cites[0]: line for line in reading.warm() if line.cites}
        entries: dict[str, Entry] = dict(warm)
        for turn in reading.turns:
            if turn.id not in warm or len(turn.text) <= _LINE_TOKENS[-1] * 4:
                entries[turn.id] = turn
        worth = _worths(entries, warm, self._request)
        order: dict[str, Entry] = {turn.id: turn for turn in first}
        for id in sorted(worth, key=worth.__getitem__, reverse=True):
            order.setdefault(id, entries[id])
        chosen: dict[str, tuple[Entry, _Line]] = {}
        said, left = Said(), self._left
        for place, entry in enumerate(order.values()):
            if left < _LEAST_LINE:
                break
            tokens = _LINE_TOKENS[2 if place < len(first) else 3]
            gist = quoted(entry.text, {}, tokens).gist
            if not said.covers(gist) and (line := self._line(entry, tokens)).cost <= left:
                said.add(gist)
                chosen[entry.id], left = (entry, line), left - line.cost
        return [chosen[it.id][1] for it in _in_order(entry for entry, _ in chosen.values())]

    def _line(self, it: Document, tokens: int) -> _Line:
        remark = self._outdated.remark(it) or remark_on(it)
        if isinstance(it, Message) and it.role == "user" and it.reply_to and not remark:
            remark = f"to {short_id(it.reply_to)}"
        label, cost = label_of(it, self._request, self._zone, remark, with_time=True)
        quote = quoted(it.text, {}, tokens)
        hit = as_hit(Result(it, 0, 0, None, {}), self._zone, quote.text, self._request.names)
        is_whole = quote.text.count(GAP) <= it.text.count(GAP)
        days = ""
        if isinstance(it, Message):
            today = self._request.now.astimezone(self._zone).date()
            days = days_in(it, quote.text, (), today, self._zone)
        cost += quote.tokens + estimate_tokens(days)
        return _Line(f"{label}{days}: {quote.text}", cost, hit, is_whole)

    def _title(self, asked: SpanRequest, extent: Extent, reading: _Reading) -> str:
        audience, scopes = self._request.audience, {source.scope for source, _ in extent.parts}
        scopes.update(turn.scope for turn in extent.turns)
        if not scopes and asked.rooms:
            return _NO_ROOM
        where = "in this thread" if extent.is_thread else "in this chat"
        if not scopes <= set(audience.scopes):
            named = ", ".join(map(as_room, asked.rooms[:3]))
            where = f"in {named or 'the chats that the asker reads'}"
        what = f"{where}{self._when(extent)}"
        if reading.count:
            return f"Said {what}, oldest first{', besides the recent turns' * bool(reading.known)}:"
        return f"Nothing was said {what}{' but the recent turns' * bool(reading.known)}."

    def _when(self, extent: Extent) -> str:
        spans = {span for _, span in extent.parts}
        away = " since the asker last spoke there" * bool(extent.last_spoke)
        if len(spans) != 1:
            return away
        since, until = (
            local_minute(datetime.fromtimestamp(it, self._zone), self._zone)
            if math.isfinite(it)
            else ""
            for it in spans.pop()
        )
        if away:
            return f"{away} ({since})"
        return f" from {since}" * bool(since) + f" until {until}" * bool(until)


def _worths(
    entries: Mapping[str, Entry], warm: Mapping[str, Summary], request: Request
) -> dict[str, float]:
    """A line tells as much as its words are rare in the span. Small talk has no worth at all."""
    words = {id: set(terms(it.text[:_WEIGHED_CHARS])) - _SMALL_TALK for id, it in entries.items()}
    frequency = Counter(word for found in words.values() for word in found)
    asker = set(terms(request.audience.chat.sender_name or ""))
    telling = _in_order(entry for id, entry in entries.items() if len(words[id]) > 1)
    latest = {entry.id for entry in telling[-_LATEST:]}
    worths = {}
    for id, entry in entries.items():
        if rarities := sorted((1 / frequency[word] for word in words[id]), reverse=True):
            worth = math.sqrt(math.fsum(rarities[:_WEIGHED_TERMS]))
            worth += (id in warm) / 2 + (entry.id in latest) + 2 * (not asker.isdisjoint(words[id]))
            worths[id] = worth / 2 if entry.speaker == "assistant" else worth
    return worths


def _in_order(entries: Iterable[Entry]) -> list[Entry]:
    return sorted(entries, key=lambda entry: (entry.at, entry.seq))
