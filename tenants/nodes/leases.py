"""Asking for a lease, answering, extending and ending it."""

from collections.abc import Collection
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from django.db import transaction
from django.utils import timezone

from tenants.budgets import transfers
from tenants.clusters.models import Cluster
from tenants.nodes import holders, lease_terms, notices, ownership, steps
from tenants.nodes.lease_terms import when
from tenants.nodes.models import Decision, Lease, Node
from tenants.nodes.steps import speaks_for
from tenants.org.access import SYSTEM, Actor, Right, require, require_seen
from tenants.org.errors import BadInput, Forbidden, RuleBroken
from tenants.org.locks import lock_tree
from tenants.org.models import Tenant
from tenants.org.names import clean_paragraphs

MOST_OPEN = 20


def _begin(actor: Actor, lease: Lease, step: str) -> datetime:
    lock_tree(lease)
    now = timezone.now()
    steps.require(actor, lease, step, now)
    return now


@transaction.atomic
def draft(
    *,
    actor: Actor,
    nodes: Collection[Node],
    borrower: Tenant,
    ends_at: datetime,
    starts_at: datetime | None = None,
    notice_seconds: int = lease_terms.USUAL_NOTICE_SECONDS,
    price_per_hour: Decimal | None = None,
    reason: str = "",
) -> Lease:
    """The lease that `ask` would make, checked but not stored."""
    nodes = ownership.locked(nodes)
    lock_tree(borrower)
    require_seen(actor, borrower)
    first, now = nodes[0], timezone.now()
    from_lender = not speaks_for(actor, borrower) and speaks_for(actor, first.owner)
    require(actor, Right.MANAGE, first.owner if from_lender and first.owner else borrower)
    for node in nodes:
        if node.owner is None:
            raise RuleBroken(f"{node} is in the shared pool, which anyone may use with no lease.", field="nodes")
        if (node.owner_id, node.cluster_id) != (first.owner_id, first.cluster_id):
            raise RuleBroken(f"{first} and {node} differ in owner or cluster, so need a lease each.", field="nodes")
    lease_terms.check_are_there(nodes)
    if borrower == first.owner or borrower.parent_id is None:
        raise RuleBroken(
            f"{borrower} cannot borrow these nodes: pick a tenant other than their owner or the root.", field="borrower"
        )
    lease_terms.check_dates(starts_at or now, ends_at, now)
    offered_at = sum((node.price_per_hour for node in nodes if node.offered), Decimal(0))
    price = offered_at if price_per_hour is None else ownership.clean_price(price_per_hour)
    lease = Lease(
        cluster=first.cluster,
        lender=first.owner,
        borrower=borrower,
        starts_at=max(starts_at or now, now),
        ends_at=ends_at,
        notice_seconds=lease_terms.check_notice(notice_seconds),
        price_per_hour=price,
        reason=reason and clean_paragraphs(reason, "reason"),
        requester=actor.user,
        from_lender=from_lender,
        names_lender=from_lender or any(node.offered for node in nodes),
    )
    if price < offered_at and not speaks_for(actor, first.owner):
        raise BadInput(f"These nodes are offered at {offered_at.normalize():f} an hour.", field="price_per_hour")
    lease_terms.check_is_free(lease, nodes, lease.starts_at, ends_at)
    if Lease.objects.filter(requester=actor.user, decision=Decision.REQUESTED).count() >= MOST_OPEN:
        raise RuleBroken(f"You have {MOST_OPEN} leases waiting for an answer. Cancel one first.")
    if from_lender:
        lease_terms.check_lender_has_it(lease, nodes, now)
    return lease


@transaction.atomic
def ask(*, actor: Actor, nodes: Collection[Node], **terms: Any) -> Lease:
    """A borrower asks, or an owner proposes. The price is for all the nodes, and at least what they are offered at."""
    lease = draft(actor=actor, nodes=nodes, **terms)
    lease.save()
    lease.nodes.set(nodes)
    answering = "borrower" if lease.from_lender else "owner"
    notices.record(actor, lease, "requested", f"waits for the {answering} to answer", lease.reason)
    return lease


def _book(actor: Actor, lease: Lease, now: datetime) -> None:
    """Check and store the lease's dates, and set its price aside."""
    nodes = list(lease.nodes.all())
    lease_terms.check_is_free(lease, nodes, lease.starts_at, lease.ends_at)
    try:
        lease_terms.check_lender_has_it(lease, nodes, now)
    except RuleBroken:
        if speaks_for(actor, lease.lender):
            raise
        raise RuleBroken(f"{lease.lender} has since delegated this capacity, and must take it back first.") from None
    if lease.price_per_hour:
        assert lease.borrower
        amount = lease_terms.cost(lease, lease.started_at or lease.starts_at, lease.ends_at)
        transfers.commit(actor=actor, tenant=lease.borrower, amount=amount, **_for_the_journal(lease))
    lease.save()
    holders.want_look(nodes)


def _for_the_journal(lease: Lease) -> dict[str, str]:
    return {"reference": f"lease:{lease.pk}", "what": f"Lease {lease.pk} of nodes on {lease.cluster}"}


@transaction.atomic
def approve(*, actor: Actor, lease: Lease, notice_seconds: int | None = None) -> Lease:
    """All its nodes or none. The owner can change the notice now, and never afterwards."""
    now = _begin(actor, lease, "approve")
    lease_terms.check_are_there(lease.nodes.all())
    if notice_seconds not in (None, lease.notice_seconds):
        if not speaks_for(actor, lease.lender):
            raise Forbidden("Only the owner can change the notice.")
        lease.notice_seconds = lease_terms.check_notice(notice_seconds or 0)
    lease.decision, lease.starts_at, lease.names_lender = Decision.APPROVED, max(lease.starts_at, now), True
    _book(actor, lease, now)
    body = f"It runs from {when(lease.starts_at)} to {when(lease.ends_at)}. The owner's pods there are evicted first."
    notices.record(actor, lease, "approved", "is approved", body)
    return lease


@transaction.atomic
def reject(*, actor: Actor, lease: Lease, answer: str = "") -> Lease:
    """Turn down a lease, or the extension that its borrower has asked for."""
    _begin(actor, lease, "reject")
    lease.answer = answer and clean_paragraphs(answer, "answer")
    if lease.wanted_until:
        notices.record(actor, lease, "not_extended", "will not be extended", lease.answer)
        lease.wanted_until = None
    else:
        lease.decision = Decision.REJECTED
        notices.record(actor, lease, "rejected", "was turned down", lease.answer)
    lease.save()
    return lease


@transaction.atomic
def extend(*, actor: Actor, lease: Lease, ends_at: datetime) -> Lease:
    """From the borrower this is a request. The owner grants it by giving the same date, or an earlier one."""
    now = _begin(actor, lease, "extend")
    if lease.cut_short_at or now >= lease.ends_at:
        raise RuleBroken("This lease is already being given back. Ask for a new one.")
    if ends_at <= lease.ends_at:
        raise BadInput(f"It already runs until {when(lease.ends_at)}. Give a later date.", field="ends_at")
    lease_terms.check_dates(now, ends_at, now)
    lease_terms.check_is_free(lease, list(lease.nodes.all()), lease.ends_at, ends_at)
    if not speaks_for(actor, lease.lender):
        lease.wanted_until = ends_at
        lease.save()
        notices.record(actor, lease, "extension_asked", f"is wanted until {when(ends_at)}")
        return lease
    agreed = speaks_for(actor, lease.borrower) or ends_at <= (lease.wanted_until or lease.ends_at)
    if lease.price_per_hour and not agreed:
        raise RuleBroken("The borrower pays for this lease, so must ask for the extension first.", field="ends_at")
    lease.ends_at, lease.wanted_until = ends_at, None
    _book(actor, lease, now)
    notices.record(actor, lease, "extended", f"now runs until {when(ends_at)}")
    return lease


def _cut_short(actor: Actor, lease: Lease, now: datetime, within: timedelta, action: str) -> Lease:
    if lease.started_at is None:
        return _call_off(actor, lease, now)
    if lease.cut_short_at is None or now + within < lease.ends_at:
        lease.cut_short_at = min(lease.terms.closes_at, now)
        lease.ends_at, lease.wanted_until = min(lease.ends_at, now + within), None
        lease.save()
        holders.want_look(lease.nodes.all())
        body = "No new pods are placed there. Those that are still running shortly before then are evicted."
        notices.record(actor, lease, action, f"is {action.replace('_', ' ')}, and ends by {when(lease.ends_at)}", body)
    return lease


def _call_off(actor: Actor, lease: Lease, now: datetime) -> Lease:
    if lease.decision == Decision.APPROVED:
        _settle(lease, now)
        holders.want_look(lease.nodes.all())
    lease.decision, lease.wanted_until = Decision.CANCELLED, None
    lease.save()
    notices.record(actor, lease, "cancelled", "is cancelled")
    return lease


@transaction.atomic
def recall(*, actor: Actor, lease: Lease) -> Lease:
    """The owner wants the nodes back, after the agreed notice. A lease that has not started is cancelled."""
    now = _begin(actor, lease, "recall")
    return _cut_short(actor, lease, now, timedelta(seconds=lease.notice_seconds), "recalled")


@transaction.atomic
def end_early(*, actor: Actor, lease: Lease) -> Lease:
    """The borrower gives the nodes back now."""
    now = _begin(actor, lease, "end")
    return _cut_short(actor, lease, now, lease.terms.drain, "given_back")


@transaction.atomic
def cancel(*, actor: Actor, lease: Lease) -> Lease:
    now = _begin(actor, lease, "cancel")
    return _call_off(actor, lease, now)


def _settle(lease: Lease, now: datetime) -> None:
    """The borrower pays for the time that it had the nodes, and never past the agreed end."""
    if lease.price_per_hour:
        assert lease.lender
        amount = lease_terms.cost(lease, lease.started_at or now, min(now, lease.ends_at))
        transfers.settle(amount=amount, lender=lease.lender, **_for_the_journal(lease))


@transaction.atomic
def handed_over(lease_id: int, seen: str) -> None:
    """A worker saw the nodes empty of those who had to leave, while the lease was `starting` or `returning`."""
    lock_tree()
    lease, now = Lease.objects.get(pk=lease_id), timezone.now()
    # A lease that runs its course keeps its nodes, and its quota, to the end.
    if lease.state_at(now) != seen or (seen == "returning" and not lease.cut_short_at and now < lease.ends_at):
        return
    nodes = list(lease.nodes.all())
    if seen == "starting":
        lease.started_at = now
        Node.objects.filter(leases=lease).update(stayers=[])
    else:
        lease.ended_at, lease.wanted_until = now, None
        _settle(lease, now)
    lease.save()
    if lease.started_at:
        holders.hand_to(nodes, lease.lender_id if lease.ended_at else lease.borrower_id, now)
    holders.restate(lease.cluster)
    holders.want_look(nodes)
    notices.record(SYSTEM, lease, *(("ended", "has ended") if lease.ended_at else ("started", "has started")))


@transaction.atomic
def abandon(cluster: Cluster) -> None:
    """The cluster is being detached: settle its leases for the time that they ran."""
    lock_tree()
    for lease in cluster.leases.all().unfinished():
        _call_off(SYSTEM, lease, timezone.now())


def close_unanswered(now: datetime) -> None:
    if (stale := Lease.objects.filter(decision=Decision.REQUESTED, ends_at__lte=now)).exists():
        with transaction.atomic():
            lock_tree()
            for lease in stale:
                _call_off(SYSTEM, lease, now)
