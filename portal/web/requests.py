"""Asking for more quota, and answering."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django import forms
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone

from portal.web.fields import LastDayField, form_of, paragraph
from portal.web.figures_form import FiguresForm
from portal.web.filters import Filters
from portal.web.form_page import Cleaned, confirm_page, done, form_page, posted
from portal.web.lookups import actor_of, cluster_needed, one
from portal.web.paging import page_of
from portal.web.quota import delegated, on_cluster, priority_class_in, scope_of
from portal.web.tenants import tenant_with
from tenants.budgets import estimates
from tenants.namespaces import queries as namespaces
from tenants.namespaces.models import Refusal
from tenants.namespaces.unanswered import unanswered
from tenants.org.access import Actor, Right, require
from tenants.org.errors import BadInput, Forbidden
from tenants.org.models import Tenant
from tenants.quota import deciders, figures, queries, requests, resources
from tenants.quota.figures import Figures
from tenants.quota.models import QuotaRequest, RequestState

RECENT = timedelta(days=7)


def listing(request: HttpRequest) -> HttpResponse:
    actor, filters = actor_of(request), Filters(request)
    rows = deciders.requests(actor)
    if words := filters.search("Tenant or person"):
        rows = rows.filter(
            Q(tenant__name__icontains=words)
            | Q(requester__email__icontains=words)
            | Q(requester__name__icontains=words)
        )
    whose = filters.choice("whose", "Show", [("", "All"), ("waiting", "Waiting for me"), ("mine", "Asked by me")])
    if whose == "mine":
        rows = rows.filter(requester=actor.person)
    elif whose:
        rows = rows.filter(pk__in=[waiting.pk for waiting in deciders.waiting_for(actor)])
    if state := filters.choice("state", "State", [("", "Any"), *RequestState.choices]):
        rows = rows.filter(state=state)
    return render(request, "requests/list.html", {"page": page_of(request, rows), "filters": filters})


def _latest_refusal(actor: Actor, tenant: Tenant, scope: dict[str, Any]) -> Refusal | None:
    """The last that the tenant suffered or caused."""
    rows = namespaces.refusals(actor).filter(
        Q(namespace__tenant=tenant) | Q(level=tenant),
        namespace__cluster=scope["cluster"],
        resource__in=[standing.key for standing in scope["here"]],
        at__gt=timezone.now() - RECENT,
    )
    return unanswered(rows).first()


def _would_have_fitted(refusal: Refusal | None, tenant: Tenant, scope: dict[str, Any]) -> Figures:
    """The limit that would have let it in, where the tenant's own limit was what stopped it."""
    if refusal and refusal.level == tenant and (limit := scope["standings"][refusal.resource].limit) is not None:
        return {resources.unscoped(refusal.resource)[0]: {"limit": limit + (refusal.short_by or 0)}}
    return {}


def _asking(data: Any, names: Iterable[str], suggested: Figures, priority_class: str) -> FiguresForm:
    form = FiguresForm(data, names, suggested, priority_class)
    form.fields["until"] = LastDayField("Leave it empty to ask for good. A boost lapses by itself.", label="Only until")
    return form


def price(request: HttpRequest, pk: int) -> HttpResponse:
    """The estimate for what is typed in the form so far. There is none while that does not parse."""
    tenant, cluster, now = tenant_with(request, pk, Right.ASK), cluster_needed(request)["cluster"], timezone.now()
    priority_class = priority_class_in(request)
    with suppress(BadInput):
        form = _asking(request.GET, (), {}, priority_class)
        if form.is_valid() and form.filled() and (form.cleaned_data["until"] or now) >= now:
            terms = {"quota": figures.parse(form.filled(), priority_class), "until": form.cleaned_data["until"]}
            asked = QuotaRequest(tenant=tenant, cluster=cluster, priority_class=priority_class, created_at=now, **terms)
            context = {"asked": asked, "estimate": estimates.of_request(asked, now)}
            return render(request, "budgets/estimate.html", context)
    return HttpResponse()


def new(request: HttpRequest, pk: int) -> HttpResponse:
    actor, tenant = actor_of(request), tenant_with(request, pk, Right.ASK)
    scope = scope_of(request, tenant)
    cluster, priority_class = scope["cluster"], scope["priority_class"]
    refusal = _latest_refusal(actor, tenant, scope)
    suggested = _would_have_fitted(refusal, tenant, scope)
    form = _asking(posted(request), scope["names"], suggested, priority_class)
    form.fields["reason"] = paragraph("What is it for?", "A sentence or two helps whoever decides.")

    def act(data: Cleaned) -> HttpResponse:
        asked = requests.ask(
            actor=actor,
            tenant=tenant,
            cluster=cluster,
            priority_class=priority_class,
            quota=form.filled(),
            until=data["until"],
            reason=data["reason"],
        )
        return done(request, "Your request was sent. You will be told the answer.", _url(asked))

    higher: dict[int, list[str]] = {}
    for standing in scope["here"]:
        stopped = standing.available == 0 or (refusal and refusal.resource == standing.key and refusal.level != tenant)
        if stopped and standing.limited_by not in (None, tenant.pk):
            higher.setdefault(standing.limited_by, []).append(resources.title(standing.key))
    return form_page(
        request,
        form,
        act,
        title=f"Ask for more for {tenant}",
        lead="Give the new totals, not the increase. Leave empty what is enough as it is.",
        submit="Send request",
        back=on_cluster("tenant", tenant, cluster),
        template="requests/new.html",
        tenant=tenant,
        rows=form.rows(scope["standings"]),
        refusal=refusal,
        suggested=suggested,
        higher=[
            {"tenant": level, "resources": higher[level.pk], "may_ask": actor.can(Right.ASK, level)}
            for level in Tenant.objects.filter(pk__in=higher)
        ],
        whom=deciders.of_tenants([tenant], actor.user)[tenant.pk].people,
        **scope,
    )


def _url(asked: QuotaRequest) -> str:
    return reverse("request", args=[asked.pk])


def _to_decide(request: HttpRequest, pk: int) -> QuotaRequest:
    asked = one(deciders.requests(actor_of(request)), pk)
    if not deciders.may_decide(actor_of(request), asked):
        raise Forbidden(f"A quota admin above {asked.tenant} decides this, and nobody decides their own request.")
    return asked


def _described(actor: Actor, asked: QuotaRequest, data: Any = None) -> dict[str, Any]:
    """The request beside the tenant's figures and, for whoever decides, beside its parent's."""
    is_open, tenant = asked.state == RequestState.OPEN, asked.tenant
    deciding = is_open and deciders.may_decide(actor, asked)
    keys = {name: resources.scoped(name, asked.priority_class) for name in asked.quota}
    parent = tenant.parent if deciding else None
    # A requester who has since lost their role still sees the request, but not the tenant.
    seen = [level for level in (tenant, parent) if level and actor.sees(level)]
    standings = queries.standings(seen, asked.cluster, list(keys.values()))
    own = standings.get(tenant.pk, {})
    now, written = delegated(list(own.values())), figures.written(asked.quota)
    form = form_of(data, answer=paragraph("Note to the requester", required=False))
    rows = []
    for name in sorted(asked.quota, key=resources.in_order):
        for part, amount in asked.quota[name].items():
            label = f"{resources.title(keys[name])} {part}"
            widget = forms.TextInput({"class": "form-control", "aria-label": f"{label} to give"})
            form.fields[f"{part}:{name}"] = forms.CharField(required=False, initial=written[name][part], widget=widget)
            rows.append(
                {
                    "label": label,
                    "key": keys[name],
                    "now": now.get(name, {}).get(part),
                    "asked": amount,
                    "granted": (asked.granted or {}).get(name, {}).get(part),
                    "field": form[f"{part}:{name}"],
                }
            )
    return {
        "asked": asked,
        "form": form,
        "rows": rows,
        "is_open": is_open,
        "deciding": deciding,
        "may_withdraw": is_open and (asked.requester == actor.user or actor.can(Right.MANAGE, tenant)),
        "waits_for": deciders.of_requests([asked]).get(asked.pk) if seen else None,
        "levels": [(level, standings[level.pk].values()) for level in seen],
    }


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    actor = actor_of(request)
    return render(request, "requests/detail.html", _described(actor, one(deciders.requests(actor), pk)))


def approve(request: HttpRequest, pk: int) -> HttpResponse:
    asked = _to_decide(request, pk)
    context = _described(actor_of(request), asked, posted(request))

    def act(data: Cleaned) -> HttpResponse:
        given = {
            name: {part: data[f"{part}:{name}"] for part in parts if data[f"{part}:{name}"]}
            for name, parts in asked.quota.items()
        }
        requests.approve(actor=actor_of(request), request=asked, quota=given, answer=data["answer"])
        return done(request, "The request was approved.", _url(asked))

    context |= {"title": "Approve", "submit": "Approve", "back": _url(asked), "template": "requests/detail.html"}
    return form_page(request, act=act, **context)


def deny(request: HttpRequest, pk: int) -> HttpResponse:
    asked = _to_decide(request, pk)

    def act(data: Cleaned) -> HttpResponse:
        requests.deny(actor=actor_of(request), request=asked, answer=data["answer"])
        return done(request, "The request was denied.", _url(asked))

    form = form_of(posted(request), answer=paragraph("Reason", "The requester is told this."))
    title, lead = f"Deny the request for {asked.tenant}", figures.in_words(asked.quota)
    return form_page(request, form, act, title=title, lead=lead, submit="Deny", back=_url(asked), danger=True)


def pass_up(request: HttpRequest, pk: int) -> HttpResponse:
    asked = _to_decide(request, pk)

    def act(data: Cleaned) -> HttpResponse:
        requests.pass_up(actor=actor_of(request), request=asked, note=data["note"])
        return done(request, "The request was passed up.", _url(asked))

    return form_page(
        request,
        form_of(posted(request), note=paragraph("Note", "The requester sees it too.", required=False)),
        act,
        title=f"Pass the request for {asked.tenant} up",
        lead="It goes to the next quota admins above, or to the operators if there are none.",
        submit="Pass up",
        back=_url(asked),
    )


def withdraw(request: HttpRequest, pk: int) -> HttpResponse:
    actor = actor_of(request)
    asked = one(deciders.requests(actor), pk)
    if asked.requester != actor.user:
        require(actor, Right.MANAGE, asked.tenant)

    def act() -> HttpResponse:
        requests.withdraw(actor=actor, request=asked)
        return done(request, "The request was withdrawn.", _url(asked))

    lead = f"{figures.in_words(asked.quota)}, for {asked.tenant}. It cannot be reopened, but you can ask again."
    return confirm_page(request, act, title="Withdraw this request?", lead=lead, submit="Withdraw", back=_url(asked))
