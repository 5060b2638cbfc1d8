"""A tenant's Budget tab: who pays, its grants, and how its costs are split."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone

from portal.web.budgets.fields import StartField
from portal.web.budgets.grants import with_forecasts
from portal.web.fields import form_of
from portal.web.form_page import Cleaned, confirm_page, done, form_page, posted
from portal.web.lookups import actor_of, one, tenant_of
from portal.web.paging import Page
from portal.web.tenants import frame, tenant_with
from tenants.budgets import calendar, queries, splits
from tenants.budgets.money import from_cents
from tenants.org.access import Right

MOST_SPLITS = 10


def budget(request: HttpRequest, pk: int) -> HttpResponse:
    actor, tenant, now = actor_of(request), tenant_of(request, pk), timezone.now()
    context = frame(request, tenant)
    context |= {"month": calendar.month_of(now), "now": now}
    context["standing"] = queries.standing(actor, tenant, now, context["lineage"])
    context["may_add"] = actor.can_from_above(Right.FINANCE, tenant)
    if actor.can(Right.READ, tenant):
        own = list(queries.grants(actor).filter(tenant=tenant).order_by("-ends_on", "pk"))
        names = {grant.pk: grant.name for grant in own}
        context |= with_forecasts(Page([grant for grant in own if not grant.closed_at], 1, False))
        context["splits"] = [
            (split, [(names.get(grant), from_cents(weight)) for grant, weight in split.shares])
            for split in (splits.of_tenant(actor, tenant)[:MOST_SPLITS] if own else ())
        ]
    return render(request, "budgets/tenant.html", context)


def split(request: HttpRequest, pk: int) -> HttpResponse:
    actor, tenant, back = (
        actor_of(request),
        tenant_with(request, pk, Right.FINANCE),
        reverse("tenant-budget", args=[pk]),
    )
    latest = splits.of_tenant(actor, tenant).first()
    before = {grant: from_cents(weight) for grant, weight in latest.shares} if latest else {}
    own = queries.grants(actor).filter(tenant=tenant, hardware_only=False, closed_at=None).order_by("pk")
    percents = {
        f"share:{grant.pk}": forms.CharField(label=f"{grant} (%)", required=False, initial=before.get(grant.pk))
        for grant in own
    }
    hint = "An account, such as a cost centre, that takes the rest, and the share of a grant that has run out or ended."
    form = form_of(
        posted(request),
        **percents,
        fallback=forms.CharField(required=False, initial=latest and latest.fallback, help_text=hint),
        starts_at=StartField("A past day prices the use since then again."),
    )

    def act(data: Cleaned) -> HttpResponse:
        shares = [(int(name.partition(":")[2]), data[name]) for name in percents if data[name] not in ("", "0")]
        splits.set_split(
            actor=actor, tenant=tenant, shares=shares, fallback=data["fallback"], starts_at=data["starts_at"]
        )
        return done(request, "The split was set.", back)

    lead = "Give each grant its percentage. With none, they pay one at a time, the soonest to end first."
    return form_page(request, form, act, title=f"Split the costs of {tenant}", lead=lead, submit="Set split", back=back)


def delete_split(request: HttpRequest, pk: int) -> HttpResponse:
    row = one(splits.of(actor_of(request)), pk)
    back = reverse("tenant-budget", args=[tenant_with(request, row.holder, Right.FINANCE).pk])

    def act() -> HttpResponse:
        splits.delete_split(actor=actor_of(request), split=row)
        return done(request, "The split was taken back.", back)

    lead = "It will not start, and what is in force before it goes on."
    return confirm_page(request, act, title="Take this split back?", lead=lead, submit="Take back", back=back)
