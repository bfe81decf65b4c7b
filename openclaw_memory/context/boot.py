"""What goes into the system prompt: the boot files and the audience's own memory."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta
from functools import partial
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from cachetools import LRUCache

from openclaw_memory.context.budget import Entry, Section
from openclaw_memory.context.lines import as_line
from openclaw_memory.context.standing import OF_A_PERSON, OF_A_ROOM, OF_THE_OWNER, standing
from openclaw_memory.core.audience import Audience
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.disk import below
from openclaw_memory.core.records.base import Clock, short_id
from openclaw_memory.core.records.events import Message
from openclaw_memory.core.records.facts import Fact
from openclaw_memory.core.records.results import Statement
from openclaw_memory.facts.files.currency import BlockCurrency
from openclaw_memory.facts.knowledge import Knowledge
from openclaw_memory.facts.profile import grouped
from openclaw_memory.facts.selection import cached, cited_as, current_notes, in_force
from openclaw_memory.facts.snapshots import NO_FACTS, FactSnapshot
from openclaw_memory.language.dates import midnight
from openclaw_memory.language.tokens import estimate_tokens
from openclaw_memory.markdown.boot_files import MarkdownFiles, Runbook
from openclaw_memory.search.hits import as_evidence
from openclaw_memory.store.store import Store

_HISTORY = "memory/HISTORY.md"
_HISTORY_LINES, _OUR_HISTORY_LINES = 20, 3
_LINES_PER_DAY = 30
_SESSIONS_REMEMBERED = 20_000
_SURE = 0.6


class _Taken(NamedTuple):
    """What a session found on its first turn of a day."""

    cursors: Mapping[str, int]
    staged: int


class Boot:
    def __init__(
        self, store: Store, knowledge: Knowledge, settings: Settings, clock: Clock
    ) -> None:
        self._store, self._knowledge = store, knowledge
        self._settings, self._clock = settings, clock
        self._files = MarkdownFiles(settings.boot.max_file_bytes)
        self._is_current = BlockCurrency(store, knowledge.markdown.redraw)
        self._lock = Lock()
        self._taken: LRUCache[tuple[str, str, date], _Taken] = LRUCache(_SESSIONS_REMEMBERED)

    def runbook(self, audience: Audience, name: str | None) -> Runbook | None:
        if not name or not audience.is_subagent:
            return None
        return self._files.runbook(self._store.layout.runbooks, name)

    def registers(self, runbook: Runbook | None) -> tuple[str, ...]:
        """The owner's registers that it opens. None, for the moment, if they await a redrawing."""
        if not runbook or not runbook.registers:
            return ()
        return runbook.registers if self._is_current.of_the_owners_registers() else ()

    def instructions(self, audience: Audience, runbook: Runbook | None) -> list[Section]:
        """What the operator wrote for this audience."""
        sections = [Section.of(name, self._boot_file(name)) for name in audience.boot_files]
        return [*sections, _runbook_section(runbook)] if runbook else sections

    def memory(self, audience: Audience, *, database_ready: bool) -> list[Section]:
        """What is known of this audience. Unless `database_ready`, only files may be read."""
        now = self._clock()
        if audience.is_person:
            return list(self._of_a_person(audience, now, database_ready))
        if not database_ready:
            return []
        if audience.is_room:
            known = self._knowledge.snapshots.known(audience.scopes)
            return [Section("Standing facts", self._standing(known, OF_A_ROOM, now))]
        if not audience.owner_rules or not self._store.follower.can_serve(
            self._store.layout.owner_scopes
        ):
            return []
        snapshots = (self._knowledge.of_the_owner(), self._knowledge.inherited())
        return [
            Section("The owner's rules", self._standing(known, OF_THE_OWNER, now))
            for known in snapshots
        ]

    def tokens(self, audience: Audience) -> int:
        sections = self.instructions(audience, None) + self.memory(audience, database_ready=True)
        return sum(estimate_tokens(section.text) for section in sections if section.entries)

    def profile(self, audience: Audience) -> list[Statement]:
        """The facts among `memory`, as records. Their evidence obeys the audience rule too."""
        entries = (it for part in self.memory(audience, database_ready=True) for it in part.entries)
        groups, zone = grouped(it.fact for it in entries if it.fact), self._settings.zone
        found = self._store.by_id(id for its in groups.values() for f in its for id in f.evidence)
        hits = {
            id: as_evidence(it, zone)
            for id, it in found.items()
            if isinstance(it, Message)
            and it.scope in audience.scopes
            and audience.only_session in (None, it.session)
        }
        return [
            Statement(
                id=short_id(fact.id),
                kind=fact.kind,
                text=fact.content,
                group=heading,
                at=fact.created,
                pinned=fact.pinned,
                evidence=[hits[id] for id in fact.evidence if id in hits],
            )
            for heading, facts in groups.items()
            for fact in facts
        ]

    def _of_a_person(self, audience: Audience, now: datetime, ready: bool) -> Iterator[Section]:
        known = self._knowledge.snapshots.known(audience.scopes) if ready else NO_FACTS
        session, today = audience.only_session, now.astimezone(self._settings.zone).date()
        folders = list(dict.fromkeys(map(self._store.layout.markdown, audience.scopes)))
        if audience.is_owner_alone and ready and session is None:
            inherited = self._standing(self._knowledge.inherited(), OF_A_PERSON, now)
            yield Section(f"Standing facts from {self._settings.inherit_from}", inherited)
        taken = self._take(audience, known, today) if ready else _Taken({}, 0)
        waiting = frozenset[str]()
        if known.cursors != taken.cursors:
            doubtful = cached(known, "doubtful", now, partial(_doubtful, known))
            own = (it for it in doubtful if it.sessions == (audience.chat.session_key,))
            waiting = frozenset(it.id for it in own if it.seq > taken.cursors.get(it.scope, 0))
        facts = self._standing(known, OF_A_PERSON, now, session, waiting)
        yield Section("Standing facts", facts)
        for folder in folders:
            file = self._files.read(below(folder, "MEMORY.md"))
            is_usable = not ready and session is None
            is_usable = is_usable and self._is_current.of_memory(file, folder, audience.scopes)
            yield Section.of("MEMORY.md", file.all if is_usable else file.own)

        key = (today, session, *taken.cursors.items())
        ours = cached(known, key, now, partial(self._notes, known, taken, today, session, facts))
        yield from self._with_hand_written(ours, folders, today)
        if taken.staged:
            yield Section.of("Staging", _staging_notice(taken.staged))

    def _standing(
        self,
        known: FactSnapshot,
        preface: str,
        now: datetime,
        session: str | None = None,
        waiting: frozenset[str] = frozenset(),
    ) -> tuple[Entry, ...]:
        def belongs(fact: Fact) -> bool:
            if preface == OF_A_ROOM:
                return fact.pinned
            return fact.id not in waiting if preface == OF_A_PERSON else fact.kind == "rule"

        def compute() -> tuple[Entry, ...]:
            facts = filter(belongs, in_force(known, now, session))
            budget = self._settings.knowledge.standing_budget
            return standing(facts, preface, budget, self._settings.zone)

        return cached(known, (preface, session, waiting), now, compute) if known.facts else ()

    def _boot_file(self, name: str) -> str:
        file = self._files.read(below(self._store.layout.workspace, name))
        is_whole = file.all == file.own or self._is_current.of_boot_file(name, file)
        return file.all if is_whole else file.own

    def _take(self, audience: Audience, known: FactSnapshot, today: date) -> _Taken:
        key = (audience.home, audience.chat.session_key, today)
        with self._lock:
            if (taken := self._taken.get(key)) is None:
                staged = sum(fact.status == "staged" for fact in known.facts.values())
                taken = self._taken[key] = _Taken(known.cursors, staged)
        return taken

    def _notes(
        self,
        known: FactSnapshot,
        taken: _Taken,
        today: date,
        session: str | None,
        facts: Sequence[Entry],
    ) -> dict[str, list[Entry]]:
        """Our lines by file, without those that quote one of the standing `facts`.

        A line added since `taken` waits, and one forgotten since is gone.
        """
        zone, lines = self._settings.zone, {name: list[Entry]() for name in _note_files(today)}
        shown = {entry.fact.id for entry in facts if entry.fact}
        since = midnight(today - timedelta(days=1), zone)
        lately = (it for it in known.notes if it.page == "history" or it.at.timestamp() >= since)
        for note in current_notes(lately, known, session):
            is_due = note.by == "hand" or note.seq <= taken.cursors.get(note.scope, 0)
            # HISTORY's lines quote facts. Which of those deserve a place is the profile's choice.
            quotes = known.fact_of.keys() if note.page == "history" else shown
            is_standing = note.by != "hand" and not quotes.isdisjoint(note.cites)
            if is_due and not is_standing and (name := cited_as(note, zone)) in lines:
                local = note.at.astimezone(zone)
                when = f"{local:%Y-%m-%d}" if name == _HISTORY else f"{local:%H:%M}"
                lines[name].append(Entry(as_line(note.text), f"- {when} "))
        lines[_HISTORY] = lines[_HISTORY][-_OUR_HISTORY_LINES:]
        return {name: held[-_LINES_PER_DAY:] for name, held in lines.items()}

    def _with_hand_written(
        self, ours: Mapping[str, list[Entry]], folders: Sequence[Path], today: date
    ) -> Iterator[Section]:
        texts = {name: list[str]() for name in ours}
        days = (str(today - timedelta(days=1)), str(today))
        for folder in folders:
            for name in self._files.names(below(folder, "memory")):
                if name.startswith((*days, "HISTORY.md")) and name.endswith(".md"):
                    text = self._files.read(below(folder, "memory", name)).own.strip()
                    texts.setdefault(f"memory/{name}", []).append(text)
        for name in sorted(texts):
            written = "\n".join(filter(None, texts[name]))
            parts = written.rsplit("\n", _HISTORY_LINES) if name == _HISTORY else [written]
            entries = (*map(Entry, parts if written else ()), *ours.get(name, ()))
            yield Section(name, entries[-_HISTORY_LINES:] if name == _HISTORY else entries)


def _doubtful(known: FactSnapshot) -> list[Fact]:
    """When new, these are in the recent turns anyway, and are not worth a changed prompt."""
    unsure = (it for it in known.active if it.score < _SURE and it.kind in ("fact", "preference"))
    return [it for it in unsure if not (it.change or it.correction or it.supersedes or it.pinned)]


def _note_files(today: date) -> tuple[str, ...]:
    return f"memory/{today - timedelta(days=1)}.md", f"memory/{today}.md", _HISTORY


def _staging_notice(count: int) -> str:
    return (
        f"Proposed facts waiting for this person's approval: {count}. Mention it. `memory.search` "
        "with `staged` lists them, and `memory.update` promotes or retires one."
    )


def _runbook_section(runbook: Runbook) -> Section:
    if not runbook.text:
        return Section.of("Runbook", "The runbook that this run names was not found.")
    verdict = "has an" if runbook.has_authorization else "has no"
    return Section.of("Runbook", f"This runbook {verdict} Authorization section.\n\n{runbook.text}")
