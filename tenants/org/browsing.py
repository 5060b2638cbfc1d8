"""The tree a few rows at a time, so that no read grows with its size."""

from collections.abc import Collection

from django.db.models import Exists, F, OuterRef, QuerySet, Window
from django.db.models.functions import Lower, RowNumber

from tenants.org import queries
from tenants.org.access import Actor
from tenants.org.models import Tenant


def foldable(actor: Actor) -> QuerySet[Tenant]:
    """The tenants that the actor sees, by name, each with `has_children` that the actor sees."""
    seen = queries.tenants(actor)
    return seen.annotate(has_children=Exists(seen.filter(parent=OuterRef("pk")))).order_by(Lower("name"), "pk")


def first_children(actor: Actor, parents: Collection[int], most: int) -> list[Tenant]:
    """Up to `most` children of each parent."""
    place = Window(RowNumber(), partition_by=F("parent"), order_by=[Lower("name"), "pk"])
    return list(foldable(actor).filter(parent__in=parents).alias(place=place).filter(place__lte=most))


def names_above(tenants: Collection[Tenant]) -> dict[int, list[str]]:
    """The names of each tenant's ancestors, from the root down. Whoever sees a tenant sees those."""
    above = {pk for tenant in tenants for pk in tenant.lineage[:-1]}
    names = dict(Tenant.objects.filter(pk__in=above).values_list("pk", "name"))
    return {tenant.pk: [names[pk] for pk in tenant.lineage[:-1] if pk in names] for tenant in tenants}
