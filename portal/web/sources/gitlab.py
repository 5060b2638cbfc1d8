"""Connections to GitLab, for operators."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.cache import never_cache

from portal.web.fields import TenantField, form_of
from portal.web.form_page import Cleaned, confirm_page, done, form_page, posted
from portal.web.lookups import actor_of, number_in, one
from portal.web.paging import page_of
from tenants.clusters.queries import clusters
from tenants.org import queries as org
from tenants.org.access import Right, require_operator
from tenants.sources.gitlab import accounts, actions, members, queries
from tenants.sources.models import LEVELS, Cause, Connection, PersonalProjects

RUNS_LISTED = 15
_TOKEN = "With the scope read_api, of someone who belongs to the group. It is never shown again."


def _connection(request: HttpRequest, pk: int) -> tuple[Connection, str]:
    return one(queries.connections(actor_of(request)), pk), reverse("gitlab-connection", args=[pk])


def _settings(connection: Connection) -> dict[str, forms.Field]:
    roles = [("", "Nothing"), *((role, role.capitalize()) for role in members.GIVABLE)]
    return {
        "cluster": forms.ModelChoiceField(
            clusters(), initial=connection.cluster_id, empty_label=None, help_text="For new projects’ namespaces."
        ),
        "personal_projects": forms.ChoiceField(
            choices=PersonalProjects.choices,
            initial=connection.personal_projects,
            help_text="They go to their owner’s personal tenant, if personal tenants are on.",
        ),
        "minutes_between_syncs": forms.IntegerField(initial=connection.minutes_between_syncs),
        "rate_limit": forms.IntegerField(
            initial=connection.rate_limit,
            help_text="GitLab’s limit on its members API, in requests a minute. 0 if it is off.",
        ),
        **{
            level: forms.ChoiceField(choices=roles, required=False, initial=connection.roles.get(level))
            for level in LEVELS
        },
    }


def _with_roles(data: Cleaned) -> Cleaned:
    others = {name: value for name, value in data.items() if name not in LEVELS}
    return others | {"roles": {level: data[level] for level in LEVELS}}


def _token(help_text: str, required: bool = True) -> forms.Field:
    widget = forms.PasswordInput({"autocomplete": "new-password"})
    return forms.CharField(label="Access token", required=required, widget=widget, help_text=help_text)


def connections(request: HttpRequest) -> HttpResponse:
    page = page_of(request, queries.connections(actor_of(request)).order_by("group_path"))
    last = queries.last_readings(page.rows)
    return render(request, "sources/connections.html", {"page": page, "rows": [(c, last.get(c.pk)) for c in page.rows]})


@never_cache
def connect(request: HttpRequest) -> HttpResponse:
    actor = actor_of(request)
    require_operator(actor)

    def act(data: Cleaned) -> HttpResponse:
        made, secret = actions.connect(actor=actor, **_with_roles(data))
        return render(request, "sources/hook.html", {"connection": made, "secret": secret})

    form = form_of(
        posted(request),
        url=forms.CharField(label="GitLab’s address", help_text="Such as https://gitlab.example.edu."),
        token=_token(_TOKEN),
        group=forms.CharField(help_text="Its full path, such as science/physics."),
        tenant=TenantField(
            actor,
            Right.MANAGE,
            initial=number_in(request, "tenant"),
            help_text="It stands for the group, so the group’s members get their roles on it and on all below it.",
        ),
        **_settings(Connection()),
    )
    lead = "Subgroups become tenants and projects become namespaces. You see a preview before anything changes."
    page = {"title": "Connect a GitLab group", "lead": lead, "submit": "Connect and preview", "back": "/gitlab/"}
    return form_page(request, form, act, preview=None, template="sources/settings.html", levels=LEVELS, **page)


def connection(request: HttpRequest, pk: int) -> HttpResponse:
    actor, (row, _) = actor_of(request), _connection(request, pk)
    last = queries.last_readings([row]).get(row.pk)
    context = {
        "connection": row,
        "run": one(row.runs.all(), chosen) if (chosen := number_in(request, "run")) else last,
        "runs": list(row.runs.defer("changes").order_by("-pk")[:RUNS_LISTED]),
        "is_reading": row.due_at and row.due_at <= timezone.now(),
        "is_previewed": last and last.cause == Cause.PREVIEW and not last.error,
        "held": queries.held(actor).filter(connection=row).count(),
        "signs_in": accounts.signs_people_in(row.url),
        "lacks_personal": row.personal_projects != PersonalProjects.OFF and not org.installation().personal_parent,
    }
    return render(request, "sources/connection.html", context)


def change(request: HttpRequest, pk: int) -> HttpResponse:
    row, back = _connection(request, pk)

    def act(data: Cleaned) -> HttpResponse:
        actions.change_connection(actor=actor_of(request), connection=row, **_with_roles(data))
        return done(request, "The settings were saved.", back)

    enabled = forms.BooleanField(
        required=False,
        initial=row.enabled,
        label="Follow GitLab",
        help_text="Turn it off to preview a change first. While it is off, nobody gains or loses access.",
    )
    form = form_of(
        posted(request), enabled=enabled, token=_token("Leave it empty to keep it.", False), **_settings(row)
    )
    page = {"title": f"Settings of {row}", "lead": row.url, "submit": "Save", "back": back}
    return form_page(request, form, act, preview=None, template="sources/settings.html", levels=LEVELS, **page)


def sync(request: HttpRequest, pk: int) -> HttpResponse:
    row, back = _connection(request, pk)
    actions.sync_now(actor=actor_of(request), connection=row)
    return done(request, "GitLab is being read again.", back)


def enable(request: HttpRequest, pk: int) -> HttpResponse:
    row, back = _connection(request, pk)
    actions.change_connection(actor=actor_of(request), connection=row, enabled=True)
    return done(request, f"{row.tenant} now follows {row}.", back)


@never_cache
def replace_secret(request: HttpRequest, pk: int) -> HttpResponse:
    row, back = _connection(request, pk)

    def act() -> HttpResponse:
        secret = actions.replace_hook_secret(actor=actor_of(request), connection=row)
        return render(request, "sources/hook.html", {"connection": row, "secret": secret})

    lead = "The old one stops working at once. Until GitLab has the new one, changes wait for the next full sync."
    return confirm_page(request, act, title="Replace the hook’s secret?", lead=lead, submit="Replace", back=back)


def disconnect(request: HttpRequest, pk: int) -> HttpResponse:
    row, back = _connection(request, pk)

    def act(data: Cleaned) -> HttpResponse:
        actions.disconnect(actor=actor_of(request), connection=row, **data)
        return done(request, f"{row} was disconnected.", "/gitlab/")

    keep = forms.BooleanField(required=False, label="Keep the roles, as if they had been given by hand")
    lead = "Its tenants and namespaces stay, and what runs there keeps running. The roles that GitLab gave are taken."
    form, title = form_of(posted(request), keep_roles=keep), f"Disconnect {row}?"
    return form_page(request, form, act, title=title, lead=lead, submit="Disconnect", back=back, danger=True)
