"""Namespaces: the list, one's page, and the forms that make, move and delete them."""

from collections.abc import Collection

from django import forms
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from portal.web.fields import TenantField, form_of
from portal.web.filters import Filters
from portal.web.form_page import Cleaned, done, form_page, posted
from portal.web.lookups import actor_of, cluster_needed, one, resource_in, tenant_of
from portal.web.paging import page_of
from portal.web.standing import explained, over_time
from tenants.clusters.queries import clusters
from tenants.lifecycle.previews import preview_namespace_move
from tenants.lifecycle.tenants import move_namespace
from tenants.namespaces import actions, names, queries
from tenants.namespaces.models import Mode, Namespace, Profile, State
from tenants.namespaces.profiles.queries import granted_over
from tenants.org import queries as org
from tenants.org.access import Right, require, require_operator
from tenants.quota import history
from tenants.quota.resources import CLAIMS
from tenants.quota.sizes import Size

MOST_HOLDINGS = 25


def with_use(rows: Collection[Namespace]) -> list[tuple[Namespace, Size | None]]:
    use = queries.usage(rows)
    return [(row, use[row.pk]) for row in rows]


def _url(namespace: Namespace) -> str:
    return reverse("namespace", args=[namespace.pk])


def _namespace(request: HttpRequest, pk: int, right: Right | None = None) -> Namespace:
    namespace = one(queries.namespaces(actor_of(request)), pk)
    if right:
        require(actor_of(request), right, namespace.tenant)
    return namespace


def listing(request: HttpRequest) -> HttpResponse:
    actor, filters = actor_of(request), Filters(request)
    rows = queries.briefly(queries.namespaces(actor))
    if words := filters.search("Namespace or tenant"):
        rows = rows.filter(Q(name__icontains=words) | Q(tenant__name__icontains=words))
    known = [(name, name) for name in clusters().values_list("name", flat=True)]
    if cluster := filters.choice("cluster", "Cluster", [("", "Any"), *known]):
        rows = rows.filter(cluster__name=cluster)
    if state := filters.choice("state", "State", [("", "Any"), *State.choices]):
        rows = rows.filter(state=state)
    page = page_of(request, rows.order_by("name", "pk"))
    return render(
        request, "namespaces/list.html", {"page": page, "namespaces": with_use(page.rows), "filters": filters}
    )


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    actor, namespace = actor_of(request), _namespace(request, pk)
    tenant, lineage, held = namespace.tenant, org.lineage(namespace.tenant), queries.holdings(namespace)
    context = {
        "namespace": namespace,
        "tenant": tenant,
        "cluster": namespace.cluster,
        "lineage": lineage,
        "use": queries.usage([namespace])[pk],
        "holdings": held[:MOST_HOLDINGS],
        "more_holdings": len(held) > MOST_HOLDINGS,
        "may_manage": actor.can(Right.MANAGE, tenant),
        "may_work": actor.as_member().can(Right.WORK, tenant) or any(h.namespace_id == pk for h in actor.held),
    }
    refusals = queries.refusals(actor).filter(namespace=namespace)
    return render(request, "namespaces/detail.html", context | explained(request, lineage, namespace.cluster, refusals))


def usage(request: HttpRequest, pk: int) -> HttpResponse:
    namespace = _namespace(request, pk)
    now = queries.usage([namespace])[pk]
    used = None if now is None else now.get(resource_in(request), 0)
    context = over_time(request, history.OF_NAMESPACES, pk, namespace.cluster, used, None)
    return render(request, "tenants/usage.html", context)


def new(request: HttpRequest, pk: int) -> HttpResponse:
    actor, tenant = actor_of(request), tenant_of(request, pk)
    require(actor, Right.MANAGE, tenant)
    choice = cluster_needed(request, tenant.namespaces.all())
    by_name = {cluster.name: cluster for cluster in choice["clusters"]}

    def act(data: Cleaned) -> HttpResponse:
        chosen = {"cluster": by_name[data["cluster"]], "name": data["name"], "profile": data["profile"]}
        made = actions.create_namespace(actor=actor, tenant=tenant, **chosen)
        return done(request, f"{made} is on its way to {made.cluster}.", _url(made))

    form = form_of(
        posted(request),
        name=forms.CharField(
            initial=names.suggest(choice["cluster"], tenant.name),
            help_text="Lower-case letters, digits and hyphens. It cannot be changed later.",
        ),
        cluster=forms.ChoiceField(choices=[(name, name) for name in by_name], initial=choice["cluster"].name),
        profile=forms.ModelChoiceField(
            Profile.objects.filter(granted_over(tenant)).order_by("name"),
            required=False,
            empty_label="The usual one",
            help_text="Its security level, network reach and default requests.",
        ),
    )
    return form_page(
        request,
        form,
        act,
        title=f"Make a namespace in {tenant}",
        lead=f"The members of {tenant} can work in it, and what runs there counts against its quota.",
        submit="Make namespace",
        back=reverse("tenant-namespaces", args=[pk]),
    )


def move(request: HttpRequest, pk: int) -> HttpResponse:
    actor, namespace = actor_of(request), _namespace(request, pk, Right.MANAGE)

    def act(data: Cleaned) -> HttpResponse:
        move_namespace(actor=actor, namespace=namespace, tenant=data["tenant"])
        return done(request, f"{namespace} now belongs to {data['tenant']}.", _url(namespace))

    return form_page(
        request,
        form_of(posted(request), tenant=TenantField(actor, Right.MANAGE, label="New tenant")),
        act,
        preview=lambda data: preview_namespace_move(actor=actor, namespace=namespace, tenant=data["tenant"]),
        title=f"Move {namespace}",
        lead=f"What runs there keeps running, and counts against the new tenant, which must have room. Its people get "
        f"access, secrets included, and those who had it only through {namespace.tenant} lose it.",
        submit="Move",
        back=_url(namespace),
    )


def mode(request: HttpRequest, pk: int) -> HttpResponse:
    actor, namespace = actor_of(request), _namespace(request, pk)
    require_operator(actor)

    def act(data: Cleaned) -> HttpResponse:
        actions.set_mode(actor=actor, namespace=namespace, mode=data["mode"])
        return done(request, f"{namespace} is in {data['mode']} mode.", _url(namespace))

    return form_page(
        request,
        form_of(posted(request), mode=forms.ChoiceField(choices=Mode.choices, initial=namespace.mode)),
        act,
        title=f"The mode of {namespace}",
        lead="Enforce refuses what would pass a limit. Observe counts use and records what would have been refused, "
        "but lets everything in.",
        submit="Set mode",
        back=_url(namespace),
    )


def delete(request: HttpRequest, pk: int) -> HttpResponse:
    actor, namespace = actor_of(request), _namespace(request, pk, Right.MANAGE)
    form = form_of(posted(request), name=forms.CharField(label=f"Type {namespace} to confirm"))
    if actor.is_operator:
        form.fields["now"] = forms.BooleanField(required=False, label="Delete it at once, with its volumes")
    if form.is_valid() and form.cleaned_data["name"] != namespace.name:
        form.add_error("name", "That is not its name.")

    def act(data: Cleaned) -> HttpResponse:
        actions.delete_namespace(actor=actor, namespace=namespace, now=data.get("now", False))
        return done(request, f"{namespace} is being deleted.", reverse("tenant-namespaces", args=[namespace.tenant_id]))

    held = queries.holdings(namespace)
    return form_page(
        request,
        form,
        act,
        title=f"Delete {namespace}?",
        lead=f"Everything in it on {namespace.cluster} is deleted: pods, services, secrets and volumes.",
        submit="Delete namespace",
        back=_url(namespace),
        danger=True,
        template="namespaces/delete.html",
        use=queries.usage([namespace])[pk],
        holdings=sorted(held, key=lambda holding: holding.kind != CLAIMS)[:MOST_HOLDINGS],
        more_holdings=len(held) > MOST_HOLDINGS,
        has_claims=any(holding.kind == CLAIMS for holding in held),
        closed_days=actions.CLOSED_FOR.days,
    )


def restore(request: HttpRequest, pk: int) -> HttpResponse:
    namespace = actions.restore_namespace(actor=actor_of(request), namespace=_namespace(request, pk))
    return done(request, f"{namespace} is being opened again.", _url(namespace))


def retry(request: HttpRequest, pk: int) -> HttpResponse:
    namespace = actions.retry_namespace(actor=actor_of(request), namespace=_namespace(request, pk))
    return done(request, f"{namespace} is being checked against {namespace.cluster}.", _url(namespace))
