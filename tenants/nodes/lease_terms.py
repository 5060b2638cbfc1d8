"""Whether a lease can be had: dates, conflicts, and what the lender has already delegated."""

from collections.abc import Collection
from datetime import datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from typing import NamedTuple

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


class Taken(RuleBroken):
    """Another lease is in the way."""

    def __init__(self, conflict: str, free_from: datetime) -> None:
        slot = f"The next free slot of this length starts on {when(free_from)} ({free_from.isoformat()})."
        super().__init__(f"{conflict} {slot}", field="starts_at")
        self.conflict, self.free_from = conflict, free_from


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


def check_are_there(nodes: Collection[Node]) -> None:
    if gone := next((node for node in nodes if not node.present), None):
        raise RuleBroken(f"{gone} is no longer in {gone.cluster}.", field="nodes")


def check_is_free(lease: Lease, nodes: Collection[Node], start: datetime, end: datetime) -> None:
    """The message names no other borrower: whoever reads it may be in another branch."""
    booked = holders.live_leases(nodes)
    others = [(node, other) for node in nodes for other in booked[node.pk] if other != lease]
    for node, other in others:
        if other.starts_at < end and start < other.ends_at:
            free = rules.next_free(((o.starts_at, o.ends_at) for _, o in others), start, end - start)
            raise Taken(f"{node} is already leased from {when(other.starts_at)} to {when(other.ends_at)}.", free)


class _Out(NamedTuple):
    lease: Lease
    nodes: Collection[Node]


def check_lender_has_it(lease: Lease, nodes: Collection[Node], now: datetime) -> None:
    """At the worst moment of the lease, the lender's sub-tenants must still fit in what is left."""
    assert lease.lender
    lender = lease.lender
    live = lender.leases_out.all().live().filter(cluster=lease.cluster).exclude(pk=lease.pk)
    others = [_Out(other, other.nodes.all()) for other in live.select_related("borrower").prefetch_related("nodes")]
    this = _Out(lease, nodes)
    today = shares.load(lease.cluster, now, Q(tenant__path__startswith=lender.path))
    whole = _moved(today, lender.pk, [out for out in (this, *others) if out.lease.started_at], 1)
    starts = {out.lease.starts_at for out in others if lease.starts_at < out.lease.starts_at < lease.ends_at}
    for moment in {lease.starts_at, *starts}:
        then = [out for out in others if out.lease.starts_at <= moment < out.lease.ends_at]
        before, after = (_moved(whole, lender.pk, gone, -1) for gone in (then, [*then, this]))
        try:
            shares.check(lease.cluster, before, after)
        except RuleBroken as error:
            raise RuleBroken(
                f"{lender} has already delegated this capacity. Take it back first. {error.message}", field="nodes"
            ) from None


def _moved(figures: shares.SharesByKey, lender: int, leases: list[_Out], sign: int) -> shares.SharesByKey:
    """With these leases' capacity given back to the lender (1) or taken from it (-1).

    A lease to one of its own sub-tenants leaves its limit alone, but is guaranteed to that one and to no other.
    """
    leaving = [out for out in leases if out.lease.borrower and lender not in out.lease.borrower.lineage]
    of_limit, of_guarantee = (holders.capacity([n for out in some for n in out.nodes]) for some in (leaving, leases))
    result = {}
    for resource, held in figures.items():
        if share := held.get(lender):
            limit = None if share.limit is None else share.limit + sign * of_limit[resource]
            guarantee = share.guarantee + sign * of_guarantee[resource]
            result[resource] = held | {lender: share._replace(limit=limit, guarantee=guarantee)}
    return result


def cost(lease: Lease, start: datetime, end: datetime) -> Decimal:
    hours = Decimal(max(0, round((end - start).total_seconds()))) / 3600
    return (lease.price_per_hour * hours).quantize(Decimal("0.01"), ROUND_HALF_UP)
