"""The list of grants, a grant's page, and the forms that make and amend one."""

from typing import Any

from django import forms
from django.conf import settings
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone

from portal.web.budgets import charts, fields
from portal.web.fields import TenantField, form_of, paragraph
from portal.web.filters import Filters
from portal.web.form_page import Cleaned, confirm_page, done, form_page, posted
from portal.web.lookups import actor_of, one, tenant_of
from portal.web.paging import Page, page_of
from tenants.budgets import burn, calendar, grants, previews, queries, rights
from tenants.budgets.models import Grant
from tenants.budgets.money import readable
from tenants.org.access import Right


def _grant(request: HttpRequest, pk: int) -> Grant:
    return one(queries.grants(actor_of(request)), pk)


def _url(grant: Grant) -> str:
    return reverse("grant", args=[grant.pk])


def with_forecasts(page: Page[Grant]) -> dict[str, Any]:
    """What the table of grants needs."""
    found = burn.forecasts(page.rows, timezone.now())
    return {"page": page, "grants": [(grant, found[grant.pk]) for grant in page.rows]}


def listing(request: HttpRequest) -> HttpResponse:
    actor, filters = actor_of(request), Filters(request)
    rows = queries.grants(actor)
    if words := filters.search("Name, funder, reference or tenant"):
        columns = ("name", "funder", "reference", "tenant__name")
        rows = rows.filter(Q.create([(f"{column}__icontains", words) for column in columns], Q.OR))
    choices = [("", "Not closed"), *((state, state.capitalize()) for state in queries.STATES)]
    state = filters.choice("state", "State", choices)
    rows = rows.filter(queries.in_state(state, calendar.day_of(timezone.now())) if state else Q(closed_at=None))
    context = with_forecasts(page_of(request, rows.order_by("-has_run_out", "ends_on", "pk")))
    may_add = actor.is_operator or actor.paths(Right.FINANCE)
    return render(request, "budgets/grants.html", context | {"filters": filters, "may_add": may_add})


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    actor, grant, now = actor_of(request), _grant(request, pk), timezone.now()
    forecast, points = burn.forecasts([grant], now)[grant.pk], burn.curve(grant, now)
    tenant = rights.owner(actor, grant)
    related = Q(source=grant) | Q(pk=grant.source_id or 0)
    family = (
        list(queries.grants(actor).filter(related).order_by("pk")[:26]) if grant.source_id or grant.allocated else []
    )
    context = {
        "grant": grant,
        "forecast": forecast,
        "ahead": points[-1].spent - points[-1].even,
        "chart": charts.burn(grant, points, forecast),
        "page": page_of(request, queries.journal_of(grant)),
        "source": next((other for other in family if other.pk == grant.source_id), None),
        "allocations": [other for other in family if other.source_id == grant.pk],
        "month": calendar.month_of(now),
        "zone": settings.TENURE_BILLING_TIME_ZONE,
        "may_allocate": grant.tenant and actor.can(Right.FINANCE, tenant),
        "may_amend": (actor.can_from_above if grant.tenant else actor.can)(Right.FINANCE, tenant),
    }
    return render(request, "budgets/grant.html", context)


def choose_tenant(request: HttpRequest) -> HttpResponse:
    form = form_of(request.GET or None, tenant=TenantField(actor_of(request), Right.FINANCE, below=0, label="For"))
    if form.is_valid():
        return redirect("grant-new", form.cleaned_data["tenant"].pk)
    return render(request, "budgets/choose_tenant.html", {"form": form})


def _description(grant: Grant) -> dict[str, forms.Field]:
    return {
        "name": forms.CharField(initial=grant.name),
        "funder": forms.CharField(initial=grant.funder, required=False),
        "reference": forms.CharField(
            initial=grant.reference, required=False, help_text="It is on every statement line."
        ),
    }


def _warn_only(initial: bool) -> forms.BooleanField:
    hint = "Refuse no work when it runs out or ends."
    return forms.BooleanField(label="Warn only", required=False, initial=initial, help_text=hint)


def _dates(grant: Grant) -> dict[str, forms.Field]:
    hint = f"It pays to the end of that day, in {settings.TENURE_BILLING_TIME_ZONE}."
    return {
        "starts_on": fields.day("Starts on", initial=grant.starts_on),
        "ends_on": fields.day("Ends on", hint, initial=grant.ends_on),
    }


def _making(request: HttpRequest, form: forms.Form, given: dict[str, Any], **page: Any) -> HttpResponse:
    def act(data: Cleaned) -> HttpResponse:
        made = grants.create_grant(actor=actor_of(request), **given, **data)
        return done(request, f"“{made}” was entered.", _url(made))

    def preview(data: Cleaned) -> object:
        return previews.preview_grant(actor=actor_of(request), **given, **data)

    return form_page(request, form, act, preview=preview, template="budgets/grant_form.html", **page)


def new(request: HttpRequest, pk: int) -> HttpResponse:
    tenant, blank = tenant_of(request, pk), Grant(starts_on=calendar.day_of(timezone.now()))
    rights.require_new_money(actor_of(request), tenant)
    form = form_of(
        posted(request),
        **_description(blank),
        amount=fields.amount("Amount"),
        **_dates(blank),
        hardware_only=forms.BooleanField(required=False, help_text="It buys nodes, and pays for no running costs."),
        warn_only=_warn_only(False),
    )
    lead = "For money from outside. To pass on part of a grant from above, sub-allocate from that grant’s page."
    back = reverse("tenant-budget", args=[pk])
    return _making(
        request, form, {"tenant": tenant}, title=f"A grant for {tenant}", lead=lead, submit="Enter grant", back=back
    )


def allocate(request: HttpRequest, pk: int) -> HttpResponse:
    actor, source = actor_of(request), _grant(request, pk)
    rights.require_finance(actor, source)
    form = form_of(
        posted(request),
        tenant=TenantField(
            actor, Right.FINANCE, below=source.holder, label="To", help_text="A tenant below the holder."
        ),
        name=forms.CharField(initial=source.name),
        amount=fields.amount("Amount", f"{readable(source.available)} is left."),
        **_dates(source),
    )
    title, lead = f"Sub-allocate from “{source}”", "What is unspent comes back when the sub-allocation is closed."
    return _making(request, form, {"source": source}, title=title, lead=lead, submit="Sub-allocate", back=_url(source))


def _acting_on(
    request: HttpRequest, grant: Grant, action: Any, form: forms.Form, said: str, **page: Any
) -> HttpResponse:
    def act(data: Cleaned) -> HttpResponse:
        action(actor=actor_of(request), grant=grant, **data)
        return done(request, said, _url(grant))

    return form_page(request, form, act, back=_url(grant), **page)


def amend(request: HttpRequest, pk: int) -> HttpResponse:
    grant = _grant(request, pk)
    rights.require_to_amend(actor_of(request), grant)
    form = form_of(
        posted(request),
        amount=fields.amount("Top up by", "A negative amount is a cut.", required=False, empty_value=None),
        ends_on=fields.day(
            "Ends on", "For a no-cost extension, change only this.", initial=grant.ends_on, required=False
        ),
        reason=paragraph("Reason", "It goes in the journal."),
    )
    lead = f"{readable(grant.available)} is left." + (" A top-up comes out of its source." if grant.source_id else "")
    page = {"title": f"Amend “{grant}”", "lead": lead, "submit": "Amend"}
    return _acting_on(request, grant, grants.amend_grant, form, "The grant was amended.", **page)


def change(request: HttpRequest, pk: int) -> HttpResponse:
    grant = _grant(request, pk)
    rights.require_above(actor_of(request), grant, "Changing")
    form = form_of(posted(request), **_description(grant), warn_only=_warn_only(grant.warn_only))
    page = {"title": f"Edit “{grant}”", "lead": "Closed statements keep the name that it had.", "submit": "Save"}
    return _acting_on(request, grant, grants.change_grant, form, "The grant was changed.", **page)


def correct(request: HttpRequest, pk: int) -> HttpResponse:
    grant = _grant(request, pk)
    rights.require_above(actor_of(request), grant, "Correcting")
    form = form_of(
        posted(request),
        amount=fields.amount("Amount", "Positive for a refund to the grant, negative for a charge."),
        reason=paragraph("Reason", "It goes in the journal and on this month’s statement."),
    )
    page = {"title": f"Correct “{grant}”", "lead": "Entries never change: this adds a new one.", "submit": "Post"}
    return _acting_on(request, grant, grants.correct, form, "The correction was posted.", **page)


def close(request: HttpRequest, pk: int) -> HttpResponse:
    grant = _grant(request, pk)
    rights.require_above(actor_of(request), grant, "Closing")

    def act() -> HttpResponse:
        grants.close_grant(actor=actor_of(request), grant=grant)
        return done(request, "The grant was closed.", _url(grant))

    fate = "goes back to its source" if grant.source_id else "stays unspent"
    left = f"What is left, {readable(grant.available)}, {fate}."
    lead = (
        f"It will pay for nothing more, and cannot be reopened. {left if grant.available > 0 else ''} "
        "If it has paid for anything and its tenant has no other funds, new paid work there is refused."
    )
    return confirm_page(request, act, title=f"Close “{grant}”?", lead=lead, submit="Close grant", back=_url(grant))
