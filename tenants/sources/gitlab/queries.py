"""Reads of connections and links, each narrowed to what the actor may see."""

from collections.abc import Collection

from django.db.models import Max, Q, QuerySet

from tenants.namespaces import queries as namespaces
from tenants.org.access import Actor, Right, require_operator
from tenants.sources.models import Cause, Connection, DeployCredential, Link, Run


def connections(actor: Actor) -> QuerySet[Connection]:
    require_operator(actor, writing=False)
    return Connection.objects.select_related("tenant", "cluster")


def last_readings(rows: Collection[Connection]) -> dict[int, Run]:
    """The latest full sync or preview of each, by connection."""
    whole = Run.objects.filter(connection__in=[row.pk for row in rows]).exclude(cause=Cause.HOOK)
    latest = whole.values("connection").annotate(last=Max("pk")).values("last")
    return {run.connection_id: run for run in Run.objects.filter(pk__in=latest)}


def links(actor: Actor) -> QuerySet[Link]:
    rows = Link.objects.select_related("tenant", "namespace__tenant", "namespace__cluster").defer("namespace__applied")
    if actor.is_operator:
        return rows
    return rows.filter(actor.within(Right.READ, "tenant") | Q(namespace__in=namespaces.namespaces(actor)))


def held(actor: Actor) -> QuerySet[Link]:
    """What waits for a decision that the actor can make."""
    theirs = actor.within(Right.MANAGE, "tenant") | actor.within(Right.MANAGE, "namespace__tenant")
    return links(actor).filter(theirs, namespace__delete_asked_at=None).exclude(held="")


def credentials(actor: Actor) -> QuerySet[DeployCredential]:
    rows = DeployCredential.objects.filter(link__namespace__in=namespaces.namespaces(actor))
    return rows.select_related("issuer", "link__namespace").defer("link__namespace__applied")
