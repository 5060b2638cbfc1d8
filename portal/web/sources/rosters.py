"""Adding a class, and following its progress row by row."""

from collections import Counter
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from portal.web.fields import LastDayField
from portal.web.figures_form import FiguresForm
from portal.web.form_page import Cleaned, done, posted
from portal.web.lookups import actor_of, one
from portal.web.sources.uploads import BytesField, upload_page
from portal.web.tenants import tenant_with
from tenants.clusters.queries import clusters
from tenants.namespaces.models import State
from tenants.org.access import Right
from tenants.quota.resources import GPU
from tenants.sources.rosters import actions, queries, tables
from tenants.sources.rosters.actions import Enrolment, Per, Row, Status, Terms

_TONES: dict[str, str] = {Status.NEW: "accent", Status.DUPLICATE: "warn", Status.INVALID: "bad"}
_COLUMNS = ("sheet", "email_column", "team_column")


class ClassForm(FiguresForm):
    file = BytesField(tables.MAX_BYTES, ".csv,.tsv,.txt,.xlsx", required=False, label="The registrar’s CSV or XLSX")
    text = forms.CharField(required=False, strip=False, label="Or paste addresses", widget=forms.Textarea({"rows": 3}))
    sheet = forms.CharField(required=False)
    email_column = forms.CharField(required=False, label="Column of addresses", help_text="Its heading or number.")
    team_column = forms.CharField(required=False, label="Column of teams")
    per = forms.ChoiceField(
        label="Where they work",
        initial=Per.NONE,
        widget=forms.RadioSelect,
        choices=[
            (Per.NONE, "Together, in this tenant’s namespaces"),
            (Per.STUDENT, "Each student in a sub-tenant and namespace of their own"),
            (Per.TEAM, "Each team in a sub-tenant and namespace of its own"),
        ],
    )
    role = forms.ChoiceField(choices=[(role, role.capitalize()) for role in actions.ROLES])

    def __init__(self, request: HttpRequest) -> None:
        super().__init__(posted(request), ["cpu", "memory", GPU], {}, parts=["limit"])
        self.files = request.FILES
        self.fields["cluster"] = forms.ModelChoiceField(clusters(), required=False, empty_label=None)
        self.fields["ends_on"] = LastDayField("Access is then removed, and nothing is deleted.", label="Last day")


def _table(rows: list[Row], progress: dict[int, tuple[str, str]]) -> dict[str, Any]:
    counts = Counter(row.status for row in rows)
    return {
        "counts": [(status, counts[status], _TONES.get(status, "")) for status in Status if counts[status]],
        "lines": [(row, _TONES.get(row.status, ""), *progress.get(row.namespace or 0, ("", ""))) for row in rows],
        "has_namespaces": any(row.namespace_name for row in rows),
    }


def enrol(request: HttpRequest, pk: int) -> HttpResponse:
    actor, tenant = actor_of(request), tenant_with(request, pk, Right.MANAGE)
    form, back = ClassForm(request), reverse("tenant-sources", args=[pk])

    def run(data: Cleaned, *, dry_run: bool) -> Enrolment:
        people = actions.read(actor, tenant, **{name: data[name] for name in ("file", "text", *_COLUMNS)})
        last_day = data["ends_on"] and data["ends_on"].date()
        terms = Terms(data["role"], data["per"], data["cluster"], form.filled(), last_day)
        return actions.enrol(actor=actor, tenant=tenant, people=people, terms=terms, dry_run=dry_run)

    def act(data: Cleaned) -> HttpResponse:
        roster = run(data, dry_run=False).roster
        return redirect("roster", roster.pk) if roster else done(request, "There was nothing to change.", back)

    return upload_page(
        request,
        form,
        act,
        preview=lambda data: _table(run(data, dry_run=True).rows, {}),
        title=f"Add a class to {tenant}",
        lead="Bring the list again whenever it changes: newcomers are added, and nobody is removed.",
        submit="Add the class",
        back=back,
        template="sources/enrol.html",
        rows=form.rows,
        columns=[form[name] for name in _COLUMNS],
        has_doubt=lambda: form.non_field_errors() or any(form[name].value() for name in _COLUMNS),
    )


def progress(request: HttpRequest, pk: int) -> HttpResponse:
    actor = actor_of(request)
    roster = one(queries.rosters(actor), pk)
    rows = queries.rows_of(roster)
    found = queries.progress(actor, rows)
    states = Counter(state for state, _ in found.values())
    context = {
        "roster": roster,
        "table": _table(rows, found),
        "namespaces": len(found),
        **{state: states[state] for state in (State.READY.value, State.PENDING.value, State.FAILED.value)},
    }
    return render(request, "sources/roster.html", context)
