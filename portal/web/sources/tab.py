"""A tenant's tab of the ways to bring people and structure in."""

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from portal.web.lookups import actor_of
from portal.web.paging import page_of
from portal.web.tenants import frame, tenant_with
from tenants.org.access import Right
from tenants.sources.gitlab import queries as gitlab
from tenants.sources.rosters import queries as rosters


def sources(request: HttpRequest, pk: int) -> HttpResponse:
    actor, tenant = actor_of(request), tenant_with(request, pk, Right.READ)
    context = {
        "page": page_of(request, rosters.rosters(actor).filter(tenant=tenant).defer("rows").order_by("-pk")),
        "link": gitlab.links(actor).filter(~Q(connection=None), tenant=tenant).first(),
    }
    return render(request, "sources/tab.html", frame(request, tenant) | context)
