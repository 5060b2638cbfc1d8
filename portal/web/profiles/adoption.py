"""Adoption: what is unmanaged, what enforcing would have refused, and enforcing it."""

from typing import Any

from django import forms
from django.db.models import F
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from portal.web.errors import shown_on
from portal.web.fields import TenantField, form_of
from portal.web.filters import Filters
from portal.web.form_page import Cleaned, done, form_page, posted
from portal.web.lookups import actor_of, cluster_choice, number_in, one
from portal.web.paging import PAGE_SIZE, page_of
from portal.web.profiles.profiles import operator_of
from tenants.clusters.queries import clusters
from tenants.lifecycle import adoption, surveys
from tenants.namespaces import actions, queries
from tenants.namespaces.models import GuardRail, Namespace, OtherNamespace
from tenants.org.access import Actor, Right
from tenants.org.errors import Unavailable

_RAILS_HELP = (
    "A network policy cuts off traffic from other namespaces at once. The other two apply to new pods, also those "
    "that replace running ones."
)
_ENFORCING = "From then on, whatever would pass a limit is refused. Running pods are not disturbed."


def operated(request: HttpRequest, pk: int) -> Namespace:
    namespace = one(queries.namespaces(actor_of(request)), pk)
    operator_of(request)
    return namespace


def _tabs() -> list[tuple[str, str]]:
    return [(reverse("adoption"), "Unmanaged"), (reverse("observed"), "In observe mode")]


def _rails(label: str, among: list[str] = GuardRail.values, **options: Any) -> forms.Field:
    choices = [(rail, GuardRail(rail).label) for rail in among]
    return forms.MultipleChoiceField(
        label=label,
        choices=choices,
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text=_RAILS_HELP,
        **options,
    )


def _surveyed(actor: Actor, row: Namespace | OtherNamespace) -> dict[str, object]:
    try:
        return {"survey": surveys.survey(actor, row)}
    except Unavailable as error:
        return {"unread": error.message}


def unmanaged(request: HttpRequest) -> HttpResponse:
    actor, filters = operator_of(request), Filters(request)
    context: dict[str, Any] = cluster_choice(request) | {"tabs": _tabs(), "filters": filters}
    if not (cluster := context["cluster"]):
        return render(request, "profiles/unmanaged.html", context)
    words = filters.search("Name")
    filters.choice("cluster", "Cluster", [(each.name, each.name) for each in context["clusters"]], cluster.name)
    form, ticked = (
        form_of(posted(request), tenant=TenantField(actor, Right.MANAGE, label="Assign to")),
        request.POST.getlist("uids"),
    )
    if form.is_valid():
        with shown_on(form):
            tenant = form.cleaned_data["tenant"]
            rows = adoption.adopt_namespaces(actor=actor, cluster=cluster, tenant=tenant, uids=ticked)
            what = f"{len(rows)} namespaces now belong" if rows[1:] else f"{rows[0]} now belongs"
            return done(request, f"{what} to {tenant}, in observe mode.", request.get_full_path())
    page = page_of(request, surveys.adoptable(actor, cluster).filter(name__icontains=words).order_by("name"))
    use = surveys.present_use(cluster, page.rows)
    context |= {"page": page, "rows": [(row, use[row.name]) for row in page.rows], "form": form, "ticked": ticked}
    return render(request, "profiles/unmanaged.html", context)


def inspect(request: HttpRequest, pk: int) -> HttpResponse:
    actor = operator_of(request)
    row = one(surveys.unmanaged(actor), pk)
    context = {"row": row, "use": surveys.present_use(row.cluster, [row])[row.name]}
    return render(request, "profiles/inspect.html", context | _surveyed(actor, row))


def survey(request: HttpRequest, pk: int) -> HttpResponse:
    return render(request, "profiles/survey.html", _surveyed(actor_of(request), operated(request, pk)))


def _let_in(actor: Actor, **lookup: object) -> Any:
    return queries.refusals(actor).filter(enforced=False, namespace__mode="observe", **lookup)[:PAGE_SIZE]


def observed(request: HttpRequest) -> HttpResponse:
    actor, filters = operator_of(request), Filters(request)
    rows = surveys.observed(actor).filter(name__icontains=filters.search("Name"))
    if under := filters.subtree():
        rows = rows.filter(tenant__path__startswith=under.path)
    page = page_of(request, rows.order_by(F("would_refuse").desc(), "name", "pk"))
    context = {
        "page": page,
        "rows": [(row, [GuardRail(rail).label for rail in row.withheld]) for row in page.rows],
        "let_in": _let_in(actor, namespace__in=[row.pk for row in page.rows] or [0]),
        "under": under,
    }
    return render(request, "profiles/observed.html", context | {"filters": filters, "tabs": _tabs()})


def enforce(request: HttpRequest, pk: int) -> HttpResponse:
    actor, namespace = actor_of(request), operated(request, pk)

    def act(data: Cleaned) -> HttpResponse:
        adoption.enforce_namespace(actor=actor, namespace=namespace, **data)
        return done(request, f"{namespace} is being enforced.", reverse("observed"))

    fields = {"guard_rails": _rails("Also add", namespace.withheld)} if namespace.withheld else {}
    return form_page(
        request,
        form_of(posted(request), **fields),
        act,
        title=f"Enforce {namespace}",
        lead=_ENFORCING,
        submit="Enforce",
        back=reverse("observed"),
        template="profiles/enforce.html",
        namespace=namespace,
        let_in=_let_in(actor, namespace=namespace),
    )


def enforce_subtree(request: HttpRequest) -> HttpResponse:
    actor = operator_of(request)

    def act(data: Cleaned) -> HttpResponse:
        rows = adoption.enforce_subtree(actor=actor, **data)
        return done(request, f"Namespaces now enforced in {data['tenant']}: {len(rows)}.", reverse("observed"))

    def preview(data: Cleaned) -> object:
        rows = adoption.observed_under(data["tenant"], data["cluster"])
        within = {"namespace__tenant__path__startswith": data["tenant"].path}
        let_in = _let_in(actor, **within, **({"namespace__cluster": data["cluster"]} if data["cluster"] else {}))
        return {"users": rows[:PAGE_SIZE], "user_count": len(rows), "let_in": let_in}

    form = form_of(
        posted(request),
        tenant=TenantField(actor, Right.MANAGE, label="In and below", initial=number_in(request, "under")),
        cluster=forms.ModelChoiceField(clusters(), required=False, empty_label="Every cluster", to_field_name="name"),
        guard_rails=_rails("Also add"),
    )
    return form_page(
        request,
        form,
        act,
        title="Enforce a subtree",
        lead=_ENFORCING,
        submit="Enforce",
        back=reverse("observed"),
        preview=preview,
        template="profiles/enforce_subtree.html",
    )


def guard_rails(request: HttpRequest, pk: int) -> HttpResponse:
    namespace, back = operated(request, pk), reverse("namespace", args=[pk])

    def act(data: Cleaned) -> HttpResponse:
        actions.set_guard_rails(actor=actor_of(request), namespace=namespace, **data)
        return done(request, f"The guard rails of {namespace} are set.", back)

    return form_page(
        request,
        form_of(posted(request), guard_rails=_rails("Guard rails", initial=actions.without(namespace.withheld))),
        act,
        title=f"The guard rails of {namespace}",
        lead="An adopted namespace gets only those that you choose, in either mode. Its profile says what each holds.",
        submit="Set guard rails",
        back=back,
    )
