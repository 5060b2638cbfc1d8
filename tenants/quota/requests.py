"""Asking for more quota, and answering."""

from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from tenants.clusters.models import Cluster
from tenants.org import audit
from tenants.org.access import SYSTEM, Actor, Right, require, require_from_above, require_writable
from tenants.org.errors import BadInput, Forbidden, RuleBroken
from tenants.org.locks import lock_tree
from tenants.org.models import Notification, Tenant
from tenants.org.names import clean_paragraphs
from tenants.org.notifications import notify
from tenants.quota import actions, boosts, deciders, figures, resources
from tenants.quota.figures import Figures
from tenants.quota.models import QuotaRequest, RequestState
from tenants.quota.quantities import readable

MOST_OPEN = 20
LONGEST_BOOST = timedelta(days=366)
WARNING_BEFORE_LAPSE = timedelta(days=2)


def _link(request: QuotaRequest) -> str:
    return f"/requests/{request.pk}/"


def _subject(request: QuotaRequest) -> str:
    return f"request {request.pk} for {request.tenant} on {request.cluster}"


def _terms(request: QuotaRequest, quota: Figures) -> str:
    scope = f" at priority {request.priority_class}" if request.priority_class else ""
    until = f", until {timezone.localtime(request.until):%d %B %Y, %H:%M %Z}" if request.until else ""
    return f"{figures.in_words(quota)}{scope} on {request.cluster}{until}."


def _check_is_more(request: QuotaRequest, wanted: Figures) -> None:
    """A request never takes quota away, even one that is approved after the figure was raised by other means."""
    if not wanted:
        raise BadInput("Name at least one resource and figure.", field="quota")
    current = actions.delegated_to(request.tenant, request.cluster, request.priority_class)
    for resource, parts in wanted.items():
        for part, amount in parts.items():
            if amount is None:
                raise BadInput("Ask for a figure, not for no limit.", field=resource)
            if resource in current and amount < (has := getattr(current[resource], part) or 0):
                raise RuleBroken(
                    f"{request.tenant} already has a {resources.title(resource)} {part} of {readable(resource, has)}. "
                    "Give the new total, not the increase.",
                    field=resource,
                )


def _tell_deciders(*requests: QuotaRequest) -> None:
    waiting = deciders.of_requests(requests)
    events = {request: f"request:{request.pk}:waits" for request in requests}
    people = {person for found in waiting.values() for person in found.people}
    told = set(Notification.objects.filter(user__in=people, event__in=events.values()).values_list("user", "event"))
    for request, event in events.items():
        if untold := [person for person in waiting[request.pk].people if (person.pk, event) not in told]:
            title = f"{request.requester} asks for more for {request.tenant}"
            body = f"{_terms(request, request.quota)}\n\n{request.reason}"
            notify(untold, event, title, body=body, link=_link(request))


@transaction.atomic
def ask(
    *,
    actor: Actor,
    tenant: Tenant,
    cluster: Cluster,
    quota: Any,
    reason: str,
    until: datetime | None = None,
    priority_class: str = "",
) -> QuotaRequest:
    """`quota` holds the new delegated totals. With `until` it is a boost."""
    lock_tree(tenant)
    require(actor, Right.ASK, tenant)
    now = timezone.now()
    if until and not now < until <= now + LONGEST_BOOST:
        raise BadInput(f"A boost must end within the next {LONGEST_BOOST.days} days.", field="until")
    request = QuotaRequest(
        tenant=tenant,
        cluster=cluster,
        priority_class=priority_class,
        quota=figures.parse(quota, priority_class),
        until=until,
        reason=clean_paragraphs(reason, "reason"),
        requester=actor.person,
    )
    _check_is_more(request, request.quota)
    if until:
        boosts.check_can_boost(request, request.quota)
    if tenant.requests.filter(requester=actor.person, state=RequestState.OPEN).count() >= MOST_OPEN:
        raise RuleBroken(f"You have {MOST_OPEN} open requests for {tenant}. Withdraw one first.")
    request.save()
    asked = {"quota": figures.written(request.quota), "until": until}
    audit.record(actor, "request.made", tenant, _subject(request), new=asked)
    _tell_deciders(request)
    return request


def _check_is_open(request: QuotaRequest) -> None:
    if request.state != RequestState.OPEN:
        raise RuleBroken(f"This request is already {request.state}.")


def _start_deciding(actor: Actor, request: QuotaRequest) -> None:
    lock_tree(request)
    require_from_above(actor, Right.DELEGATE, request.tenant, "Deciding a request for")
    if not deciders.may_decide(actor, request):
        raise Forbidden("Nobody decides their own request. It waits for another quota admin.")
    _check_is_open(request)


def close(actor: Actor, request: QuotaRequest, state: RequestState, answer: str = "") -> QuotaRequest:
    """End an open request. The caller holds the lock and has checked the actor."""
    request.state, request.answer, request.decided_by, request.decided_at = state, answer, actor.user, timezone.now()
    request.save()
    granted = request.granted and figures.written(request.granted)
    audit.record(actor, f"request.{state}", request.tenant, _subject(request), new={"quota": granted, "answer": answer})
    if actor.user != request.requester:
        outcome = "approved part of" if request.granted not in (None, request.quota) else _PAST[state]
        notify(
            [request.requester],
            f"request:{request.pk}:closed",
            f"{actor.user or actor} {outcome} your request for {request.tenant}",
            body="\n\n".join(filter(None, [_terms(request, request.granted or request.quota), answer])),
            link=_link(request),
        )
    return request


_PAST = {RequestState.APPROVED: "approved", RequestState.DENIED: "denied", RequestState.WITHDRAWN: "withdrew"}


@transaction.atomic
def approve(*, actor: Actor, request: QuotaRequest, quota: Any = None, answer: str = "") -> QuotaRequest:
    """In full, or with `quota` in part. The rules are checked against the tree as it is now."""
    _start_deciding(actor, request)
    granted: Figures = request.quota if quota is None else figures.parse(quota, request.priority_class)
    _check_is_more(request, granted)
    for resource, parts in granted.items():
        if any((amount or 0) > request.quota.get(resource, {}).get(part, -1) for part, amount in parts.items()):
            raise BadInput("That is more than was asked for. To give more, set the quota directly.", field=resource)
    actions.require_delegation(actor, request.tenant, request.cluster, request.priority_class, granted)
    answer = answer.strip() and clean_paragraphs(answer, "answer")
    now = timezone.now()
    if request.until and request.until <= now:
        raise RuleBroken("The date that this boost was wanted until has passed.")
    boosts.grant(actor, request, granted, now)
    request.granted = granted
    return close(actor, request, RequestState.APPROVED, answer)


@transaction.atomic
def deny(*, actor: Actor, request: QuotaRequest, answer: str) -> QuotaRequest:
    _start_deciding(actor, request)
    return close(actor, request, RequestState.DENIED, clean_paragraphs(answer, "answer"))


@transaction.atomic
def pass_up(*, actor: Actor, request: QuotaRequest, note: str = "") -> QuotaRequest:
    """Hand it to the next quota admins above those that it waits for."""
    _start_deciding(actor, request)
    waiting = deciders.of_requests([request])[request.pk]
    if waiting.tenant_id is None:
        raise RuleBroken("It already waits for the operators, and there is nobody above them.")
    if not actor.can(Right.DELEGATE, Tenant.objects.get(pk=waiting.tenant_id)):
        raise Forbidden("It has already been passed above you.")
    note = note.strip() and clean_paragraphs(note, "note")
    request.passed.append({"tenant": waiting.tenant_id, "by": str(actor), "note": note})
    request.save(update_fields=["passed"])
    audit.record(actor, "request.passed_up", request.tenant, _subject(request), new={"note": note})
    _tell_deciders(request)
    title = f"{actor.user or actor} passed your request for {request.tenant} up"
    notify(
        [request.requester], f"request:{request.pk}:passed:{waiting.tenant_id}", title, body=note, link=_link(request)
    )
    return request


@transaction.atomic
def withdraw(*, actor: Actor, request: QuotaRequest) -> QuotaRequest:
    lock_tree(request)
    if request.requester == actor.user and request.tenant.path.startswith(actor.confined_to or "/"):
        require_writable(actor)
    else:
        require(actor, Right.MANAGE, request.tenant)
    _check_is_open(request)
    return close(actor, request, RequestState.WITHDRAWN)


def follow_the_clock(now: datetime) -> None:
    """Warn of boosts that lapse soon, close requests whose date has passed, and tell new deciders of the rest."""
    dated = QuotaRequest.objects.filter(until__lte=now + WARNING_BEFORE_LAPSE).select_related("tenant", "cluster")
    for request in dated.filter(state=RequestState.APPROVED, warned=False):
        with transaction.atomic():
            assert request.until
            title = f"The boost for {request.tenant} {'ends soon' if request.until > now else 'has ended'}"
            body = f"{_terms(request, request.granted or {})} Nothing that is running is stopped."
            notify([request.requester], f"request:{request.pk}:lapses", title, body=body, link=_link(request))
            QuotaRequest.objects.filter(pk=request.pk).update(warned=True)
    if (stale := dated.filter(state=RequestState.OPEN, until__lte=now)).exists():
        with transaction.atomic():
            lock_tree()
            for request in stale:
                close(SYSTEM, request, RequestState.WITHDRAWN, "Its date passed before anyone decided.")
    # A move, or a role that ends, hands a request to people who have not heard of it.
    _tell_deciders(
        *QuotaRequest.objects.filter(state=RequestState.OPEN).select_related("tenant", "cluster", "requester")
    )
