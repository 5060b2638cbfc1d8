"""One node's page."""

from datetime import timedelta

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from portal.web.lookups import actor_of, one
from portal.web.nodes.inventory import may_borrow
from portal.web.nodes.timeline import Timeline
from tenants.nodes import placement, queries, steps
from tenants.nodes.models import Node
from tenants.quota import resources
from tenants.schedulers import measured
from tenants.schedulers.queries import queueing_of

DAYS = 30
MOST_PODS = 120


def node_of(request: HttpRequest, pk: int) -> Node:
    return one(queries.nodes(actor_of(request)), pk)


def _every_day(counted: list[queries.Day]) -> list[queries.Day]:
    """Oldest first, with the days on which nothing was counted."""
    known, today = {each.day: each for each in counted}, timezone.localdate()
    days = [today - timedelta(days=ago) for ago in reversed(range(DAYS))]
    return [known.get(day, queries.Day(day, 0, 0, 0, 0)) for day in days]


def page(request: HttpRequest, pk: int) -> HttpResponse:
    actor, node, now = actor_of(request), node_of(request, pk), timezone.now()
    standing = queries.standings(actor, [node])[pk]
    used, requested = measured.of_nodes(node.cluster).get(node.name, {}), standing.requested
    counted = queries.hours_by_day(actor, node, DAYS) if standing.is_theirs else []
    pods = queries.pods_on(actor, [node], {pk: standing.phase})
    # The label's value is the holder's id.
    marks = {key: value if standing.holder else "…" for key, value in node.marks.items() if key in placement.TAINT_KEYS}
    context = {
        "node": node,
        "standing": standing,
        "has_guests": standing.open_to_guests and not queueing_of(node.cluster).scheduler,
        "meters": [
            (key, node.allocatable[key], None if requested is None else requested.get(key, 0), used.get(key))
            for key in sorted(node.allocatable, key=resources.in_order)
        ],
        "pods": pods[:MOST_PODS],
        "more_pods": len(pods[MOST_PODS:]),
        "days": counted and _every_day(counted),
        "hours": {use: sum(getattr(day, use) for day in counted) for use in queries.USES},
        "marks": marks,
        "taints": placement.node_taints(marks),
        "timeline": Timeline.ahead(now),
        "steps": steps.open_to(actor, standing.lease, now) if standing.lease else (),
        "may_ask": node.owner_id and node.present and may_borrow(actor),
    }
    return render(request, "nodes/node.html", context)
