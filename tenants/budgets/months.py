"""Which months are closed. They close in order, so one date says it all."""

from datetime import date, datetime

from django.db.models import Max

from tenants.budgets import calendar
from tenants.budgets.models import Closing
from tenants.org.errors import RuleBroken


def first_unclosed(*, counting_closing: bool = True) -> date:
    """A month that is being closed already takes no new terms, but still takes the use that is being priced."""
    closings = Closing.objects.all() if counting_closing else Closing.objects.exclude(closed_at=None)
    last = closings.aggregate(last=Max("month"))["last"]
    return calendar.next_month(last) if last else calendar.EARLIEST


def clean_start(starts_at: datetime) -> datetime:
    """When a rate or a split starts: on a whole second, and not in a closed month."""
    calendar.clean_day(starts_at.date(), "starts_at")
    if calendar.day_of(starts_at) < (first := first_unclosed()):
        message = f"The books are closed up to {calendar.written(first)}, so start then or later."
        raise RuleBroken(message, field="starts_at")
    return starts_at.replace(microsecond=0)
