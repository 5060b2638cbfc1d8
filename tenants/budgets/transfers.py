"""Money for nodes: buying one, and priced leases. Callers are in a transaction and hold the tree lock."""

from collections import defaultdict
from decimal import Decimal
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from tenants.budgets import calendar, funding, journal, money, purses
from tenants.budgets.models import Entry, Grant, Kind
from tenants.budgets.money import ZERO, cents, from_cents, readable
from tenants.budgets.rights import require_finance
from tenants.org import audit
from tenants.org.access import Actor
from tenants.org.errors import BadInput, RuleBroken
from tenants.org.models import Tenant


class _Promise(NamedTuple):
    grant: int | None
    account: str
    path: str
    tenant_name: str


def _clean(amount: Decimal) -> Decimal:
    if (exact := money.clean(amount)) < 0:
        raise BadInput("A price cannot be negative.", field="amount")
    return exact


def buy(*, actor: Actor, grant: Grant, amount: Decimal, reference: str, what: str) -> None:
    """Debit a purchase. A grant for hardware only may pay for it."""
    grant.refresh_from_db()
    require_finance(actor, grant)
    amount = money.clean_positive(amount)
    if grant.state in ("upcoming", "ended", "closed"):
        raise RuleBroken(f"The grant “{grant}” is {grant.state}, so it cannot pay for this.", field="grant")
    if amount > grant.available:
        raise RuleBroken(f"This costs {readable(amount)}, but “{grant}” has {readable(grant.available)} left.")
    journal.post(grant, Kind.PURCHASE, -amount, note=what, reference=reference, actor=str(actor))
    audit.record(actor, "grant.debited", grant.tenant, grant, new={"amount": amount, "for": what})


@transaction.atomic
def commit(*, actor: Actor, tenant: Tenant, amount: Decimal, reference: str, what: str) -> None:
    """Reserve funds of the tenant's payer. Called again with the same reference, it sets a new total.

    The actor is not checked, and may be of another branch: a refusal names no grant and no figure but the price.
    """
    amount, promised = _clean(amount), _promised(reference)
    more = amount - sum(promised.values())
    details = {"note": what, "reference": reference, "actor": str(actor)}
    if more < 0:
        _post_over(promised, {Kind.COMMITMENT: -more}, details)
    elif more > 0:
        if (parts := _find(tenant, more)) is None:
            raise RuleBroken(f"{tenant} does not have the funds for a price of {readable(amount)}.")
        for grant, account, part in parts:
            journal.post(grant, Kind.COMMITMENT, -part, paid_by=account, **details, **journal.about(tenant))


def settle(*, reference: str, amount: Decimal, lender: Tenant | None, what: str) -> None:
    """Release the commitment, debit what is due and credit the lender. Once it is released, this does nothing."""
    amount, details = _clean(amount), {"note": what, "reference": reference}
    if not (promised := _promised(reference)):
        return
    entries = _post_over(promised, {Kind.COMMITMENT: sum(promised.values(), ZERO), Kind.LEASE: -amount}, details)
    if lender is None:
        return
    # What nobody paid is shown as owed to the lender, but puts no money into a grant.
    paid = -sum((entry.amount for entry in entries if entry.kind == Kind.LEASE and entry.paid_by), ZERO)
    held, grants = purses.load(lender.lineage)
    share = funding.funding(held, lender.lineage, calendar.second(timezone.now()))[0]
    for grant, part in ((grants.get(share.grant or 0), paid), (None, amount - paid)):
        if part:
            journal.post(grant, Kind.INCOME, part, **details, **journal.about(lender))


def _promised(reference: str) -> dict[_Promise, Decimal]:
    totals: dict[_Promise, Decimal] = defaultdict(Decimal)
    for entry in Entry.objects.filter(reference=reference, kind=Kind.COMMITMENT).order_by("pk"):
        account = "" if entry.grant_id else entry.paid_by
        totals[_Promise(entry.grant_id, account, entry.path, entry.tenant_name)] -= entry.amount
    return {promise: total for promise, total in totals.items() if total}


def _post_over(promised: dict[_Promise, Decimal], amounts: dict[Kind, Decimal], details: dict[str, str]) -> list[Entry]:
    """Share each amount among those who made the commitment, in proportion."""
    grants = Grant.objects.in_bulk([promise.grant for promise in promised if promise.grant])
    weights, entries = [cents(total) for total in promised.values()], []
    for kind, amount in amounts.items():
        for (grant, account, path, name), part in zip(promised, money.apportion(cents(amount), weights), strict=True):
            whose = {"paid_by": account, "path": path, "tenant_name": name}
            entries += [journal.enter(grants.get(grant), kind, from_cents(part), **whose, **details)] if part else []
    for row in grants.values():
        journal.reckon(row, timezone.now())
    return entries


def _find(tenant: Tenant, amount: Decimal) -> list[tuple[Grant | None, str, Decimal]] | None:
    """Where the amount would come from: by the payer's split, or else from its grants in turn. None if it cannot."""
    at = calendar.second(timezone.now())
    held, grants = purses.load(tenant.lineage)
    if (payer := funding.payer(held, tenant.lineage, at)) is None:
        return [(None, "", amount)]
    purse, plan = held[payer], held[payer].plan_at(at)
    if plan.shares:
        shares = purse.funding(at)
        parts = money.apportion(cents(amount), [share.weight for share in shares])
        asked = [(grants[s.grant], from_cents(part)) for s, part in zip(shares, parts, strict=True) if s.grant]
    else:
        asked = [(grants[fund.id], amount) for fund in purse.funds if fund.covers(at)]
    found: list[tuple[Grant | None, str, Decimal]] = []
    for grant, most in asked:
        if (part := min(most, amount, grant.available)) > 0:
            found.append((grant, "", part))
            amount -= part
    if amount and not plan.fallback:
        return None
    return [*found, (None, plan.fallback, amount)] if amount else found
