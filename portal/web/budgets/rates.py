"""The price list, and setting a rate."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone

from portal.web.budgets import fields
from portal.web.fields import form_of
from portal.web.form_page import Cleaned, confirm_page, done, form_page, posted
from portal.web.lookups import actor_of, one
from tenants.budgets import rates
from tenants.clusters.queries import clusters
from tenants.org.access import require_operator
from tenants.quota import resources


def listing(request: HttpRequest) -> HttpResponse:
    now, rows = timezone.now(), []
    in_force: set[tuple[str, str]] = set()
    for rate in rates.listed():  # latest first
        key = rate.cluster, rate.resource
        state = "coming" if rate.starts_at > now else "past" if key in in_force else "current"
        in_force.update([key] if state == "current" else [])
        rows.append((rate, state))
    rows.sort(key=lambda row: (row[1] == "past", row[0].cluster, resources.in_order(row[0].resource)))
    return render(request, "budgets/rates.html", {"rows": rows})


def new(request: HttpRequest) -> HttpResponse:
    require_operator(actor_of(request))
    hint = "cpu, memory, storage, or a device such as nvidia.com/gpu."
    form = form_of(
        posted(request),
        cluster=forms.ModelChoiceField(clusters(), empty_label=None, to_field_name="name"),
        resource=forms.CharField(help_text=hint),
        price_per_hour=fields.amount("Price for an hour", "Of one core, one GiB or one device. 0 makes it free."),
        starts_at=fields.StartField("A past day prices the use that had no rate."),
    )
    form.initial = {name: request.GET.get(name, "")[:300] for name in ("cluster", "resource")}

    def act(data: Cleaned) -> HttpResponse:
        rates.set_rate(actor=actor_of(request), **data)
        return done(request, "The rate was set.", reverse("rates"))

    lead = "It holds until the next one for the same cluster and resource. Once it has been used, it cannot be changed."
    return form_page(request, form, act, title="Set a rate", lead=lead, submit="Set rate", back=reverse("rates"))


def delete(request: HttpRequest, pk: int) -> HttpResponse:
    rate = one(rates.listed(), pk)
    require_operator(actor_of(request))

    def act() -> HttpResponse:
        rates.delete_rate(actor=actor_of(request), rate=rate)
        return done(request, "The rate was taken back.", reverse("rates"))

    lead = f"The rate before it, if there is one, goes on for {resources.title(rate.resource)} on {rate.cluster}."
    return confirm_page(
        request, act, title="Take this rate back?", lead=lead, submit="Take back", back=reverse("rates")
    )
