"""Lays a book out as Markdown pages: which line goes in which file, and how it reads."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, tzinfo
from pathlib import Path
from typing import NamedTuple

from openclaw_memory.disk import folder_name
from openclaw_memory.knowledge.book import REQUESTS
from openclaw_memory.knowledge.deadlines import describe
from openclaw_memory.knowledge.selection import by_priority
from openclaw_memory.knowledge.shelf import Known
from openclaw_memory.layout import Layout
from openclaw_memory.records.base import short_id
from openclaw_memory.records.chat import PERSON
from openclaw_memory.records.facts import OPEN_KINDS, Fact, Note
from openclaw_memory.workspace.blocks import Line, Sections, render_line

MAX_LINES, MAX_WORDS = 100, 1500
_FRAME_LINES, _FRAME_WORDS = 16, 50
"""What the markers and headings of MEMORY.md can take."""
_HISTORY_LINES = 500
_RECENT_CORRECTIONS = 5
_CURRENT_LINES = 10
_EVIDENCE_SHOWN = 3

_WORKING = ("Priorities", "Preferences", "Facts", "Decisions", "Open loops", "Recent corrections")
_WORKING_SECTION = {
    "rule": "Preferences",
    "preference": "Preferences",
    "fact": "Facts",
    "decision": "Decisions",
    "commitment": "Priorities",
    "open_loop": "Open loops",
}
DAILY = ("Current", "Decisions", "Corrections", "Commitments", "Open loops", "Notes")
_DAILY_SECTION = {"decision": "Decisions", "commitment": "Commitments", "open_loop": "Open loops"}


class Page(NamedTuple):
    title: str
    sections: Sections
    is_watched: bool = False
    """Whether it is checked for hand edits before every reply."""


class Pages:
    """The pages of the scopes that share one folder."""

    def __init__(self, known: Known, scopes: Sequence[str], layout: Layout, zone: tzinfo) -> None:
        self._known, self._scopes, self._layout, self._zone = known, scopes, layout, zone
        self._folder, self._archive = layout.markdown(scopes[0]), layout.archive(scopes[0])
        self._is_personal = scopes[0].startswith(PERSON)
        self._facts = [
            fact
            for fact in known.facts.values()
            if fact.scope in scopes and fact.reason != "retired"
        ]
        self._active = [fact for fact in self._facts if fact.status == "active"]
        self._notes = [note for note in known.notes if note.scope in scopes]
        self._corrections = {f.superseded_by for f in self._facts if f.reason == "superseded"}
        self._corrections.update(fact.id for fact in self._facts if fact.correction)

    def all(self) -> dict[Path, Page]:
        return dict([*self.working_memory(), *self._registers(), *self._days(), *self._others()])

    def working_memory(self) -> Iterator[tuple[Path, Page]]:
        lines, words = MAX_LINES - _FRAME_LINES, MAX_WORDS - _FRAME_WORDS
        shown: dict[str, Line] = {}
        working = [fact for fact in self._active if fact.working]
        for fact in by_priority(working):
            line = self._line(fact, self._day(fact.created))
            if len(shown) < lines and (cost := len(render_line(line).split())) <= words:
                shown[fact.id], words = line, words - cost
        corrections = [id for fact in working if (id := fact.id) in self._corrections]
        sections: dict[str, list[Line]] = {heading: [] for heading in _WORKING}
        for fact in (fact for fact in working if fact.id in shown):
            heading = _WORKING_SECTION[fact.kind]
            if fact.id in corrections[-_RECENT_CORRECTIONS:] and fact.kind not in OPEN_KINDS:
                heading = "Recent corrections"
            sections["Priorities" if fact.pinned else heading].append(shown[fact.id])
        yield self._folder / "MEMORY.md", Page("Memory", list(sections.items()), is_watched=True)
        if overflow := [self._line(f, self._day(f.created)) for f in working if f.id not in shown]:
            yield self._archive / "overflow.md", Page("Overflow from MEMORY.md", [("", overflow)])

    def _registers(self) -> Iterator[tuple[Path, Page]]:
        pages: defaultdict[tuple[Path, str], defaultdict[str, list[Line]]]
        pages = defaultdict(lambda: defaultdict(list, {"": []}))
        registers = self._folder / "memory" / "registers"
        for fact in self._facts:
            if fact.status == "archived":
                year = fact.updated.astimezone(self._zone).year
                place, heading = (self._archive / f"facts-{year}.md", f"Archived in {year}"), ""
            elif fact.status == "staged":
                name = f"{folder_name(self._scopes[0])}.md"
                place, heading = (self._layout.data / "staging" / name, "Waiting for approval"), ""
            else:
                topic = "hypotheses" if fact.status == "hypothesis" else fact.topic
                place = (registers / f"{topic}.md", topic.replace("-", " ").capitalize())
                heading = "History" if fact.status == "historical" else ""
            pages[place][heading].append(self._line(fact, *self._provenance(fact)))
        for (path, title), sections in pages.items():
            yield path, Page(title, list(sections.items()), is_watched=path.parent == registers)

    def _days(self) -> Iterator[tuple[Path, Page]]:
        days: defaultdict[date, dict[str, list[Line]]]
        days = defaultdict(lambda: {heading: [] for heading in DAILY})
        for fact in self._facts:
            if fact.status != "hypothesis":
                corrects = fact.id in self._corrections
                heading = _DAILY_SECTION.get(fact.kind, "Corrections" if corrects else "Notes")
                times = (fact.last_verified, fact.created) if fact.correction else (fact.created,)
                for day, at in {self._day(at): at for at in times}.items():
                    days[day][heading].append(self._line(fact, self._time(at)))
        for note in (note for note in self._notes if note.page == "daily"):
            heading = note.section if note.section in DAILY else "Notes"
            days[self._day(note.at)][heading].append(self._note(note, self._time(note.at)))
        latest = sorted(days)[-2:]
        if latest:
            days[latest[-1]]["Current"] += self._carried_over(latest[-1])
        for day, sections in days.items():
            is_filed = day < self._known.filed_before
            folder = self._archive / f"{day:%Y-%m}" if is_filed else self._folder / "memory"
            yield folder / f"{day}.md", Page(str(day), list(sections.items()), day in latest)

    def _carried_over(self, day: date) -> list[Line]:
        still_open = (
            f for f in self._active if f.kind in OPEN_KINDS and self._day(f.created) < day
        )
        current = by_priority(still_open)[:_CURRENT_LINES]
        return [self._line(fact, f"since {self._day(fact.created)}") for fact in current]

    def _others(self) -> Iterator[tuple[Path, Page]]:
        pages: defaultdict[tuple[Path, str], defaultdict[str, list[Line]]]
        pages = defaultdict(lambda: defaultdict(list))
        history = [note for note in self._notes if note.page == "history"]
        older = {note.id for note in history[:-_HISTORY_LINES]}
        for note in (note for note in self._notes if note.page != "daily"):
            is_dated = note.page.startswith(("history", "shared/"))
            line = self._note(note, self._day(note.at) if is_dated else "")
            pages[self._place(note, note.id in older)][note.section].append(line)
        for note in (note for note in self._known.archived_notes if note.scope in self._scopes):
            pages[self._place(note, True)][""].append(self._note(note, self._day(note.at)))
        for (path, title), sections in pages.items():
            yield path, Page(title, list(sections.items()))

    def _place(self, note: Note, is_archived: bool) -> tuple[Path, str]:
        layout, (folder, _, name) = self._layout, note.page.partition("/")
        if note.page == "history":
            year = note.at.astimezone(self._zone).year
            if is_archived:
                return self._archive / f"HISTORY-{year}.md", f"History of {year}"
            return self._folder / "memory" / "HISTORY.md", "History"
        if note.page == "lessons" and is_archived:
            archive = layout.archive(min(layout.owner_scopes, default=note.scope))
            return archive / "lessons.md", "Retired lessons"
        if is_archived:
            return self._archive / "notes.md", "Archived notes"
        if folder in ("lessons", "shared"):
            return layout.workspace / f"{note.page}.md", name or "Lessons"
        if folder == "archive":
            return self._archive / f"{name}.md", name
        return layout.data / folder / folder_name(note.scope) / f"{name}.md", name

    def _provenance(self, fact: Fact) -> Iterable[object]:
        if fact.status in ("historical", "archived"):
            yield f"{self._day(fact.created)} to {self._day(fact.updated)}, {fact.reason}"
        yield f"confidence {fact.confidence:g}"
        yield f"last_verified {self._day(fact.last_verified)}"
        evidence = " ".join(map(short_id, fact.evidence[-_EVIDENCE_SHOWN:]))
        if (more := len(fact.evidence) - _EVIDENCE_SHOWN) > 0:
            evidence += f" and {more} more"
        yield f"evidence {evidence}" if evidence else ""
        yield f"by {fact.by}" if fact.by != "rules" else ""

    def _line(self, fact: Fact, *details: object) -> Line:
        speaker = None if self._is_personal else fact.speaker or fact.subject
        due = fact.due and f"due {describe(fact.due, self._zone)}"
        parts = (speaker, *details, due, "pinned" if fact.pinned else "")
        labels = {"active": "often asked" if fact.topic == REQUESTS else "", "archived": ""}
        label = labels.get(fact.status, fact.status)
        return Line(fact.id, fact.content, ", ".join(map(str, filter(None, parts))), label)

    @staticmethod
    def _note(note: Note, when: object) -> Line:
        return Line(note.id, note.text, str(when))

    def _day(self, at: datetime) -> date:
        return at.astimezone(self._zone).date()

    def _time(self, at: datetime) -> str:
        return f"{at.astimezone(self._zone):%H:%M}"
