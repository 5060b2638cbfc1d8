"""The lists of nodes: all of them, mine, those on offer, and a tenant's."""

from collections.abc import Collection
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from portal.web.filters import Filters
from portal.web.lookups import actor_of
from portal.web.nodes.timeline import Timeline
from portal.web.paging import Page, page_of
from portal.web.tenants import frame, tenant_with
from tenants.clusters.queries import clusters
from tenants.nodes import queries, steps
from tenants.nodes.models import Lease, Node
from tenants.org.access import Actor, Right
from tenants.quota.resources import GPU

TABS = [("/nodes/", "All nodes"), ("/nodes/mine/", "My nodes"), ("/nodes/offers/", "On offer")]
MOST_LEASES = 10
_WELL = Q(present=True, ready=True, cordoned=False)
_HEALTH = {"": ("Any", Q()), "ready": ("Ready", _WELL), "trouble": ("Not ready, cordoned or gone", ~_WELL)}
_HARDWARE = {
    "": ("Any", Q()),
    "gpu": ("With GPUs", Q(allocatable__has_key=GPU)),
    "no-gpu": ("Without GPUs", ~Q(allocatable__has_key=GPU)),
}


def _choose(filters: Filters, name: str, options: dict[str, tuple[str, Q]]) -> Q:
    return options[filters.choice(name, name.capitalize(), ((key, label) for key, (label, _) in options.items()))][1]


def _by_hardware(filters: Filters) -> Q:
    names = list(clusters().values_list("name", flat=True))
    places = {"": ("All", Q())} | {name: (name, Q(cluster__name=name)) for name in names}
    return _choose(filters, "hardware", _HARDWARE) & (_choose(filters, "cluster", places) if names[1:] else Q())


def _page(request: HttpRequest, rows: QuerySet[Node]) -> Page[Node]:
    return page_of(request, rows.defer("own_labels", "own_taints", "admin_labels", "marks", "stayers"))


def _standings(actor: Actor, rows: Collection[Node]) -> list[queries.Standing]:
    return list(queries.standings(actor, rows).values())


def all_nodes(request: HttpRequest) -> HttpResponse:
    actor, filters = actor_of(request), Filters(request)
    words = filters.search("Name or asset tag" if actor.is_operator else "Name")
    running = Lease.nodes.through.objects.filter(lease__in=Lease.objects.live().exclude(started_at=None))
    statuses = {
        "": ("Any", Q()),
        "shared": ("Shared pool", Q(owner=None)),
        "owned": ("Owned", ~Q(owner=None)),
        "leased": ("Leased", Q(pk__in=running.values("node"))),
        "lent": ("Lent when idle", Q(lend_when_idle=True)),
    }
    rows = queries.nodes(actor).filter(
        Q(name__icontains=words) | (Q(asset_tag__icontains=words) if actor.is_operator else Q()),
        _choose(filters, "status", statuses),
        _choose(filters, "health", _HEALTH),
        _by_hardware(filters),
    )
    page = _page(request, rows)
    context = {"page": page, "filters": filters, "tabs": TABS, "standings": _standings(actor, page.rows)}
    return render(request, "nodes/inventory.html", context)


class Held(NamedTuple):
    standing: queries.Standing
    hours: dict[str, float] | None
    steps: set[str]  # what the actor can do about its running or next lease


def _held(request: HttpRequest, rows: QuerySet[Node]) -> dict[str, Any]:
    actor, page, now = actor_of(request), _page(request, rows), timezone.now()
    standings = _standings(actor, page.rows)
    hours = queries.hours([each.node for each in standings if each.is_theirs])
    held = [
        Held(each, hours.get(each.node.pk), steps.open_to(actor, each.lease, now) if each.lease else set())
        for each in standings
    ]
    return {"page": page, "held": held}


def mine(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    context = _held(request, queries.nodes(actor).filter(queries.mine(actor)))
    return render(request, "nodes/mine.html", context | {"tabs": TABS})


def offers(request: HttpRequest) -> HttpResponse:
    actor, filters = actor_of(request), Filters(request)
    rows = queries.nodes(actor).filter(name__icontains=filters.search("Name"), offered=True, present=True)
    page = _page(request, rows.filter(_by_hardware(filters)))
    context = {
        "page": page,
        "filters": filters,
        "tabs": TABS,
        "standings": _standings(actor, page.rows),
        "timeline": Timeline.ahead(timezone.now()),
        "may_ask": may_borrow(actor),
    }
    return render(request, "nodes/offers.html", context)


def may_borrow(actor: Actor) -> bool:
    return actor.is_operator or bool(actor.paths(Right.MANAGE))


def of_tenant(request: HttpRequest, pk: int) -> HttpResponse:
    actor, tenant = actor_of(request), tenant_with(request, pk, Right.READ)
    theirs = queries.all_leases(actor).filter(queries.leases_under(actor, tenant), pk__in=Lease.objects.unfinished())
    leases = list(theirs.order_by("starts_at")[: MOST_LEASES + 1])
    context = _held(request, queries.of_tenant(actor, tenant)) | {
        "leases": leases[:MOST_LEASES],
        "more_leases": leases[MOST_LEASES:],
        "timeline": Timeline.around(leases[:MOST_LEASES], timezone.now()),
    }
    return render(request, "nodes/tenant.html", frame(request, tenant) | context)
