"""Monthly statements, from their totals down to the pods, and closing a month."""

from typing import Any
from urllib.parse import urlencode

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone

from portal.web.budgets import charts
from portal.web.fields import form_of, search_in
from portal.web.form_page import Cleaned, done, form_page, posted
from portal.web.lookups import actor_of, number_in, one, tenant_of
from portal.web.paging import PAGE_SIZE, Page, page_of
from tenants.budgets import closing, exports, rights, statements
from tenants.budgets.statements import Statement
from tenants.org.errors import BadInput

VIEWS = {
    "tenant": "By tenant",
    "namespace": "By namespace",
    "resource": "By resource",
    "grant": "By grant",
    "day": "By day",
    "lines": "Lines",
    "other": "Other charges",
    "review": "Review",
}
# Where a click on a row leads: from a tenant to its namespaces, and from there to lines.
DEEPER = {"tenant": "namespace", "namespace": "lines", "resource": "namespace", "grant": "namespace"}


def _statement(request: HttpRequest, pk: int) -> Statement:
    under = number_in(request, "under")
    return Statement.of(
        actor_of(request),
        pk,
        timezone.now(),
        under=tenant_of(request, under) if under else None,
        **{name: number_in(request, name) for name in ("tenant", "grant")},
        **{name: search_in(request, name) for name in ("namespace", "resource")},
    )


def _heading(statement: Statement) -> dict[str, Any]:
    return {"month": statement.month, "totals": statement.totals(), "narrowed": statement.narrowed_to()}


def listing(request: HttpRequest) -> HttpResponse:
    totals = statements.totals_by_month(actor_of(request))
    rows = [(month, totals.get(month.first_day, 0)) for month in closing.all_months(timezone.now())]
    return render(request, "budgets/statements.html", {"rows": rows, "largest": max(total for _, total in rows)})


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    statement, view = _statement(request, pk), request.GET.get("by", "tenant")
    if view not in VIEWS:
        raise BadInput("In the address, by is not one of those that the page offers.")
    context: dict[str, Any] = _heading(statement) | {
        "views": VIEWS,
        "view": view,
        "keeps_books": rights.keeps_the_books(statement.actor),
    }
    if view == "review":
        context["review"] = statement.review(timezone.now())
    elif view in ("lines", "other"):
        context["page"] = page_of(request, statement.lines) if view == "lines" else page_of(request, statement.entries)
    elif view == "day":
        costs = statement.costs(view)
        context |= {"costs": [(cost, "") for cost in costs if cost.amount], "chart": costs and charts.by_day(costs)}
    else:
        number = number_in(request, "page") or 1
        costs = statement.costs(view, slice((number - 1) * PAGE_SIZE, number * PAGE_SIZE + 1))
        kept = {name: value for name, value in request.GET.items() if name != "page"} | {"by": DEEPER[view]}
        context |= {
            "costs": [
                (cost, cost.key and f"{request.path}?{urlencode(kept | {view: cost.key})}")
                for cost in costs[:PAGE_SIZE]
            ],
            "page": Page([], number, len(costs) > PAGE_SIZE),
        }
    context["largest"] = max((cost.amount or 0 for cost, _ in context.get("costs", ())), default=0)
    return render(request, "budgets/statement.html", context)


def printable(request: HttpRequest, pk: int) -> HttpResponse:
    statement = _statement(request, pk)
    parts = {"lines": statement.lines, "entries": statement.entries, "payers": statement.costs("grant")}
    return render(request, "budgets/printable.html", _heading(statement) | parts | {"now": timezone.now()})


def download(request: HttpRequest, pk: int) -> HttpResponse:
    if (extension := request.GET.get("format", "csv")) not in exports.FORMATS:
        raise BadInput("In the address, format is csv or xlsx.")
    return exports.download(_statement(request, pk), extension)


def line(request: HttpRequest, pk: int) -> HttpResponse:
    row = one(statements.lines_in_full(actor_of(request)), pk)
    found = statements.behind(row, number_in(request, "after") or 0, PAGE_SIZE + 1)
    following = found[PAGE_SIZE - 1].id if found[PAGE_SIZE:] else None
    return render(request, "budgets/line.html", {"line": row, "records": found[:PAGE_SIZE], "following": following})


def close(request: HttpRequest, pk: int) -> HttpResponse:
    actor, back = actor_of(request), reverse("statement", args=[pk])
    rights.require_bookkeeper(actor)
    statement = Statement.of(actor, pk, timezone.now())
    month, review = statement.month, statement.review(timezone.now())
    accept = forms.BooleanField(required=False, label=f"I accept the {review} listed below")
    form = form_of(posted(request), **({"accept": accept} if str(review) else {}))

    def act(data: Cleaned) -> HttpResponse:
        closing.close_month(actor=actor, first_day=month.first_day, **data)
        return done(request, f"{month} is being priced for the last time, and will then be closed.", back)

    return form_page(
        request,
        form,
        act,
        title=f"Close {month}?",
        lead="Its statement will never change again. Data that comes later becomes a correction in the open month.",
        submit="Close month",
        back=back,
        danger=True,
        template="budgets/close_month.html",
        review=review,
    )
