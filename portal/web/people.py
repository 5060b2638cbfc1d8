"""People: the list, one person's roles, and their departure and return."""

from collections import defaultdict

from django import forms
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from portal.web.fields import TenantField, form_of
from portal.web.filters import Filters
from portal.web.form_page import Cleaned, done, form_page, posted
from portal.web.lookups import actor_of, one
from portal.web.paging import page_of
from portal.web.roles import with_origin
from tenants.lifecycle import people as lifecycle
from tenants.org import queries as org
from tenants.org.access import Actor, Right, require_operator
from tenants.org.actions.roles import set_operator
from tenants.org.errors import Forbidden
from tenants.org.models import User, lineage_of

MOST_ROLES_LISTED = 3


def _person(request: HttpRequest, pk: int) -> User:
    return one(org.people(actor_of(request)), pk)


def _manages_some(actor: Actor) -> bool:
    return actor.is_operator or bool(actor.paths(Right.MANAGE))


def listing(request: HttpRequest) -> HttpResponse:
    actor, filters = actor_of(request), Filters(request)
    rows, roles = org.people(actor), org.memberships(actor)
    if words := filters.search("Name or address"):
        rows = rows.filter(Q(email__icontains=words) | Q(name__icontains=words))
    if under := filters.subtree():
        roles = roles.filter(tenant__in=org.subtree(under))
        rows = rows.filter(pk__in=roles.values("user"))
    page = page_of(request, rows.order_by("email"))
    held = defaultdict(list)
    for role in roles.filter(user__in=page.rows).order_by("tenant__path", "pk"):
        held[role.user_id].append(role)
    people = [(user, held[user.pk][:MOST_ROLES_LISTED], len(held[user.pk][MOST_ROLES_LISTED:])) for user in page.rows]
    return render(request, "people/list.html", {"page": page, "people": people, "filters": filters})


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    actor, person = actor_of(request), _person(request, pk)
    page = page_of(request, with_origin(org.memberships(actor)).filter(user=person).order_by("tenant__path", "pk"))
    context = {
        "person": person,
        "is_me": person == actor.user,
        "page": page,
        "rows": [(role, actor.can(Right.MANAGE, role.tenant)) for role in page.rows],
        "may_offboard": person.is_active and _manages_some(actor),
    }
    return render(request, "people/detail.html", context)


def offboard(request: HttpRequest, pk: int) -> HttpResponse:
    actor, person = actor_of(request), _person(request, pk)
    if not _manages_some(actor):
        raise Forbidden("Offboarding takes an admin or an operator.")
    if actor.is_operator:
        under = TenantField(actor, Right.MANAGE, "Everywhere, closing their account", label="From", required=False)
    else:
        under = TenantField(actor, Right.MANAGE, label="From", initial=lineage_of(min(actor.paths(Right.MANAGE)))[-1])

    def act(data: Cleaned) -> HttpResponse:
        lifecycle.offboard(actor=actor, user=person, under=data["under"])
        place = f" from {data['under']}" if data["under"] else ""
        return done(request, f"{person} was offboarded{place}.", reverse("people"))

    return form_page(
        request,
        form_of(posted(request), under=under),
        act,
        preview=lambda data: lifecycle.preview_offboarding(actor=actor, user=person, under=data["under"]),
        title=f"Offboard {person}",
        lead="Ends their access in one step. No namespace or data is deleted, and what they started keeps running.",
        submit="Offboard",
        back=reverse("person", args=[pk]),
        danger=True,
        template="people/offboard.html",
    )


def operator_flag(request: HttpRequest, pk: int) -> HttpResponse:
    actor = actor_of(request)
    require_operator(actor)
    person, back = _person(request, pk), reverse("person", args=[pk])

    def act(data: Cleaned) -> HttpResponse:
        set_operator(actor=actor, user=person, **data)
        return done(request, f"{person} is {'an' if person.is_operator else 'not an'} operator.", back)

    flag = forms.BooleanField(required=False, initial=person.is_operator, label="This person is an operator")
    lead = "An operator runs the installation, and can see and change every tenant, person and cluster."
    form = form_of(posted(request), is_operator=flag)
    return form_page(request, form, act, title=f"Operator rights of {person}", lead=lead, submit="Save", back=back)


def reinstate(request: HttpRequest, pk: int) -> HttpResponse:
    require_operator(actor_of(request))
    person = lifecycle.reinstate(actor=actor_of(request), user=_person(request, pk))
    return done(request, f"{person} can sign in again. Their old roles are not restored.", reverse("person", args=[pk]))
