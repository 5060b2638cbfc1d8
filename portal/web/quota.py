"""Delegating quota, the default for new sub-tenants, and ending a boost."""

from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from portal.templatetags.wording import amount, moment
from portal.web.figures_form import PARTS, FiguresForm
from portal.web.form_page import Cleaned, confirm_page, done, form_page, posted
from portal.web.lookups import actor_of, cluster_needed, one, tenant_of
from portal.web.tenants import tenant_with
from tenants.clusters.models import Cluster
from tenants.lifecycle.previews import preview_quota
from tenants.org import queries as org
from tenants.org.access import Right, require_from_above
from tenants.org.models import Tenant
from tenants.quota import actions, queries, resources
from tenants.quota.figures import Figures
from tenants.quota.models import Allocation, Source
from tenants.quota.queries import Standing


def on_cluster(route: str, tenant: Tenant, cluster: Cluster) -> str:
    return f"{reverse(route, args=[tenant.pk])}?{urlencode({'cluster': cluster})}"


def priority_class_in(request: HttpRequest) -> str:
    return resources.clean_priority_class(request.GET.get("priority_class", "").strip())


def scope_of(request: HttpRequest, tenant: Tenant) -> dict[str, Any]:
    """The cluster and priority class in the address, with where the tenant stands there."""
    choice = cluster_needed(request, tenant.namespaces.all())
    priority_class = priority_class_in(request)
    standings = queries.standings([tenant], choice["cluster"])[tenant.pk]
    here = [standing for standing in standings.values() if standing.priority_class == priority_class]
    names = {*resources.USUAL, *choice["cluster"].scarce, *(standing.resource for standing in here)}
    return choice | {"priority_class": priority_class, "standings": standings, "names": names, "here": here}


def delegated(standings: list[Standing]) -> Figures:
    return {
        row.resource: {"limit": row.limit, "guarantee": row.guarantee}
        for standing in standings
        for row in standing.allocations
        if row.source == Source.DELEGATED
    }


def delegate(request: HttpRequest, pk: int) -> HttpResponse:
    actor, tenant = actor_of(request), tenant_of(request, pk)
    require_from_above(actor, Right.DELEGATE, tenant, "Setting the quota of")
    scope = scope_of(request, tenant)
    cluster, priority_class = scope["cluster"], scope["priority_class"]
    back = on_cluster("tenant", tenant, cluster)
    parts = PARTS if tenant.parent_id else ["limit"]
    form = FiguresForm(posted(request), scope["names"], delegated(scope["here"]), priority_class, parts)
    target = {"actor": actor, "tenant": tenant, "cluster": cluster, "priority_class": priority_class}

    def act(_: Cleaned) -> HttpResponse:
        actions.set_quota(**target, quota=form.changed())
        return done(request, f"The quota of {tenant} was set.", back)

    parent = tenant.parent
    return form_page(
        request,
        form,
        act,
        preview=lambda _: preview_quota(**target, quota=form.changed()),
        title=f"Set the quota of {tenant}",
        lead="A limit is the most that it may use; left empty, only the limits above it apply. A guarantee is held "
        "back for it, whatever its siblings do. A cut stops growth, and kills nothing.",
        submit="Set quota",
        back=back,
        template="quota/delegate.html",
        rows=form.rows(scope["standings"], queries.standings([parent], cluster)[parent.pk] if parent else None),
        parent=parent,
        **scope,
    )


def child_default(request: HttpRequest, pk: int) -> HttpResponse:
    tenant, choice = tenant_with(request, pk, Right.DELEGATE), cluster_needed(request)
    cluster = choice["cluster"]
    back = on_cluster("tenant-children", tenant, cluster)
    form = FiguresForm(posted(request), resources.USUAL, queries.child_default(tenant, cluster))

    def act(_: Cleaned) -> HttpResponse:
        actions.set_child_default(actor=actor_of(request), tenant=tenant, cluster=cluster, quota=form.changed())
        return done(request, "The default was set.", back)

    return form_page(
        request,
        form,
        act,
        title=f"Default quota in {tenant}",
        lead=f"What each new sub-tenant starts with on {cluster}. Those that exist are not changed.",
        submit="Set default",
        back=back,
        template="quota/default.html",
        rows=form.rows(),
        **choice,
    )


def end_boost(request: HttpRequest, pk: int) -> HttpResponse:
    actor = actor_of(request)
    boosts = Allocation.objects.filter(source=Source.BOOST, tenant__in=org.tenants(actor))
    boost = one(boosts.select_related("tenant", "cluster"), pk)
    require_from_above(actor, Right.DELEGATE, boost.tenant, "Ending a boost of")
    back = on_cluster("tenant", boost.tenant, boost.cluster)

    def act() -> HttpResponse:
        actions.end_boost(actor=actor, allocation=boost)
        return done(request, "The boost has ended.", back)

    assert boost.ends_at
    return confirm_page(
        request,
        act,
        title=f"End the boost of {boost.tenant}?",
        lead=f"{resources.title(boost.key)} on {boost.cluster}: the limit falls by {amount(boost.limit, boost.key)} "
        f"and the guarantee by {amount(boost.guarantee, boost.key)} now, instead of on {moment(boost.ends_at)}. "
        "Nothing that is running is stopped.",
        submit="End boost",
        back=back,
    )
