"""Reading leases: the timeline, one lease's page, and those that need me."""

from datetime import datetime
from typing import Any

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django_htmx.http import HttpResponseClientRefresh

from portal.web.filters import Filters
from portal.web.lookups import actor_of, one
from portal.web.nodes.detail import MOST_PODS
from portal.web.nodes.timeline import Timeline
from portal.web.paging import page_of
from tenants.nodes import holders, queries, rules, steps
from tenants.nodes.models import Decision, Lease
from tenants.org.access import Actor, Right

MOST_ON_HOME = 6
_TOLD = {
    "lease.requested": ("hand", "asked for it"),
    "lease.approved": ("check", "approved it"),
    "lease.rejected": ("x", "turned it down"),
    "lease.started": ("play", "handed the nodes to the borrower"),
    "lease.extension_asked": ("hand", "asked for an extension"),
    "lease.extended": ("calendar-plus", "extended it"),
    "lease.not_extended": ("x", "turned the extension down"),
    "lease.recalled": ("undo-2", "recalled the nodes"),
    "lease.given_back": ("undo-2", "gave the nodes back"),
    "lease.cancelled": ("x", "cancelled it"),
    "lease.ended": ("flag", "handed the nodes back to the owner"),
}


def lease_of(request: HttpRequest, pk: int) -> Lease:
    return one(queries.all_leases(actor_of(request)), pk)


def timeline(request: HttpRequest) -> HttpResponse:
    actor, filters, now = actor_of(request), Filters(request), timezone.now()
    words = filters.search("Node")
    shown = {"": "All", "open": "Running and coming", "waiting": "Waiting for me", "over": "Over"}
    show = filters.choice("show", "Show", shown.items())
    rows = queries.waiting_for(actor) if show == "waiting" else queries.all_leases(actor)
    if show in ("open", "over"):
        unfinished = Q(pk__in=Lease.objects.unfinished())
        rows = rows.filter(unfinished if show == "open" else ~unfinished)
    if words:
        rows = rows.filter(pk__in=Lease.objects.filter(nodes__name__icontains=words))
    if under := filters.subtree():
        rows = rows.filter(queries.leases_under(actor, under))
    page = page_of(request, rows.order_by("-ends_at", "pk"))
    context = {"page": page, "leases": page.rows, "filters": filters, "timeline": Timeline.around(page.rows, now)}
    return render(request, "nodes/leases.html", context)


def _handover(actor: Actor, lease: Lease, now: datetime) -> dict[str, Any]:
    context = {"lease": lease, "state": lease.state_at(now), "now": now}
    if context["state"] not in ("starting", "returning"):
        return context
    blockers = queries.blockers(actor, lease)
    return context | {
        "phase": rules.phase(lease.lender_id, False, [lease.terms], now),
        "pods": blockers[:MOST_PODS],
        "more_pods": len(blockers[MOST_PODS:]),
    }


def page(request: HttpRequest, pk: int) -> HttpResponse:
    actor, lease, now = actor_of(request), lease_of(request, pk), timezone.now()
    nodes = lease.nodes.all()
    context = {
        "nodes": nodes,
        "capacity": dict(holders.capacity(nodes)),
        "estimate": queries.estimate(lease, nodes),
        "steps": steps.open_to(actor, lease, now),
        "is_lender": steps.speaks_for(actor, lease.lender),
        "story": [(entry, *_TOLD[entry.action]) for entry in queries.story(actor, lease)],
    }
    return render(request, "nodes/lease.html", _handover(actor, lease, now) | context)


def handover(request: HttpRequest, pk: int) -> HttpResponse:
    """The part of that page which keeps itself current. A new state changes the whole page."""
    context = _handover(actor_of(request), lease_of(request, pk), timezone.now())
    if request.GET.get("state", context["state"]) != context["state"]:
        return HttpResponseClientRefresh()
    return render(request, "nodes/handover.html", context)


def on_home(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    waiting = list(queries.waiting_for(actor)[: MOST_ON_HOME + 1])
    recalled = queries.all_leases(actor).filter(
        actor.as_member().within(Right.READ, "borrower"),
        decision=Decision.APPROVED,
        ended_at=None,
        cut_short_at__isnull=False,
    )
    context = {"waiting": waiting[:MOST_ON_HOME], "more": waiting[MOST_ON_HOME:], "recalled": recalled[:MOST_ON_HOME]}
    return render(request, "nodes/home.html", context)
