"""Warning a grant's people before it runs out or ends."""

from datetime import date, datetime

from django.db import transaction

from tenants.budgets import calendar
from tenants.budgets.models import Grant
from tenants.budgets.money import readable
from tenants.org import queries as org
from tenants.org.access import Right
from tenants.org.locks import lock_tree
from tenants.org.models import Tenant, User
from tenants.org.notifications import notify

PERCENTS = (50, 80, 95, 100)
DAYS_BEFORE_END = (30, 7, -1)  # the last is the day after


def _people(tenant: Tenant) -> set[User]:
    """Who manages its money, and the nearest above it who can add to it."""
    holders = org.holders(Right.FINANCE, tenant.lineage)
    above = next((holders[pk] for pk in reversed(tenant.lineage[:-1]) if holders[pk]), None)
    return {*holders[tenant.pk], *(above or org.operators())}


def _tell(grant: Grant, event: str, title: str, body: str) -> None:
    if grant.tenant:
        about = f"The grant “{grant}” of {grant.tenant} {title}"
        notify(_people(grant.tenant), f"grant:{grant.pk}:{event}", about, link=f"/grants/{grant.pk}/", body=body)


def _consequence(grant: Grant) -> str:
    if grant.warn_only or grant.hardware_only:
        return "No work is refused because of this grant."
    return "With nothing left, new paid work is refused, unless another grant or a fallback pays. Running work goes on."


def warn_of_spending(grant: Grant, now: datetime) -> None:
    """Once for each threshold passed, and again if a top-up took the grant back below it."""
    used = grant.percent_used if grant.spent + grant.committed > 0 else 0
    passed = max((percent for percent in PERCENTS if used >= percent), default=0)
    if passed == grant.warned_at_percent:
        return
    if passed > grant.warned_at_percent:
        title = "has run out" if passed == 100 else f"is {passed}% used"
        body = f"{readable(grant.available)} is left of {readable(grant.budget)}. {_consequence(grant)}"
        _tell(grant, f"{passed}:{grant.budget}:{calendar.day_of(now)}", title, body)
    grant.warned_at_percent = passed
    grant.save(update_fields=["warned_at_percent"])


def next_warning(grant: Grant, after: date) -> date | None:
    return next((day for days in DAYS_BEFORE_END if (day := grant.ends_on - days * calendar.DAY) > after), None)


def warn_of_ends(now: datetime) -> None:
    today = calendar.day_of(now)
    due = Grant.objects.filter(warn_on__lte=today)
    if not due.exists():
        return
    with transaction.atomic():
        lock_tree()
        for grant in due.select_related("tenant")[:100]:
            title = f"{'ended' if today > grant.ends_on else 'ends'} on {calendar.written(grant.ends_on)}"
            body = f"{readable(grant.available)} is unspent. It pays for nothing after that day unless it is extended."
            _tell(grant, f"ends:{grant.ends_on}:{grant.warn_on}", title, body)
            grant.warn_on = next_warning(grant, today)
            grant.save(update_fields=["warn_on"])
