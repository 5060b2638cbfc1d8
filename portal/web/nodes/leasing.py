"""The forms that ask for a lease and take each of its steps."""

from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone

from portal.templatetags.wording import duration, moment
from portal.web.fields import TenantField, form_of, paragraph
from portal.web.form_page import Cleaned, done, form_page, posted
from portal.web.lookups import actor_of
from portal.web.nodes.detail import node_of
from portal.web.nodes.fields import MomentField, NodesField, NoticeField, PriceField
from portal.web.nodes.inventory import may_borrow
from portal.web.nodes.leases import lease_of
from portal.web.nodes.timeline import Timeline
from tenants.nodes import holders, lease_terms, leases, queries, rules, steps
from tenants.nodes.models import Lease
from tenants.org.access import Right
from tenants.org.errors import Forbidden, RuleBroken
from tenants.org.models import lineage_of

USUAL_LENGTH = timedelta(weeks=1)


def _whole_minute(at: datetime) -> datetime:
    """The next one, as the fields hold no seconds."""
    return (at + timedelta(minutes=1, microseconds=-1)).replace(second=0, microsecond=0)


def ask(request: HttpRequest, pk: int) -> HttpResponse:
    actor, node, now = actor_of(request), node_of(request, pk), timezone.now()
    if not may_borrow(actor):
        raise Forbidden("Asking for a lease takes an admin of the tenant that would borrow. Ask yours to do it.")
    standing = queries.standings(actor, [node])[pk]
    # An owner can propose a lease to any tenant that it can read.
    right, tops = Right.READ if standing.can_lend else Right.MANAGE, sorted(actor.paths(Right.MANAGE))
    usual = next((top for path in tops if (top := lineage_of(path)[-1]) != node.owner_id), None)
    free = rules.next_free(standing.booked, now, USUAL_LENGTH)
    start = _whole_minute(free) if free > now else None
    form = form_of(
        posted(request),
        nodes=NodesField(actor, node, help_text="A lease is of all the nodes that you tick, or of none."),
        borrower=TenantField(actor, right, initial=usual),
        starts_at=MomentField("From", "Leave it empty to start on approval.", required=False, initial=start),
        ends_at=MomentField("Until", initial=(start or now) + USUAL_LENGTH),
        notice_seconds=NoticeField(lease_terms.USUAL_NOTICE_SECONDS, "The owner can change it when approving."),
        price_per_hour=PriceField("Price for an hour", "For them all. Empty is the price on offer."),
        reason=paragraph("What for", required=False),
    )
    slot: dict[str, Any] = {}

    def preview(data: Cleaned) -> object:
        try:
            lease = leases.draft(actor=actor, **data)
        except lease_terms.Taken as error:
            begins = _whole_minute(error.free_from)
            slot.update(start=begins, end=begins + (data["ends_at"] - (data["starts_at"] or now)))
            raise RuleBroken(error.conflict) from error
        capacity = dict(holders.capacity(data["nodes"]))
        return {"lease": lease, "capacity": capacity, "estimate": queries.estimate(lease, data["nodes"])}

    def act(data: Cleaned) -> HttpResponse:
        lease = leases.ask(actor=actor, **data)
        return done(request, "Both sides have been told. It now waits for an answer.", _page(lease))

    return form_page(
        request,
        form,
        act,
        title=f"Lease {node}",
        lead="For those dates the nodes and their quota are the borrower’s alone. The other side has to approve.",
        submit="Ask for the lease",
        back=reverse("node", args=[pk]),
        preview=preview,
        template="nodes/ask.html",
        standing=standing,
        timeline=Timeline.ahead(now),
        slot=slot,
    )


def _page(lease: Lease) -> str:
    return reverse("lease", args=[lease.pk])


def _open(request: HttpRequest, pk: int, step: str) -> Lease:
    lease = lease_of(request, pk)
    steps.require(actor_of(request), lease, step, timezone.now())
    return lease


def _step(
    request: HttpRequest,
    lease: Lease,
    action: Callable[..., Lease],
    said: str,
    fields: Mapping[str, forms.Field],
    **page: Any,
) -> HttpResponse:
    def act(data: Cleaned) -> HttpResponse:
        action(actor=actor_of(request), lease=lease, **data)
        return done(request, said, _page(lease))

    form, nodes = form_of(posted(request), **fields), lease.nodes.all()
    page |= {"lease": lease, "capacity": dict(holders.capacity(nodes)), "estimate": queries.estimate(lease, nodes)}
    return form_page(request, form, act, back=_page(lease), template="nodes/step.html", **page)


def approve(request: HttpRequest, pk: int) -> HttpResponse:
    lease, fields = _open(request, pk, "approve"), dict[str, forms.Field]()
    if steps.speaks_for(actor_of(request), lease.lender):
        fields["notice_seconds"] = NoticeField(lease.notice_seconds, "It cannot be changed afterwards.")
    lead = "At the start, the owner’s pods on these nodes are evicted, and the quota moves to the borrower."
    if lease.price_per_hour:
        lead += " The price is set aside from the borrower’s funds now."
    page = {"title": f"Approve {lease}?", "lead": lead, "submit": "Approve"}
    return _step(request, lease, leases.approve, "The lease is approved.", fields, **page)


def reject(request: HttpRequest, pk: int) -> HttpResponse:
    lease = _open(request, pk, "reject")
    what, fields = "the extension" if lease.wanted_until else lease, {"answer": paragraph("Why", required=False)}
    page = {"title": f"Turn down {what}?", "lead": "The other side is told your answer.", "submit": "Turn down"}
    return _step(request, lease, leases.reject, "It was turned down.", fields, danger=True, **page)


def extend(request: HttpRequest, pk: int) -> HttpResponse:
    lease = _open(request, pk, "extend")
    fields = {"ends_at": MomentField("Until", initial=lease.wanted_until or lease.ends_at + USUAL_LENGTH)}
    if steps.speaks_for(actor_of(request), lease.lender):
        said, submit = "The lease was extended.", "Extend"
        lead = f"The borrower asks for it until {moment(lease.wanted_until)}." if lease.wanted_until else ""
    else:
        said, submit, lead = "The owner has been asked.", "Ask to extend", "The owner has to agree."
    return _step(request, lease, leases.extend, said, fields, title=f"Extend {lease}", lead=lead, submit=submit)


def _ending(lease: Lease, within: timedelta, whose: str) -> str:
    if lease.started_at is None:
        return "It has not started, so it is cancelled."
    deadline = min(lease.ends_at, timezone.now() + within)
    return (
        f"No new pods are placed there from now on. {whose} pods must be gone by {moment(deadline)}, in "
        f"{duration(round((deadline - timezone.now()).total_seconds()))}: they are evicted, and then deleted. "
        "The quota goes back once they are gone."
    )


def recall(request: HttpRequest, pk: int) -> HttpResponse:
    lease = _open(request, pk, "recall")
    lead = _ending(lease, timedelta(seconds=lease.notice_seconds), "The borrower’s")
    page = {"title": "Recall the nodes?", "lead": lead, "submit": "Recall"}
    return _step(request, lease, leases.recall, "The nodes are recalled.", {}, danger=True, **page)


def give_back(request: HttpRequest, pk: int) -> HttpResponse:
    lease = _open(request, pk, "end")
    page = {"title": "Give the nodes back?", "lead": _ending(lease, lease.terms.drain, "Your"), "submit": "Give back"}
    return _step(request, lease, leases.end_early, "The nodes are being given back.", {}, danger=True, **page)


def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    lease = _open(request, pk, "cancel")
    lead = "The nodes stay with their owner, the dates are free again, and nothing is charged."
    page = {"title": f"Cancel {lease}?", "lead": lead, "submit": "Cancel the lease"}
    return _step(request, lease, leases.cancel, "The lease is cancelled.", {}, danger=True, **page)
