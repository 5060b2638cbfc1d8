"""A tenant's page, with its tabs, and the forms that change the tree."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from portal.web.fields import TenantField, form_of
from portal.web.form_page import Cleaned, confirm_page, done, form_page, posted
from portal.web.lookups import actor_of, cluster_choice, tenant_of
from portal.web.namespaces import with_use
from portal.web.paging import page_of
from portal.web.standing import explained
from portal.web.topics import added
from tenants.lifecycle import previews
from tenants.lifecycle import tenants as lifecycle
from tenants.namespaces import queries as namespaces
from tenants.namespaces.models import Namespace
from tenants.org import browsing
from tenants.org import queries as org
from tenants.org.access import Right, require, require_from_above
from tenants.org.actions.tree import rename_tenant
from tenants.org.models import Tenant
from tenants.quota import queries as quota
from tenants.quota.resources import GPU

TABS = {
    "tenant": "Quota",
    "tenant-children": "Sub-tenants",
    "tenant-namespaces": "Namespaces",
    "tenant-people": "People",
}


def frame(request: HttpRequest, tenant: Tenant) -> dict[str, Any]:
    """What the heading and the tabs need."""
    actor = actor_of(request)
    return {
        "tenant": tenant,
        "lineage": org.lineage(tenant),
        "tabs": [(reverse(route, args=[tenant.pk]), label) for route, label in [*TABS.items(), *added("tenant_tabs")]],
        "may": {right.name.lower(): actor.can(right, tenant) for right in Right},
        "may_set_quota": actor.can_from_above(Right.DELEGATE, tenant),
        "may_move": tenant.parent_id and actor.can_from_above(Right.MANAGE, tenant),
    }


def tenant_with(request: HttpRequest, pk: int, right: Right) -> Tenant:
    tenant = tenant_of(request, pk)
    require(actor_of(request), right, tenant)
    return tenant


def overview(request: HttpRequest, pk: int) -> HttpResponse:
    tenant = tenant_of(request, pk)
    context = frame(request, tenant) | cluster_choice(request, Namespace.objects.filter(tenant=tenant))
    if cluster := context["cluster"]:
        below = namespaces.refusals(actor_of(request)).filter(
            namespace__cluster=cluster, namespace__tenant__path__startswith=tenant.path
        )
        context |= explained(request, context["lineage"], cluster, below)
    return render(request, "tenants/overview.html", context)


def children(request: HttpRequest, pk: int) -> HttpResponse:
    tenant = tenant_with(request, pk, Right.READ)
    context = frame(request, tenant) | cluster_choice(request)
    page = page_of(request, browsing.foldable(actor_of(request)).filter(parent=tenant))
    cluster = context["cluster"]
    keys = [*quota.ALWAYS_SHOWN, GPU] if cluster else []
    standings = quota.standings(page.rows, cluster, keys) if cluster else {}
    context |= {
        "page": page,
        "keys": keys,
        "rows": [(child, standings.get(child.pk, {}).values()) for child in page.rows],
        "default": cluster and quota.child_default(tenant, cluster),
    }
    return render(request, "tenants/children.html", context)


def namespaces_below(request: HttpRequest, pk: int) -> HttpResponse:
    tenant = tenant_with(request, pk, Right.READ)
    rows = namespaces.namespaces(actor_of(request)).filter(tenant__in=org.subtree(tenant))
    page = page_of(request, namespaces.briefly(rows).order_by("name", "pk"))
    context = {"page": page, "namespaces": with_use(page.rows)}
    return render(request, "tenants/namespaces.html", frame(request, tenant) | context)


def add(request: HttpRequest, pk: int) -> HttpResponse:
    parent = tenant_with(request, pk, Right.MANAGE)

    def act(data: Cleaned) -> HttpResponse:
        child = lifecycle.create_tenant(actor=actor_of(request), parent=parent, name=data["name"])
        return done(request, f"{child} was added to {parent}.", reverse("tenant", args=[child.pk]))

    return form_page(
        request,
        form_of(posted(request), name=forms.CharField(max_length=100)),
        act,
        title=f"Add a sub-tenant to {parent}",
        lead=f"A department, group or project. It shares the quota of {parent}, and roles held there apply in it.",
        submit="Add sub-tenant",
        back=reverse("tenant-children", args=[pk]),
    )


def rename(request: HttpRequest, pk: int) -> HttpResponse:
    tenant, back = tenant_with(request, pk, Right.MANAGE), reverse("tenant", args=[pk])

    def act(data: Cleaned) -> HttpResponse:
        rename_tenant(actor=actor_of(request), tenant=tenant, name=data["name"])
        return done(request, f"It is now called {tenant}.", back)

    form = form_of(posted(request), name=forms.CharField(max_length=100, initial=tenant.name))
    lead = f"Inside clusters it stays {tenant.slug}, and its namespaces keep their names."
    return form_page(request, form, act, title=f"Rename {tenant}", lead=lead, submit="Rename", back=back)


def move(request: HttpRequest, pk: int) -> HttpResponse:
    actor, tenant, back = actor_of(request), tenant_of(request, pk), reverse("tenant", args=[pk])
    require_from_above(actor, Right.MANAGE, tenant, "Moving")

    def act(data: Cleaned) -> HttpResponse:
        lifecycle.move_tenant(actor=actor, tenant=tenant, parent=data["parent"])
        return done(request, f"{tenant} is now in {data['parent']}.", back)

    return form_page(
        request,
        form_of(posted(request), parent=TenantField(actor, Right.MANAGE, label="New parent")),
        act,
        preview=lambda data: previews.preview_move(actor=actor, tenant=tenant, parent=data["parent"]),
        title=f"Move {tenant}",
        lead="Its sub-tenants, namespaces and use move with it, so the new parent must have room.",
        submit="Move",
        back=back,
    )


def delete(request: HttpRequest, pk: int) -> HttpResponse:
    actor, tenant = actor_of(request), tenant_of(request, pk)
    require_from_above(actor, Right.MANAGE, tenant, "Deleting")

    def act() -> HttpResponse:
        lifecycle.delete_tenant(actor=actor, tenant=tenant)
        return done(request, f"{tenant} was deleted.", reverse("tenant-children", args=[tenant.parent_id]))

    return confirm_page(
        request,
        act,
        title=f"Delete {tenant}?",
        lead="It must have no sub-tenants or namespaces left. Its quota returns to its parent; its roles, requests "
        "and record of use are deleted, and its audit trail is kept. This cannot be undone.",
        submit="Delete tenant",
        back=reverse("tenant", args=[pk]),
    )
