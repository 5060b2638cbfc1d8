"""From a request to who is acting, and to the things that its address names."""

import re
from typing import Any, TypeVar

from django.db.models import Exists, Model, OuterRef, QuerySet
from django.http import HttpRequest

from tenants.clusters.models import Cluster
from tenants.clusters.queries import clusters
from tenants.namespaces.models import Namespace
from tenants.org import queries as org
from tenants.org.access import Actor
from tenants.org.errors import BadInput, Forbidden, NotFound
from tenants.org.models import Tenant, User
from tenants.quota import resources

Row = TypeVar("Row", bound=Model)


def actor_of(request: HttpRequest) -> Actor:
    """One for each request, so that roles are read once."""
    if not isinstance(request.user, User):
        # An actor with no user is Tenure itself.
        raise Forbidden("Sign in first.")
    return vars(request).setdefault("actor", Actor(request.user))


def one(rows: QuerySet[Row], pk: int) -> Row:
    """`rows` are those that the actor may see, so what is hidden reads the same as what is missing."""
    try:
        return rows.get(pk=pk)
    except rows.model.DoesNotExist:  # type: ignore[attr-defined]
        raise NotFound("There is no such thing here, or it is not yours to see.") from None


def tenant_of(request: HttpRequest, pk: int) -> Tenant:
    return one(org.tenants(actor_of(request)), pk)


def cluster_choice(request: HttpRequest, near: QuerySet[Namespace] | None = None) -> dict[str, Any]:
    """`clusters`, and as `cluster` the one in the address, else the first that has a namespace of `near`, if any."""
    rows: QuerySet[Any] = clusters()
    if near is not None:
        rows = rows.annotate(is_near=Exists(near.filter(cluster=OuterRef("pk"))))
    found: list[Cluster] = list(rows)
    if name := request.GET.get("cluster"):
        chosen = next((cluster for cluster in found if cluster.name == name), None)
        if chosen is None:
            raise NotFound("There is no such cluster.")
    else:
        chosen = max(found, key=lambda cluster: getattr(cluster, "is_near", False), default=None)
    return {"clusters": found, "cluster": chosen}


def cluster_needed(request: HttpRequest, near: QuerySet[Namespace] | None = None) -> dict[str, Any]:
    choice = cluster_choice(request, near)
    if choice["cluster"] is None:
        raise NotFound("There is no cluster yet. An operator connects one under Operations.")
    return choice


def number_in(request: HttpRequest, name: str) -> int | None:
    text = request.GET.get(name, "")
    if text and not re.fullmatch(r"[0-9]{1,12}", text):
        raise BadInput(f"In the address, {name} must be a whole number.")
    return int(text) if text else None


def resource_in(request: HttpRequest, default: str = "cpu") -> str:
    """The resource key in the address: `cpu`, or `cpu@urgent` within a priority class."""
    resource, priority_class = resources.unscoped(request.GET.get("resource") or default)
    return resources.scoped(resources.canonical(resource), resources.clean_priority_class(priority_class))
