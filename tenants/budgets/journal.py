"""The one way that a balance changes. Callers hold the tree lock."""

from collections import Counter
from collections.abc import Mapping
from datetime import date, datetime
from decimal import Decimal

from django.db import connection
from django.db.models import Model, Q
from django.utils import timezone

from tenants.budgets import alerts, calendar
from tenants.budgets.models import Entry, Grant, Kind, Place
from tenants.budgets.money import ZERO, from_cents
from tenants.org.models import Tenant
from tenants.org.pushes import needs_push

# The figure of a grant that each kind of entry moves, and in which direction.
MOVES: dict[str, tuple[str, int]] = {
    Kind.AWARD: ("amount", 1),
    Kind.AMENDMENT: ("amount", 1),
    Kind.INCOME: ("earned", 1),
    Kind.ALLOCATION: ("allocated", -1),
    Kind.COMMITMENT: ("committed", -1),
    **dict.fromkeys((Kind.USAGE, Kind.PURCHASE, Kind.LEASE, Kind.CORRECTION), ("spent", -1)),
}
FIGURES = ("amount", "earned", "allocated", "spent", "committed")
Charges = Counter[tuple[int, date, str]]  # cents of use, by grant, day and note


def about(tenant: Tenant) -> dict[str, str]:
    return {"path": tenant.path, "tenant_name": tenant.name}


def post(grant: Grant | None, kind: Kind, amount: Decimal, **details: str) -> Entry:
    """`amount` is what it adds to the grant's available funds. `grant` must have been read under the lock."""
    entry = enter(grant, kind, amount, **details)
    if grant:
        reckon(grant, timezone.now())
    return entry


def enter(grant: Grant | None, kind: Kind, amount: Decimal, **details: str) -> Entry:
    """For one of several entries that belong together. The caller calls `reckon` after the last."""
    now = timezone.now()
    if grant and "path" not in details:
        details |= about(grant.tenant) if grant.tenant else {"path": grant.path}
    if grant:
        details |= {"paid_by": grant.name, "grant_reference": grant.reference}
    entry = Entry.objects.create(grant=grant, kind=kind, amount=amount, day=calendar.day_of(now), **details)
    if grant:
        figure, sign = MOVES[kind]
        setattr(grant, figure, getattr(grant, figure) + sign * amount)
        grant.save(update_fields=[figure])
    return entry


def accrue(charges: Charges, now: datetime) -> None:
    """Add cents of use to the pending entries."""
    if not (fresh := {key: -number for key, number in charges.items() if number}):
        return
    spent: Counter[int] = Counter()
    for (grant, _, _), number in fresh.items():
        spent[grant] -= number
    pending = Entry.pending.filter(grant__in=spent, day__gte=min(day for _, day, _ in fresh))
    known = {(grant, day, note): pk for grant, day, note, pk in pending.values_list("grant", "day", "note", "pk")}
    _add(Entry, "amount", {pk: fresh.pop(key) for key, pk in known.items() if key in fresh})
    Entry.pending.bulk_create(
        Entry(grant_id=grant, kind=Kind.USAGE, day=day, note=note, amount=from_cents(number), posted_at=None)
        for (grant, day, note), number in fresh.items()
    )
    _add(Grant, "spent", spent)
    for row in Grant.objects.filter(pk__in=spent).only(*FIGURES, "closed_at", "has_run_out", "warned_at_percent"):
        reckon(row, now)


def _add(model: type[Model], column: str, cents: Mapping[int, int]) -> None:
    """To each row its own number. Every round does this to every grant in use, and `bulk_update` costs far more."""
    if cents:
        table, rows = model._meta.db_table, ", ".join(f"({pk:d}, {number:d})" for pk, number in cents.items())
        with connection.cursor() as cursor:
            cursor.execute(
                f"UPDATE {table} SET {column} = {column} + more.column2 FROM (VALUES {rows}) AS more "
                "WHERE id = more.column1"
            )


def post_pending(which: Q, now: datetime) -> None:
    Entry.pending.filter(which, amount=ZERO).delete()
    # A day at a time: as one join, with statistics that predate the pending entries, it compared every pair.
    for day in set(Entry.pending.filter(which).values_list("day", flat=True)):
        posted = Entry.objects.filter(kind=Kind.USAGE, day=day).exclude(posted_at=None)
        again = Entry.pending.filter(which, day=day, note="", grant__in=set(posted.values_list("grant", flat=True)))
        again.update(note="Priced again, after late data or new terms")
    Entry.pending.filter(which).update(posted_at=now)


def reckon(grant: Grant, now: datetime) -> None:
    """Record that a grant has run out or has funds again, and warn its people."""
    if grant.closed_at:
        return
    if grant.has_run_out != (grant.available <= 0):
        grant.has_run_out, at = not grant.has_run_out, calendar.second(now)
        grant.save(update_fields=["has_run_out"])
        if grant.has_run_out:
            grant.pauses.create(starts=at)
        else:
            grant.pauses.filter(ends=calendar.FOREVER).update(ends=at)
        funding_changed(grant.holder, at)
    alerts.warn_of_spending(grant, now)


def funding_changed(tenant_id: int, since: int) -> None:
    """Have use under the tenant priced again from that second, and holds worked out again."""
    Place.objects.under(tenant_id).redo(since)
    needs_push()
