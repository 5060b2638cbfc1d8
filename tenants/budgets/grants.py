"""Making, amending and closing grants."""

from datetime import date
from decimal import Decimal

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from tenants.budgets import alerts, calendar, journal, money, months, rights
from tenants.budgets.models import Entry, Grant, Kind, Subtotal
from tenants.budgets.money import readable
from tenants.org import audit
from tenants.org.access import Actor, Right, require_from_above
from tenants.org.errors import BadInput, RuleBroken
from tenants.org.locks import lock_tree
from tenants.org.models import Tenant
from tenants.org.names import clean_line, clean_paragraphs
from tenants.org.pushes import needs_push


def _optional(text: str, field: str) -> str:
    return clean_line(text, field) if text.strip() else ""


def _check_open(grant: Grant) -> None:
    if grant.closed_at:
        raise RuleBroken(f"The grant “{grant}” is closed.")


def _check_within(source: Grant, starts_on: date, ends_on: date) -> None:
    if starts_on < source.starts_on or ends_on > source.ends_on:
        raise RuleBroken(
            f"A sub-allocation must lie within the dates of “{source}”: "
            f"{calendar.written(source.starts_on)} to {calendar.written(source.ends_on)}.",
            field="starts_on" if starts_on < source.starts_on else "ends_on",
        )


def _draw(actor: Actor, source: Grant, amount: Decimal, grant: Grant) -> None:
    """Take a sub-allocation from its source, or give some of it back."""
    if amount > 0:
        _check_open(source)
        if amount > source.available:
            raise RuleBroken(f"“{source}” has only {readable(source.available)} left.", field="amount")
    note = f"{'To' if amount > 0 else 'Back from'} “{grant}”"
    journal.post(source, Kind.ALLOCATION, -amount, note=note, reference=f"grant:{grant.pk}", actor=str(actor))


@transaction.atomic
def create_grant(
    *,
    actor: Actor,
    tenant: Tenant,
    name: str,
    amount: object,
    starts_on: date,
    ends_on: date,
    funder: str = "",
    reference: str = "",
    source: Grant | None = None,
    hardware_only: bool = False,
    warn_only: bool = False,
) -> Grant:
    """With a `source` it is a sub-allocation of an ancestor's grant; without, it is money from outside."""
    lock_tree(tenant, source)
    if source:
        require_from_above(actor, Right.FINANCE, tenant, "Funding")
        rights.require_finance(actor, source)
    else:
        rights.require_new_money(actor, tenant)
    now, awarded = timezone.now(), money.clean_positive(amount)
    if calendar.clean_day(ends_on, "ends_on") < calendar.clean_day(starts_on, "starts_on"):
        raise BadInput("A grant cannot end before it starts.", field="ends_on")
    if source:
        if source.holder not in tenant.lineage[:-1]:
            raise RuleBroken(f"“{source}” can be sub-allocated only to tenants below its own.", field="source")
        _check_within(source, starts_on, ends_on)
        if warn_only and not source.warn_only:
            rights.require_new_money(actor, tenant)
    grant = Grant(
        tenant=tenant,
        holder=tenant.pk,
        path=tenant.path,
        source=source,
        name=clean_line(name),
        funder=_optional(funder, "funder") or (source.funder if source else ""),
        reference=_optional(reference, "reference") or (source.reference if source else ""),
        starts_on=starts_on,
        ends_on=ends_on,
        first_ends_on=ends_on,
        hardware_only=hardware_only or bool(source and source.hardware_only),
        warn_only=warn_only,
        pays_from=calendar.start_of(max(starts_on, months.first_unclosed())),
    )
    grant.warn_on = alerts.next_warning(grant, calendar.day_of(now))
    grant.save()
    if source:
        _draw(actor, source, awarded, grant)
    journal.post(grant, Kind.AWARD, awarded, note="Sub-allocated from above" if source else "", actor=str(actor))
    terms = {"amount": awarded, "starts_on": starts_on, "ends_on": ends_on}
    audit.record(actor, "grant.created", tenant, grant, new=terms)
    journal.funding_changed(tenant.pk, grant.pays_from)
    return grant


@transaction.atomic
def amend_grant(
    *, actor: Actor, grant: Grant, reason: str, amount: object = None, ends_on: date | None = None
) -> Grant:
    """Top it up by `amount`, or cut it if that is negative, and move its end. The latter alone costs nothing."""
    lock_tree(grant)
    source = grant.source
    rights.require_to_amend(actor, grant)
    _check_open(grant)
    more, ends_on = money.ZERO if amount is None else money.clean(amount), ends_on or grant.ends_on
    note, old = clean_paragraphs(reason, "reason"), {"amount": grant.amount, "ends_on": grant.ends_on}
    if not more and ends_on == grant.ends_on:
        raise BadInput("Give an amount to add, or a new end date.", field="amount")
    if more < 0 and -more > (most := max(money.ZERO, min(grant.available, grant.amount))):
        raise RuleBroken(f"“{grant}” can be cut by {readable(most)} at most.", field="amount")
    money.clean(grant.amount + more)
    if source and more:
        _draw(actor, source, more, grant)
    if ends_on != grant.ends_on:
        note = f"End moved from {calendar.written(grant.ends_on)} to {calendar.written(ends_on)}. {note}"
        _move_end(grant, calendar.clean_day(ends_on, "ends_on"))
    journal.post(grant, Kind.AMENDMENT, more, note=note, actor=str(actor))
    audit.record(actor, "grant.amended", grant.tenant, grant, old=old, new={"amount": grant.amount, "ends_on": ends_on})
    return grant


def _move_end(grant: Grant, ends_on: date) -> None:
    now, was = timezone.now(), grant.pays_until
    today = calendar.day_of(now)
    if ends_on < grant.ends_on:
        below = grant.allocations.filter(closed_at=None).values_list("ends_on", flat=True)
        if ends_on < (earliest := max(today, grant.starts_on, *below)):
            raise RuleBroken(
                f"It cannot end before {calendar.written(earliest)}: not in the past, before it starts, "
                "or before its sub-allocations end.",
                field="ends_on",
            )
    elif grant.source:
        _check_within(grant.source, grant.starts_on, ends_on)
    if was < calendar.second(now):
        # For the time that it had lapsed, it picks up only what no other grant paid.
        grant.pauses.create(starts=was, ends=calendar.second(now), is_lapse=True)
    grant.ends_on = ends_on
    grant.warn_on = alerts.next_warning(grant, today)
    grant.save()
    journal.funding_changed(grant.holder, max(min(was, grant.pays_until), calendar.start_of(months.first_unclosed())))


@transaction.atomic
def change_grant(
    *,
    actor: Actor,
    grant: Grant,
    name: str | None = None,
    funder: str | None = None,
    reference: str | None = None,
    warn_only: bool | None = None,
) -> Grant:
    """What is None stays. Closed statements keep the name and reference that they were closed with."""
    lock_tree(grant)
    rights.require_above(actor, grant, "Changing")
    if warn_only and not grant.warn_only:
        rights.require_to_raise(actor, grant)
    given = {
        "name": None if name is None else clean_line(name),
        "funder": None if funder is None else _optional(funder, "funder"),
        "reference": None if reference is None else _optional(reference, "reference"),
        "warn_only": warn_only,
    }
    if new := {field: value for field, value in given.items() if value not in (None, getattr(grant, field))}:
        audit.record(actor, "grant.changed", grant.tenant, grant, old={f: getattr(grant, f) for f in new}, new=new)
        Grant.objects.filter(pk=grant.pk).update(**new)
        grant.refresh_from_db()
        unclosed = Q(month__gte=months.first_unclosed(counting_closing=False))
        grant.lines.filter(unclosed).update(paid_by=grant.name, grant_reference=grant.reference)
        Subtotal.objects.filter(unclosed, by="grant", key=str(grant.pk)).update(label=grant.name)
        needs_push()
    return grant


@transaction.atomic
def correct(*, actor: Actor, grant: Grant, amount: object, reason: str) -> Entry:
    """Put a mistake right with a new entry: a positive amount is a refund to the grant, a negative one a charge."""
    lock_tree(grant)
    rights.require_above(actor, grant, "Correcting")
    if not (change := money.clean(amount)):
        raise BadInput("A correction of zero corrects nothing.", field="amount")
    if change > 0:
        rights.require_to_raise(actor, grant)
        if change > grant.spent:
            raise RuleBroken(f"“{grant}” has been charged only {readable(grant.spent)}.", field="amount")
    note = clean_paragraphs(reason, "reason")
    audit.record(actor, "grant.corrected", grant.tenant, grant, new={"amount": change, "reason": note})
    return journal.post(grant, Kind.CORRECTION, change, note=note, actor=str(actor))


@transaction.atomic
def close_grant(*, actor: Actor, grant: Grant) -> Grant:
    """It pays for nothing more, and what is left of a sub-allocation goes back to its source."""
    lock_tree(grant)
    rights.require_above(actor, grant, "Closing")
    _check_open(grant)
    if grant.committed:
        raise RuleBroken(f"“{grant}” has {readable(grant.committed)} committed to leases that have not ended.")
    if below := grant.allocations.filter(closed_at=None).count():
        raise RuleBroken(f"“{grant}” has open sub-allocations ({below}). Close those first.")
    grant.closed_at = now = timezone.now()
    # One that was entered by mistake must not leave its tenant a payer with nothing, for good.
    used = grant.entries.exclude(kind__in=(Kind.AWARD, Kind.AMENDMENT)).exists() or grant.lines.exists()
    grant.void, grant.warn_on = not used, None
    grant.save()
    journal.post_pending(Q(grant=grant), now)
    left = min(grant.available, grant.amount)
    if grant.source and left > 0:
        journal.post(grant, Kind.AMENDMENT, -left, note="Closed: returned to its source", actor=str(actor))
        _draw(actor, grant.source, -left, grant)
    audit.record(actor, "grant.closed", grant.tenant, grant, old={"available": left})
    since = max(grant.pays_from, calendar.start_of(months.first_unclosed())) if grant.void else calendar.second(now)
    journal.funding_changed(grant.holder, since)
    return grant
