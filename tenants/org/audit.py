"""The audit trail: a row for every write, in the write's own transaction."""

from typing import Any

from django.db.models import QuerySet

from tenants.org import trail
from tenants.org.access import Actor, Right
from tenants.org.models import AuditEntry, Tenant


def entry(
    actor: Actor, action: str, tenant: Tenant | None, subject: object = None, *, old: Any = None, new: Any = None
) -> AuditEntry:
    """Not yet stored. Everyone who can read `tenant` can read the row, so it must name nothing from another branch."""
    return AuditEntry(
        actor=str(actor), action=action, tenant=tenant, subject=str(subject or tenant)[:400], old=old, new=new
    )


def record(
    actor: Actor, action: str, tenant: Tenant | None, subject: object = None, *, old: Any = None, new: Any = None
) -> None:
    trail.leave(entry(actor, action, tenant, subject, old=old, new=new))


def entries(actor: Actor, under: Tenant | None = None) -> QuerySet[AuditEntry]:
    rows = AuditEntry.objects.filter(actor.within(Right.READ, "tenant"))
    if under is not None:
        rows = rows.filter(tenant__path__startswith=under.path)
    return rows.select_related("tenant").order_by("-pk")
