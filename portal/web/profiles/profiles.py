"""Profiles: the operator's pages, and choosing one for a namespace."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from portal.web.fields import TenantField, form_of
from portal.web.form_page import Cleaned, confirm_page, done, form_page, posted
from portal.web.lookups import actor_of, one
from portal.web.paging import PAGE_SIZE, page_of
from portal.web.profiles.profile_form import ProfileForm
from tenants.namespaces import manifests
from tenants.namespaces.actions import set_profile
from tenants.namespaces.models import Profile
from tenants.namespaces.profiles import actions, extras, grants, queries
from tenants.namespaces.queries import briefly, namespaces
from tenants.org.access import Actor, Right, require, require_operator


def operator_of(request: HttpRequest) -> Actor:
    require_operator(actor_of(request))
    return actor_of(request)


def _profile(request: HttpRequest, pk: int) -> Profile:
    return one(queries.profiles(operator_of(request)), pk)


def _url(profile: Profile) -> str:
    return reverse("profile", args=[profile.pk])


def _facts(profile: Profile) -> dict[str, object]:
    roles = {role: manifests.cluster_roles(profile, role) for role in manifests.STANDARD.roles}
    return {"profile": profile, "roles": roles, "extras": extras.named(profile.extra_objects)}


def listing(request: HttpRequest) -> HttpResponse:
    rows = queries.with_counts(queries.profiles(operator_of(request))).order_by("name")
    return render(request, "profiles/list.html", {"page": page_of(request, rows)})


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    actor, profile = actor_of(request), _profile(request, pk)
    users = briefly(namespaces(actor)).filter(profile=profile).order_by("name", "pk")
    held = queries.grants(actor).filter(profile=profile).order_by("tenant__name", "pk")
    context = {"page": page_of(request, held), "users": users[:PAGE_SIZE], "user_count": users.count()}
    return render(request, "profiles/detail.html", context | _facts(profile))


def _edit(request: HttpRequest, profile: Profile | None, **page: str) -> HttpResponse:
    actor = operator_of(request)

    def act(data: Cleaned) -> HttpResponse:
        if profile:
            saved = actions.change_profile(actor=actor, profile=profile, **data)
            return done(request, f"{saved} is saved, and its namespaces will follow.", _url(saved))
        saved = actions.create_profile(actor=actor, **data)
        return done(request, f"{saved} is saved. Grant it to a tenant so that it can be chosen.", _url(saved))

    def preview(data: Cleaned) -> object:
        trials = actions.preview_profile(actor, profile, **data)
        return {"trials": trials, "users": profile.namespaces.count() if profile else 0}

    return form_page(
        request,
        ProfileForm(posted(request), profile or Profile()),
        act,
        title=page["title"],
        lead="It is dry-run against the clusters before it is saved.",
        submit="Save profile",
        back=page["back"],
        preview=preview,
        template="profiles/form.html",
    )


def new(request: HttpRequest) -> HttpResponse:
    return _edit(request, None, title="Define a profile", back=reverse("profiles"))


def change(request: HttpRequest, pk: int) -> HttpResponse:
    profile = _profile(request, pk)
    return _edit(request, profile, title=f"Change {profile}", back=_url(profile))


def delete(request: HttpRequest, pk: int) -> HttpResponse:
    profile = _profile(request, pk)

    def act() -> HttpResponse:
        actions.delete_profile(actor=actor_of(request), profile=profile)
        return done(request, f"{profile} is deleted.", reverse("profiles"))

    lead = "Its grants go with it. A profile that a namespace has cannot be deleted."
    return confirm_page(
        request, act, title=f"Delete {profile}?", lead=lead, submit="Delete profile", back=_url(profile)
    )


def grant(request: HttpRequest, pk: int) -> HttpResponse:
    actor, profile = actor_of(request), _profile(request, pk)

    def act(data: Cleaned) -> HttpResponse:
        grants.grant_profile(actor=actor, profile=profile, **data)
        return done(request, f"{profile} is granted to {data['tenant']}.", _url(profile))

    form = form_of(
        posted(request),
        tenant=TenantField(actor, Right.MANAGE),
        is_default=forms.BooleanField(label="New namespaces there start with it", required=False),
    )
    lead = "Admins at and below the tenant can then choose it for their namespaces."
    return form_page(request, form, act, title=f"Grant {profile}", lead=lead, submit="Grant", back=_url(profile))


def withdraw(request: HttpRequest, pk: int) -> HttpResponse:
    held = one(queries.grants(operator_of(request)), pk)

    def act() -> HttpResponse:
        grants.withdraw_grant(actor=actor_of(request), grant=held)
        return done(request, f"{held.profile} is withdrawn from {held.tenant}.", _url(held.profile))

    resting = grants.resting_on(held)
    return confirm_page(
        request,
        act,
        title=f"Withdraw {held.profile} from {held.tenant}?",
        lead="Namespaces that have it by this grant alone go back to the standard, and their admins are told. Running "
        "pods and DaemonSets stay; the profile’s labels, bindings and objects go.",
        submit="Withdraw",
        back=_url(held.profile),
        template="profiles/withdraw.html",
        users=resting[:PAGE_SIZE],
        user_count=resting.count(),
    )


def panel(request: HttpRequest, pk: int) -> HttpResponse:
    actor = actor_of(request)
    namespace = one(namespaces(actor).select_related("profile"), pk)
    offered = queries.offered(namespace.tenant, namespace.cluster)
    may_choose = actor.can(Right.MANAGE, namespace.tenant) and (namespace.profile or offered.exists())
    context = {"namespace": namespace, "may_choose": may_choose, "withheld": namespace.withheld}
    return render(request, "profiles/panel.html", context | _facts(manifests.profile_of(namespace)))


def choose(request: HttpRequest, pk: int) -> HttpResponse:
    actor, back = actor_of(request), reverse("namespace", args=[pk])
    namespace = one(namespaces(actor), pk)
    require(actor, Right.MANAGE, namespace.tenant)
    offered = queries.offered(namespace.tenant, namespace.cluster)

    def act(data: Cleaned) -> HttpResponse:
        set_profile(actor=actor, namespace=namespace, profile=data["profile"])
        return done(request, f"{namespace} now has the profile {manifests.profile_of(namespace)}.", back)

    field = forms.ModelChoiceField(offered, required=False, empty_label="Standard", initial=namespace.profile_id)
    return form_page(
        request,
        form_of(posted(request), profile=field),
        act,
        title=f"The profile of {namespace}",
        lead="Running pods stay as they are. The old profile’s labels, bindings and objects go.",
        submit="Set profile",
        back=back,
        template="profiles/choose.html",
        offered=[_facts(profile) for profile in (manifests.STANDARD, *offered[:PAGE_SIZE])],
    )
