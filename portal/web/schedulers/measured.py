"""The panels that show used beside requested. They are absent where nothing is measured."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from portal.web.lookups import actor_of, cluster_choice, one, tenant_of
from tenants.namespaces.queries import namespaces
from tenants.schedulers import measured

MOST_LISTED = 10


def _panel(request: HttpRequest, uses: list[measured.Use]) -> HttpResponse:
    if not uses:
        return HttpResponse()

    def pairs(used: dict[str, int], requested: dict[str, int] | None) -> list[tuple[str, int, int | None]]:
        return [(key, used[key], requested[key] if requested else None) for key in measured.RESOURCES]

    rows = [(use.namespace, pairs(use.used, use.requested)) for use in uses[:MOST_LISTED]]
    context = {"total": pairs(*measured.total(uses)), "rows": rows if uses[1:] else [], "count": len(uses)}
    return render(request, "schedulers/measured.html", context)


def of_tenant(request: HttpRequest, pk: int) -> HttpResponse:
    tenant, cluster = tenant_of(request, pk), cluster_choice(request)["cluster"]
    return _panel(request, measured.under(actor_of(request), tenant, cluster) if cluster else [])


def of_namespace(request: HttpRequest, pk: int) -> HttpResponse:
    return _panel(request, measured.of_namespaces([one(namespaces(actor_of(request)), pk)]))
