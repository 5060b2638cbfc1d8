"""What budgets add to other topics' pages."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from portal.web.lookups import actor_of, one, tenant_of
from tenants.budgets import calendar, estimates, queries
from tenants.budgets.statements import Statement
from tenants.namespaces import queries as namespaces
from tenants.org.access import Right, require
from tenants.quota import deciders


def own_holds(request: HttpRequest) -> HttpResponse:
    return render(request, "budgets/holds.html", {"standings": queries.own_holds(actor_of(request), timezone.now())})


def hold(request: HttpRequest, pk: int) -> HttpResponse:
    standing = queries.standing(actor_of(request), tenant_of(request, pk), timezone.now())
    return render(request, "budgets/holds.html", {"standings": [standing] if standing.hold else []})


def namespace_cost(request: HttpRequest, pk: int) -> HttpResponse:
    actor, now = actor_of(request), timezone.now()
    namespace = one(namespaces.namespaces(actor), pk)
    require(actor, Right.READ, namespace.tenant)
    month_id = calendar.month_id(calendar.month_of(now))
    statement = Statement.of(actor, month_id, now, tenant=namespace.tenant_id, namespace=namespace.name)
    return render(
        request, "budgets/namespace_cost.html", {"statement": statement, "costs": statement.costs("resource")}
    )


def request_estimate(request: HttpRequest, pk: int) -> HttpResponse:
    asked = one(deciders.requests(actor_of(request)), pk)
    context = {"asked": asked, "estimate": estimates.of_request(asked, timezone.now())}
    return render(request, "budgets/estimate.html", context)
