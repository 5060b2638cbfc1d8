"""Reads of namespaces, each narrowed to what the actor may see."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime

from django.db.models import Q, QuerySet

from tenants.namespaces.manifests import Person
from tenants.namespaces.models import Namespace, Refusal
from tenants.org.access import Actor, Right
from tenants.org.models import Membership
from tenants.quota.ledger import reader
from tenants.quota.resources import PODS
from tenants.quota.sizes import Size


def _reachable(actor: Actor, right: Right, through: str = "") -> Q:
    single = [held.namespace_id for held in actor.held if held.namespace_id]
    return actor.within(right, f"{through}tenant") | Q((f"{through}pk__in", single))


def namespaces(actor: Actor) -> QuerySet[Namespace]:
    return Namespace.objects.filter(_reachable(actor, Right.READ)).select_related("tenant", "cluster").defer("applied")


def briefly(rows: QuerySet[Namespace]) -> QuerySet[Namespace]:
    """With only the columns that lists show: the rest took as long to decode as a page did to write."""
    own = "name", "mode", "state", "detail", "uid", "wanted", "pushed", "created_at", "delete_after"
    return rows.only(*own, "tenant__name", "tenant__path", "cluster__name")


def mine(actor: Actor) -> QuerySet[Namespace]:
    """Those that the person's own roles open in the cluster. Being an operator opens none."""
    return namespaces(actor).filter(_reachable(actor.as_member(), Right.WORK))


def refusals(actor: Actor) -> QuerySet[Refusal]:
    rows = Refusal.objects.filter(_reachable(actor, Right.READ, "namespace__"))
    own = (field.name for field in Refusal._meta.fields)
    rows = rows.only(*own, "namespace__name", "namespace__tenant", "namespace__cluster__name")
    return rows.select_related("namespace__tenant", "namespace__cluster", "level").order_by("-at")


def usage(rows: Collection[Namespace]) -> dict[int, Size | None]:
    """What each namespace uses, by id; None where that is unknown just now. One call to Redis for each cluster."""
    found: dict[int, Size | None] = {}
    for cluster in {row.cluster.name for row in rows}:
        here = [row for row in rows if row.cluster.name == cluster]
        reading = reader.read(cluster, namespaces=[row.name for row in here])
        for row in here:
            found[row.pk] = reading.in_namespace[row.name] if reading.counts(PODS) and row.uid else None
    return found


def holdings(namespace: Namespace) -> list[reader.Holding]:
    """The objects that hold its quota, largest first."""
    found = reader.holdings(namespace.cluster.name, namespace.name) if namespace.uid else []
    return sorted(found, key=lambda h: (-h.size.get("cpu", 0), -h.size.get("requests.storage", 0), h.kind, h.name))


def roles_in(rows: Collection[Namespace], now: datetime) -> dict[int, list[tuple[str, Person]]]:
    """Every role that applies in each namespace, by id."""
    levels = {pk for row in rows for pk in row.tenant.lineage}
    held: dict[tuple[int, int | None], list[tuple[str, Person]]] = defaultdict(list)
    memberships = Membership.objects.in_force(now).filter(tenant__in=levels, user__is_active=True)
    for tenant, single, role, key, email in memberships.values_list(
        "tenant", "namespace", "role", "user__key", "user__email"
    ):
        held[tenant, single].append((role, Person(key, email)))
    return {
        row.pk: [*(role for pk in row.tenant.lineage for role in held[pk, None]), *held[row.tenant_id, row.pk]]
        for row in rows
    }
