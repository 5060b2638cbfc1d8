"""Whom a new grant would pay for, and could block."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.db.models import Sum
from django.utils import timezone

from tenants.budgets import calendar, funding, grants, purses
from tenants.budgets.models import Line
from tenants.budgets.money import ZERO
from tenants.namespaces.models import Namespace
from tenants.org import queries as org
from tenants.org.access import Actor
from tenants.org.models import Tenant

MOST_NAMED = 50


@dataclass
class GrantPreview:
    tenants: list[Tenant]  # the first of those that it would pay for
    tenant_count: int
    namespace_count: int
    paid_until_now_by: Tenant | None
    can_block: bool
    last_month: Decimal  # what their use cost


@transaction.atomic
def preview_grant(*, actor: Actor, tenant: Tenant, **terms: Any) -> GrantPreview:
    """It is made and then undone, so it is refused exactly as the real one would be."""
    now = timezone.now()
    before = funding.payer(purses.load(tenant.lineage)[0], tenant.lineage, calendar.second(now))
    grant = grants.create_grant(actor=actor, tenant=tenant, **terms)
    at, (held, _) = max(calendar.second(grant.created_at), grant.pays_from), purses.load()
    subtree = [] if grant.hardware_only else org.subtree(tenant).order_by("path")
    paid = [below for below in subtree if funding.payer(held, below.lineage, at) == tenant.pk]
    ids, last_month = [below.pk for below in paid], (calendar.month_of(now) - calendar.DAY).replace(day=1)
    preview = GrantPreview(
        tenants=paid[:MOST_NAMED],
        tenant_count=len(paid),
        namespace_count=Namespace.objects.filter(tenant__in=ids).count(),
        paid_until_now_by=Tenant.objects.filter(pk=before or 0).first(),
        can_block=bool(paid) and not grant.warn_only,
        last_month=Line.objects.filter(month=last_month, tenant_id__in=ids).aggregate(a=Sum("amount"))["a"] or ZERO,
    )
    transaction.set_rollback(True)
    return preview
