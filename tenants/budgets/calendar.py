"""Days and months in the billing time zone, and the whole seconds in which use is measured."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from django.conf import settings

from tenants.org.errors import BadInput, NotFound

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


def month_id(month: date) -> int:
    """How addresses name it: 202603."""
    return month.year * 100 + month.month


def month_by_id(number: int) -> date:
    year, month = divmod(number, 100)
    if not (EARLIEST.year <= year <= LATEST.year and 1 <= month <= 12):
        raise NotFound("There is no such month. March 2026 is written 202603.")
    return date(year, month, 1)


def written(day: date) -> str:
    return f"{day.day} {day:%B %Y}"
