"""Telling both sides of a lease."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q

from tenants.nodes.lease_terms import when
from tenants.nodes.models import Lease
from tenants.org import audit
from tenants.org import queries as org
from tenants.org.access import SYSTEM, Actor, Right
from tenants.org.models import Tenant, User
from tenants.org.notifications import notify

REMIND_BEFORE = timedelta(days=1)


def admins_of(tenant: Tenant) -> list[User]:
    """The nearest at or above it, or failing those the operators."""
    admins = org.holders(Right.MANAGE, tenant.lineage)
    return next((admins[pk] for pk in reversed(tenant.lineage) if admins[pk]), None) or org.operators()


def tell(lease: Lease, event: str, what: str, *, but: User | None = None, body: str = "") -> None:
    """`what` ends the sentence "The lease of gpu-1 from Optics to History ..."."""
    names = sorted(node.name for node in lease.nodes.all())
    nodes = names[0] + (f" and {len(names) - 1} more" if names[1:] else "")
    people = {person for side in (lease.lender, lease.borrower) if side for person in admins_of(side)}
    lender = f" from {lease.lender}" if lease.names_lender else ""
    title = f"The lease of {nodes}{lender} to {lease.borrower} {what}"
    notify(people - {but}, f"lease:{lease.pk}:{event}", title, body=body, link=f"/leases/{lease.pk}/")


def record(actor: Actor, lease: Lease, action: str, what: str, body: str = "") -> None:
    """An audit row on each side, and a word to both."""
    dates = {"starts_at": lease.starts_at, "ends_at": lease.ends_at, "notice_seconds": lease.notice_seconds}
    for side in filter(None, (lease.lender, lease.borrower)):
        # The address of an owner's admin would give away an owner that has not made itself known.
        unnamed = not lease.names_lender and not actor.can(Right.READ, side) and side == lease.borrower
        audit.record(SYSTEM if unnamed else actor, f"lease.{action}", side, lease, new=dates)
    tell(lease, f"{action}:{(lease.wanted_until or lease.ends_at).timestamp()}", what, but=actor.user, body=body)


def remind(now: datetime) -> None:
    soon = now + REMIND_BEFORE
    near = Q(started_at=None, starts_at__lte=soon) | Q(ends_at__lte=soon, cut_short_at=None)
    for lease in Lease.objects.live().filter(near).select_related("lender", "borrower"):
        verb, moment = ("ends", lease.ends_at) if lease.started_at else ("starts", lease.starts_at)
        if now < moment <= soon and lease.reminded_of != moment:
            with transaction.atomic():
                leaving = lease.borrower if lease.started_at else lease.lender
                body = f"Pods of {leaving} that are on the nodes then are evicted."
                tell(lease, f"{verb}:{moment.timestamp()}", f"{verb} on {when(moment)}", body=body)
                Lease.objects.filter(pk=lease.pk).update(reminded_of=moment)
