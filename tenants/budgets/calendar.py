"""Days and months in the billing time zone, and the whole seconds in which use is measured."""

import re
from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from django.conf import settings

from tenants.org.errors import BadInput

FOREVER = 2**40  # the end of what has not ended
DAY = timedelta(days=1)
EARLIEST, LATEST = date(2000, 1, 1), date(2199, 12, 31)


def zone() -> ZoneInfo:
    return ZoneInfo(settings.TENURE_BILLING_TIME_ZONE)


def second(at: datetime) -> int:
    return int(at.timestamp())


def moment(at: int) -> datetime:
    return datetime.fromtimestamp(at, UTC)


def day_of(at: datetime | int) -> date:
    return (moment(at) if isinstance(at, int) else at).astimezone(zone()).date()


def start_of(day: date) -> int:
    return second(datetime.combine(day, time(), zone()))


def month_of(at: datetime | int) -> date:
    """A month is known by its first day."""
    return day_of(at).replace(day=1)


def next_month(month: date) -> date:
    return (month + 31 * DAY).replace(day=1)


def days(first: date, last: date) -> Iterator[date]:
    return (first + number * DAY for number in range((last - first).days + 1))


def clean_day(day: date, field: str) -> date:
    if not EARLIEST <= day <= LATEST:
        raise BadInput(f"Give a date between the years {EARLIEST.year} and {LATEST.year}.", field=field)
    return day


def parse_month(text: str) -> date:
    if not (match := re.fullmatch(r"(2[01]\d\d)-(0[1-9]|1[0-2])", text, re.ASCII)):
        raise BadInput("Write a month like 2026-03.", field="month")
    return date(int(match[1]), int(match[2]), 1)


def written(day: date) -> str:
    return f"{day.day} {day:%B %Y}"
