"""Dates as people type them. A day is a day in the local time zone."""

import re
from datetime import UTC, date, datetime, time, timedelta

from palace.core.errors import UsageError

When = str | date | datetime

MONTHS = "january february march april may june july august september october november december".split()
_HOURS = {"h": 1, "d": 24, "w": 24 * 7, "mo": 24 * 30, "y": 24 * 365}
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS) + "|sept"
_DAY = r"(?:[12]\d|3[01]|0?[1-9])"
_NUMERIC = re.compile(r"(?P<year>\d{4})[-/.](?P<month>\d\d?)(?:[-/.](?P<day>\d\d?))?")
_WORDED = re.compile(
    rf"(?:(?P<day>{_DAY})(?:st|nd|rd|th)?(?: of)?[ -])?(?P<month>{_MONTH})\.?"
    rf"(?: (?P<day_after>{_DAY})(?:st|nd|rd|th)?)?(?:,?[ -]|,)(?P<year>\d{{4}})"
)
_NAMED = re.compile(rf"\b(?:\d{{4}}-\d\d-\d\d|{_WORDED.pattern}|yesterday|today|last (?:week|month))\b")


def now() -> datetime:
    return datetime.now(UTC)


def period(when: When) -> tuple[datetime, datetime]:
    """The start of what was named, and the moment after its end."""
    if isinstance(when, datetime):
        return when.astimezone(UTC), when.astimezone(UTC)
    text = " ".join(str(when).lower().split())
    try:
        return _period(text)
    except (ValueError, OverflowError):
        if re.fullmatch(r"\d\d?[-/.]\d\d?[-/.]\d{2,4}", text):
            raise UsageError(f"{when!r} could be day-first or month-first. Write it as 2026-04-20.") from None
        raise UsageError(f"{when!r} is not a date. Try 2026-04-20, 7d or yesterday.") from None


def day(when: When) -> date:
    return period(when)[0].astimezone().date()


def named_in(query: str) -> tuple[datetime, datetime] | None:
    """The first day or month that a question names."""
    found = _NAMED.search(query.lower())
    try:
        return _period(found[0]) if found else None
    except (ValueError, OverflowError):
        return None


def iso(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def local(moment: str | datetime) -> str:
    parsed = datetime.fromisoformat(moment) if isinstance(moment, str) else moment
    return f"{parsed.astimezone():%Y-%m-%d %H:%M}"


def _period(text: str) -> tuple[datetime, datetime]:
    today = date.today()
    if text in ("today", "yesterday"):
        return _days(today - timedelta(text == "yesterday"), 1)
    if text == "last week":
        return _days(today - timedelta(today.weekday() + 7), 7)
    if text == "last month":
        end = today.replace(day=1) - timedelta(1)
        return _days(end.replace(day=1), end.day)
    if ago := re.fullmatch(r"(\d+) ?(h|d|w|mo|y)(?:ours?|ays?|eeks?|nths?|ears?)?(?: ago)?", text):
        moment = now() - timedelta(hours=int(ago[1]) * _HOURS[ago[2]])
        return moment, moment
    if found := _NUMERIC.fullmatch(text) or _WORDED.fullmatch(text):
        month = found["month"]
        number = int(month) if month.isdigit() else [name[:3] for name in MONTHS].index(month[:3]) + 1
        named_day = found["day"] or found.groupdict().get("day_after")
        first = date(int(found["year"]), number, int(named_day or 1))
        return _days(first, 1 if named_day else ((first + timedelta(31)).replace(day=1) - first).days)
    if re.fullmatch(r"\d{8}", text):
        return _days(date.fromisoformat(text), 1)
    moment = datetime.fromisoformat(text.upper()).astimezone(UTC)
    return moment, moment


def _days(first: date, count: int) -> tuple[datetime, datetime]:
    start, end = (datetime.combine(first + timedelta(n), time()).astimezone(UTC) for n in (0, count))
    return start, end
