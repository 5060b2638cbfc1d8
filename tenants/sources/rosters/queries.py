"""Reads of class lists that were applied, and of how far their namespaces have got."""

from collections.abc import Collection

from django.db.models import QuerySet

from tenants.namespaces import queries as namespaces
from tenants.org.access import Actor, Right
from tenants.sources.models import Roster
from tenants.sources.rosters.actions import Row


def rosters(actor: Actor) -> QuerySet[Roster]:
    return Roster.objects.filter(actor.within(Right.MANAGE, "tenant")).select_related("tenant")


def rows_of(roster: Roster) -> list[Row]:
    return [Row(**stored) for stored in roster.rows]


def progress(actor: Actor, rows: Collection[Row]) -> dict[int, tuple[str, str]]:
    """The state and detail of each row's namespace, by id. One that is gone, or out of sight, is left out."""
    found = namespaces.namespaces(actor).filter(pk__in={row.namespace for row in rows if row.namespace})
    return {pk: (state, detail) for pk, state, detail in found.values_list("pk", "state", "detail")}
