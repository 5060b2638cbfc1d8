"""Whether a lease can be had: dates, conflicts, and what the lender has already delegated."""

from collections.abc import Collection
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal

from django.db.models import Q
from django.utils import timezone

from tenants.nodes import holders, rules
from tenants.nodes.models import Lease, Node
from tenants.org.errors import BadInput, RuleBroken
from tenants.quota import shares

USUAL_NOTICE_SECONDS = 3600
LONGEST_NOTICE_SECONDS = 30 * 86400
FURTHEST = timedelta(days=5 * 366)
# A start typed as "now" is a little in the past by the time that it arrives.
LATE_START = timedelta(minutes=10)


def when(moment: datetime) -> str:
    return f"{timezone.localtime(moment):%d %B %Y, %H:%M %Z}"


def check_dates(starts_at: datetime, ends_at: datetime, now: datetime) -> None:
    if starts_at < now - LATE_START:
        raise BadInput("The start is in the past. Leave it out to start now.", field="starts_at")
    if ends_at <= max(starts_at, now):
        raise BadInput("The end must be after the start, and in the future.", field="ends_at")
    if ends_at > now + FURTHEST:
        raise BadInput("A lease must end within five years.", field="ends_at")


def check_notice(seconds: int) -> int:
    if not 0 <= seconds <= LONGEST_NOTICE_SECONDS:
        raise BadInput(f"The notice is from 0 to {LONGEST_NOTICE_SECONDS} seconds (30 days).", field="notice_seconds")
    return seconds


def check_is_free(lease: Lease, nodes: Collection[Node], start: datetime, end: datetime) -> None:
    """The message names no other borrower: whoever reads it may be in another branch."""
    booked = holders.live_leases(nodes)
    others = [(node, other) for node in nodes for other in booked[node.pk] if other != lease]
    for node, other in others:
        if other.starts_at < end and start < other.ends_at:
            free = rules.next_free(((o.starts_at, o.ends_at) for _, o in others), start, end - start)
            raise RuleBroken(
                f"{node} is already leased from {when(other.starts_at)} to {when(other.ends_at)}. "
                f"The next free slot of this length starts at {free.isoformat()}.",
                field="starts_at",
            )


def check_lender_has_it(lease: Lease, nodes: Collection[Node], now: datetime) -> None:
    """At the worst moment of the lease, the lender's sub-tenants must still fit in what is left."""
    assert lease.lender
    lender = lease.lender
    others = lender.leases_out.all().live().filter(cluster=lease.cluster).exclude(pk=lease.pk).prefetch_related("nodes")
    today = shares.load(lease.cluster, now, Q(tenant__path__startswith=lender.path))
    away = {node for other in (lease, *others) if other.started_at for node in other.nodes.all()}
    assert lease.borrower
    if lender.pk in lease.borrower.lineage:  # the nodes stay inside its own subtree
        return
    for moment in {lease.starts_at, *(o.starts_at for o in others if lease.starts_at < o.starts_at < lease.ends_at)}:
        then = {node for other in others if other.starts_at <= moment < other.ends_at for node in other.nodes.all()}
        back = holders.capacity(away)
        before, after = (_less(today, lender.pk, back, holders.capacity(gone)) for gone in (then, {*then, *nodes}))
        try:
            shares.check(lease.cluster, before, after)
        except RuleBroken as error:
            raise RuleBroken(
                f"{lender} has already delegated this capacity. Take it back first. {error.message}", field="nodes"
            ) from None


def _less(figures: shares.SharesByKey, tenant: int, back: dict[str, int], gone: dict[str, int]) -> shares.SharesByKey:
    result = {}
    for resource, held in figures.items():
        if share := held.get(tenant):
            change = back.get(resource, 0) - gone.get(resource, 0)
            limit = None if share.limit is None else share.limit + change
            result[resource] = held | {tenant: share._replace(limit=limit, guarantee=share.guarantee + change)}
    return result


def cost(lease: Lease, start: datetime, end: datetime) -> Decimal:
    hours = Decimal(max(0, round((end - start).total_seconds()))) / 3600
    return (lease.price_per_hour * hours).quantize(Decimal("0.01"), ROUND_HALF_UP)
