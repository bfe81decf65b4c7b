"""When something is due, read from the words in which it was promised."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from openclaw_memory.language.vocabulary import any_of, meanings_for, named_group, numbers_for

_END_OF_DAY = time(23, 59)
# The grammar below is English, so the words are too.
_MONTHS, _NUMBERS = numbers_for("months", "en"), numbers_for("numbers", "en")
_WEEKDAYS, _SHORT_WEEKDAYS = numbers_for("weekdays", "en"), numbers_for("short_weekdays", "en")
_PERIODS = meanings_for("periods_ahead", "en")
_MONTH = rf"{named_group('month', _MONTHS)}\b"
_ORDINAL = any_of("ordinal_endings", "en")
_DAY = rf"(?P<day>\d\d?){_ORDINAL}?\b"
_YEAR = r"(?:,? (?P<year>20\d\d))?"
_CALENDAR = (
    r"\b(?P<year>20\d\d)-(?P<month>\d\d)-(?P<day>\d\d)",
    rf"\b{_DAY} (?:of )?{_MONTH}{_YEAR}",
    rf"\b{_MONTH}\.? (?:the )?{_DAY}{_YEAR}",
    rf"\b(?:by|on|before) the (?P<day>\d\d?){_ORDINAL}\b",
)
_WEEKDAY = re.compile(
    rf"\b(?<!last )(?<!every )(?:{named_group('full', _WEEKDAYS)}"
    rf"|(?:(?<=by )|(?<=on )){named_group('short', _SHORT_WEEKDAYS)})\b"
)
_IN = re.compile(r"\b(?:in|within) (\d{1,3}|[a-z]{1,5}) (min|hour|day|week|month)(?:ute)?s?\b")
_MINUTES = {"min": 1, "hour": 60, "day": 1440, "week": 10_080, "month": 43_200}
_CLOCK = re.compile(r"\b(\d\d?)(?::(\d\d))? ?([ap])\.?m\b|\b(\d\d?):(\d\d)\b|\b(noon)\b")
_NAMED = re.compile(rf"\b{named_group('period', _PERIODS)}\b")
_ENDS = re.compile(rf"\b{any_of('ends_on')}\b")
_LAPSES = re.compile(rf"\b{any_of('lapses')}\b")
_PAST = re.compile(rf"\b{any_of('past_tense')}\b")
_BRIEF, _LAPSE_CHARS = 120, 24


def deadline(text: str, said_at: datetime, zone: tzinfo) -> datetime | None:
    """The first time after `said_at` that the text names. A day alone means the end of it."""
    text, now = text.lower(), said_at.astimezone(zone)
    day = _calendar_day(text, now.date()) or _named_day(text, now.date())
    if day is None and (span := _IN.search(text)):
        count = int(span[1]) if span[1].isdecimal() else _NUMBERS.get(span[1], 0)
        later = said_at + timedelta(minutes=count * _MINUTES[span[2]])
        if count and span[2] in ("min", "hour"):
            return later
        day = later.astimezone(zone).date() if count else None
    clock = _clock(text)
    if day is None and clock:
        day = now.date() + timedelta(days=clock <= now.time())
    return datetime.combine(day, clock or _END_OF_DAY, zone).astimezone(UTC) if day else None


def lapse(text: str, said_at: datetime, zone: tzinfo, *, is_lasting: bool) -> datetime | None:
    """When it stops being so. Of what lasts or has happened, "today" only says since when."""
    text = text.lower()
    found = _ENDS.search(text) or (not (is_lasting or _PAST.search(text)) and _LAPSES.search(text))
    if not found or len(text) > _BRIEF:
        return None
    return deadline(text[found.start() :][:_LAPSE_CHARS], said_at, zone)


def describe(due: datetime, zone: tzinfo) -> str:
    local = due.astimezone(zone)
    return f"{local:%Y-%m-%d}" if local.time() == _END_OF_DAY else f"{local:%Y-%m-%d %H:%M}"


def _calendar_day(text: str, today: date) -> date | None:
    match = next(filter(None, (re.search(pattern, text) for pattern in _CALENDAR)), None)
    if match is None:
        return None
    fields, day = match.groupdict(), int(match["day"])
    try:
        if "month" not in fields:
            return (today if day >= today.day else _next_month(today)).replace(day=day)
        month = _MONTHS.get(fields["month"]) or int(fields["month"])
        year = fields["year"] or today.year + ((month, day) < (today.month, today.day))
        return date(int(year), month, day)
    except ValueError:
        return None


def _named_day(text: str, today: date) -> date | None:
    if weekday := _WEEKDAY.search(text):
        number = (_WEEKDAYS | _SHORT_WEEKDAYS)[weekday[0]]
        ahead = (number - today.weekday() - 1) % 7 + 1
        if "next week" in text:
            ahead = 7 - today.weekday() + number
        return today + timedelta(days=ahead)
    if not (named := _NAMED.search(text)):
        return None
    unit, count = _PERIODS[named[0]].split()
    following = int(count)
    if unit == "week":
        return today + timedelta(days=6 - today.weekday() + 7 * following)
    if unit == "month":
        return _next_month(_next_month(today) if following else today) - timedelta(days=1)
    return today + timedelta(days=following)


def _next_month(day: date) -> date:
    return (day.replace(day=28) + timedelta(days=4)).replace(day=1)


def _clock(text: str) -> time | None:
    if not (match := _CLOCK.search(text)):
        return None
    if match[6]:
        return time(12)
    hour = int(match[1]) % 12 + 12 * (match[3] == "p") if match[1] else int(match[4])
    minute = int(match[2] or match[5] or 0)
    return time(hour, minute) if hour < 24 and minute < 60 else None
