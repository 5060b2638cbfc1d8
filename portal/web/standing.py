"""Where a tenant stands, for its page and for its namespaces': what is left, why, and what was refused."""

from datetime import timedelta
from typing import Any
from urllib.parse import urlencode

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from portal.web import charts
from portal.web.lookups import actor_of, cluster_needed, number_in, resource_in, tenant_of
from tenants.clusters.models import Cluster
from tenants.namespaces.consumers import consumers
from tenants.namespaces.models import Refusal
from tenants.org.access import Right, require
from tenants.org.errors import BadInput
from tenants.org.models import Tenant
from tenants.quota import deciders, history
from tenants.quota import queries as quota
from tenants.quota.resources import unscoped
from tenants.schedulers.queries import queueing_of

MOST_REFUSALS, MOST_CONSUMERS = 5, 8
RANGES = {1: "Day", 7: "Week", 30: "Month", 90: "Quarter"}


def explained(
    request: HttpRequest, lineage: list[Tenant], cluster: Cluster, refusals: QuerySet[Refusal]
) -> dict[str, Any]:
    """The last tenant's meters, and the chain for the resource in the address, else for the one last refused."""
    actor, tenant = actor_of(request), lineage[-1]
    recent = list(refusals[:MOST_REFUSALS])
    standings = quota.standings(lineage, cluster)
    own = standings[tenant.pk]
    key = resource_in(request, recent[0].resource if recent and recent[0].resource in own else "cpu")
    # The tree can link here with a resource that nothing on this branch limits or uses.
    chain = standings if key in own else quota.standings(lineage, cluster, [key])
    chosen = chain[tenant.pk][key]
    binding = next((level for level in lineage if level.pk == chosen.limited_by), None)
    stoppers = {refusal.pk: refusal.level or refusal.namespace.tenant for refusal in recent}
    may_ask = actor.can(Right.ASK, tenant)
    whom = deciders.of_tenants({*stoppers.values()} | ({binding} if binding and may_ask else set()))
    return {
        "now": timezone.now(),
        "queueing": queueing_of(cluster),
        "key": key,
        "scope": urlencode({"cluster": cluster} | ({"priority_class": scope} if (scope := unscoped(key)[1]) else {})),
        "chosen": chosen,
        "meters": list((own | {key: chosen}).values()),
        "chain": [
            {
                "tenant": level,
                "standing": chain[level.pk].get(key),
                "may_end_boost": actor.can_from_above(Right.DELEGATE, level),
            }
            for level in lineage
        ],
        "binding": binding,
        "whom": whom[binding.pk].people if binding and may_ask else [],
        "may_ask": may_ask,
        "refusals": [
            {
                "row": refusal,
                "priority_class": unscoped(refusal.resource)[1],
                "whom": whom[stoppers[refusal.pk].pk].people if refusal.resource else [],
                "may_ask": refusal.resource and actor.can(Right.ASK, refusal.namespace.tenant),
            }
            for refusal in recent
        ],
    }


def over_time(
    request: HttpRequest, series: history.Series, owner_id: int, cluster: Cluster, used: int | None, limit: int | None
) -> dict[str, Any]:
    key, days = resource_in(request), number_in(request, "days") or 7
    if days not in RANGES:
        raise BadInput(f"In the address, days is one of {', '.join(map(str, RANGES))}.")
    now = timezone.now()
    start = now - timedelta(days=days)
    steps = series.steps(owner_id, cluster, key, start) + ([] if used is None else [(now, used)])
    peak = max((figure for _, figure in steps), default=0)
    chart = peak and charts.use_over_time(key, steps, limit, start, now)
    return {"key": key, "days": days, "ranges": RANGES.items(), "peak": peak, "limit": limit, "chart": chart}


def usage(request: HttpRequest, pk: int) -> HttpResponse:
    """Use over time, and what is using it now. Pages load this after themselves."""
    tenant = tenant_of(request, pk)
    require(actor_of(request), Right.READ, tenant)
    cluster, key = cluster_needed(request)["cluster"], resource_in(request)
    standing = quota.standings([tenant], cluster, [key])[tenant.pk][key]
    users = consumers(tenant, cluster, key)
    context = over_time(request, history.OF_TENANTS, pk, cluster, standing.used, standing.effective_limit) | {
        "cluster": cluster,
        "standing": standing,
        "consumers": users and users[:MOST_CONSUMERS],
        "others": sum(consumer.used for consumer in (users or [])[MOST_CONSUMERS:]),
    }
    return render(request, "tenants/usage.html", context)
