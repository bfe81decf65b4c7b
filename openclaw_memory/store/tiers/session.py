"""One session's folder: Flash, Warm and the keyword index over both."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, groupby, islice
from operator import attrgetter
from pathlib import Path

from msgspec.structs import replace

from openclaw_memory.core import disk
from openclaw_memory.core.config.settings import FlashSettings, Settings, WarmSettings
from openclaw_memory.core.records.events import Message, Summary
from openclaw_memory.language.analysis import terms
from openclaw_memory.store.tiers.formats import Flash, KeywordIndex, Week, load, store

Entry = Message | Summary


class SessionFiles:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.flash_path = disk.below(folder, "hot", "flash", "current.json")

    def flash(self) -> Flash | None:
        return load(self.flash_path, Flash)

    def index(self) -> KeywordIndex | None:
        return load(self.folder / "index.json", KeywordIndex)

    def weeks(self, flash: Flash) -> list[Week | None]:
        return [load(self._week_path(week), Week) for week in flash.weeks]

    def is_whole(self) -> bool:
        return bool((flash := self.flash()) and self.index() and all(self.weeks(flash)))

    def find(self, flash: Flash, keywords: Iterable[str], limit: int) -> list[Entry]:
        """The entries of Flash and Warm that have the most of these keywords."""
        index = self.index() or KeywordIndex(keywords={})
        matches = Counter(id for keyword in keywords for id in index.keywords.get(keyword, ()))
        wanted = {id for id, _ in matches.most_common(limit)}
        found: list[Entry] = [turn for turn in flash.turns if turn.id in wanted]
        if len(found) < len(wanted):
            lines = (line for week in self.weeks(flash) if week for line in week.lines)
            found += (line for line in lines if line.id in wanted)
        return found

    def write(self, flash: Flash, weeks: Sequence[Week], settings: Settings) -> list[str]:
        """Replace the session's files, and return the keywords that its index now has."""
        if not flash.turns and not weeks:
            disk.remove_tree(self.folder)
            return []
        self._write_weeks(weeks)
        newest_first: list[Entry] = [
            *reversed(flash.turns),
            *(x for w in reversed(weeks) for x in w.lines),
        ]
        index = _index(newest_first, settings.flash.max_keywords)
        store(self.folder / "index.json", index)
        # Last, because its cursor vouches for the other files.
        store(self.flash_path, flash)
        return list(index.keywords)

    def sync_names(self) -> None:
        disk.sync_names(self.flash_path.parent, self.folder / "hot" / "warm", self.folder)

    def _week_path(self, week: str) -> Path:
        return self.folder / "hot" / "warm" / f"week-{week}.json"

    def _write_weeks(self, weeks: Sequence[Week]) -> None:
        wanted = {self._week_path(week.week): week for week in weeks}
        for path in (self.folder / "hot" / "warm").glob("*"):
            if path not in wanted:
                disk.unlink(path)
        for path, week in wanted.items():
            if load(path, Week) != week:
                store(path, week)


def within_flash(turns: Sequence[Message], caps: FlashSettings) -> list[Message]:
    """The newest turns that Flash has room for. The last is cut if it alone is too long."""
    newest = list(islice(reversed(turns), caps.max_turns))
    totals = [*accumulate(map(len, map(attrgetter("text"), newest)))]
    kept = newest[: bisect_right(totals, caps.max_chars)][::-1]
    return kept or [replace(turn, text=turn.text[: caps.max_chars]) for turn in newest[:1]]


def within_warm(lines: Iterable[Summary], caps: WarmSettings) -> list[Week]:
    """The newest weeks, each with its weightiest lines in the order that they were said."""
    by_week = attrgetter("week")
    weeks = []
    for week, of_week in groupby(sorted(lines, key=by_week), by_week):
        kept = sorted(of_week, key=attrgetter("weight", "at"))[-caps.max_lines :]
        weeks.append(Week(week=week, lines=sorted(kept, key=attrgetter("at", "seq"))))
    return weeks[-caps.max_weeks :]


def _index(entries: Iterable[Entry], max_keywords: int) -> KeywordIndex:
    keywords: dict[str, list[str]] = {}
    for entry in entries:
        for keyword in dict.fromkeys(terms(entry.text)):
            if ids := keywords.get(keyword):
                ids.append(entry.id)
            elif len(keywords) < max_keywords:
                keywords[keyword] = [entry.id]
    return KeywordIndex(keywords=keywords)
