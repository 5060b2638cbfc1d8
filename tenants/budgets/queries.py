"""Reads of grants, and of who pays for whom, each narrowed to what the actor may see."""

from collections.abc import Collection
from datetime import date, datetime
from decimal import Decimal
from typing import NamedTuple

from django.db.models import Q, QuerySet

from tenants.budgets import calendar, funding, holds, purses, rights
from tenants.budgets.models import Entry, Grant
from tenants.budgets.money import from_cents
from tenants.org.access import Actor, Right, require
from tenants.org.models import Tenant

MOST_OWN = 50
STATES = ("active", "exhausted", "upcoming", "ended", "closed")


def grants(actor: Actor) -> QuerySet[Grant]:
    return Grant.objects.filter(rights.readable_grants(actor)).select_related("tenant")


def in_state(state: str, today: date) -> Q:
    """`Grant.state` as a filter."""
    running = Q(closed_at=None, starts_on__lte=today, ends_on__gte=today)
    return {
        "active": running & Q(has_run_out=False),
        "exhausted": running & Q(has_run_out=True),
        "upcoming": Q(closed_at=None, starts_on__gt=today),
        "ended": Q(closed_at=None, ends_on__lt=today),
        "closed": Q(closed_at__isnull=False),
    }[state]


def journal_of(grant: Grant) -> QuerySet[Entry]:
    return grant.entries.order_by("-day", "-pk")


class Paying(NamedTuple):
    grant: int | None
    paid_by: str  # a grant's name or a fallback account; empty if it is unfunded
    percent: Decimal


class Standing(NamedTuple):
    """Who pays for a tenant now. Its people learn the names of an ancestor's grants, and not their figures."""

    tenant: Tenant
    payer: Tenant | None
    shares: list[Paying]
    hold: str


def standing(actor: Actor, tenant: Tenant, now: datetime, above: Collection[Tenant] = ()) -> Standing:
    """Whoever can be refused for want of funds can see why. Giving the tenants `above` it saves a query."""
    if not actor.can(Right.ASK, tenant):
        require(actor, Right.READ, tenant)
    return standings([tenant], now, above)[0]


def own_holds(actor: Actor, now: datetime) -> list[Standing]:
    """Of the tenants on which the person has a role, those whose new work is refused."""
    paths = sorted({held.path for held in actor.as_member().held})[:MOST_OWN]
    return [found for found in standings(list(Tenant.objects.filter(path__in=paths)), now) if found.hold]


def standings(tenants: Collection[Tenant], now: datetime, above: Collection[Tenant] = ()) -> list[Standing]:
    at, (held, known) = calendar.second(now), purses.load({pk for tenant in tenants for pk in tenant.lineage})
    payer_ids = {tenant.pk: funding.payer(held, tenant.lineage, at) for tenant in tenants}
    payers = {tenant.pk: tenant for tenant in (*above, *tenants)}
    payers |= Tenant.objects.in_bulk(set(filter(None, payer_ids.values())) - payers.keys())
    found = []
    for tenant in tenants:
        if (payer := payers.get(payer_ids[tenant.pk] or 0)) is None:
            found.append(Standing(tenant, None, [], ""))
            continue
        shares = [
            Paying(grant, known[grant].name if grant else account, from_cents(weight))
            for grant, account, weight in held[payer.pk].funding(at)
        ]
        why = holds.reason(held[payer.pk], known, at)
        hold = why and holds.in_words(tenant.name, None if payer == tenant else payer.name, why)
        found.append(Standing(tenant, payer, shares, hold))
    return found
