"""Home: what needs me, what is left, and my namespaces."""

from datetime import datetime, timedelta
from typing import Any

from django.db.models import Case, F, OuterRef, QuerySet, Subquery, When
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from portal.web.lookups import actor_of, cluster_choice
from portal.web.namespaces import with_use
from tenants.namespaces import queries as namespaces
from tenants.namespaces.models import Namespace, Refusal, State
from tenants.namespaces.unanswered import unanswered
from tenants.org import queries as org
from tenants.org.access import ROLES_WITH, Right
from tenants.org.actions.roles import WARNING_BEFORE_END
from tenants.quota import deciders
from tenants.quota import queries as quota
from tenants.quota.resources import USUAL

MOST_TENANTS, MOST_NAMESPACES, MOST_REQUESTS = 6, 10, 8
RECENT = timedelta(days=1)


def home(request: HttpRequest) -> HttpResponse:
    actor, now = actor_of(request), timezone.now()
    mine = namespaces.mine(actor)
    choice = cluster_choice(request, mine)
    roles = list(actor.person.memberships.all().in_force(now).select_related("tenant").order_by("pk"))
    tenants = list(dict.fromkeys(role.tenant for role in roles)) or ([org.root()] if actor.is_operator else [])
    working = {role.tenant for role in roles if role.role in ROLES_WITH[Right.WORK]}
    shown = tenants[:MOST_TENANTS]
    standings = quota.standings(shown, choice["cluster"]) if choice["cluster"] and shown else {}

    rows = _troubled_first(mine, now) if working else []
    waiting = deciders.waiting_for(actor)
    context = {
        "waiting": waiting[:MOST_REQUESTS],
        "more_waiting": len(waiting[MOST_REQUESTS:]),
        "failed": [row for row in rows if row.state == State.FAILED],
        "refused": [row for row in rows if row.refused_at][:3],
        "ending": [role for role in roles if role.ends_at and role.ends_at < now + WARNING_BEFORE_END],
        "cards": [
            {
                "tenant": tenant,
                "roles": sorted({role.get_role_display() for role in roles if role.tenant == tenant}),
                "standings": _headline(standings.get(tenant.pk, {})),
                "may_ask": tenant.parent_id and actor.can(Right.ASK, tenant),
            }
            for tenant in shown
        ],
        "more_tenants": len(tenants) - len(shown),
        "namespaces": with_use(rows[:MOST_NAMESPACES]),
        "more_namespaces": len(rows) > MOST_NAMESPACES,
        # Operators, quota admins and finance staff work in no namespace: they are shown what their tenant uses.
        "overseen": next((t for t in shown if t not in working), None),
        "may_manage": next((tenant for tenant in tenants if actor.can(Right.MANAGE, tenant)), None),
    }
    return render(request, "home.html", choice | context)


def _troubled_first(mine: QuerySet[Namespace], now: datetime) -> list[Any]:
    """Each with `refused_at`, of its latest refusal that nobody has answered."""
    refusals = Refusal.objects.filter(namespace=OuterRef("pk"), enforced=True, at__gt=now - RECENT).order_by("-at")
    rows = namespaces.briefly(mine).annotate(refused_at=Subquery(unanswered(refusals).values("at")[:1]))
    order = Case(When(state=State.FAILED, then=0), default=1), F("refused_at").desc(nulls_last=True), "name"
    return list(rows.order_by(*order)[: MOST_NAMESPACES + 1])


def _headline(standings: dict[str, quota.Standing]) -> list[quota.Standing]:
    """Whatever has run out, and the usual resources that are limited."""
    return [
        standing
        for key, standing in standings.items()
        if key in quota.ALWAYS_SHOWN
        or (standing.used and standing.available == 0)
        or (key in USUAL and standing.effective_limit)
    ]
