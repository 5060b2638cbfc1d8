"""Who holds a role in a tenant, and the forms that give, change and take one."""

from django import forms
from django.db.models import F, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone

from portal.web.fields import LastDayField, form_of
from portal.web.form_page import Cleaned, confirm_page, done, form_page, posted
from portal.web.lookups import actor_of, number_in, one
from portal.web.paging import page_of
from portal.web.tenants import frame, tenant_with
from tenants.org import queries as org
from tenants.org.access import Right, require
from tenants.org.actions import roles
from tenants.org.models import Membership, Role

_MEANINGS = {
    Role.VIEWER: "reads workloads and logs, but not secrets",
    Role.MEMBER: "runs workloads, and asks for more",
    Role.ADMIN: "manages people, namespaces and sub-tenants, and runs workloads",
    Role.QUOTA_ADMIN: "sets the quota of sub-tenants, and decides their requests",
    Role.FINANCE: "manages grants and reads statements, and has no access to clusters",
}
_ENDS = "Leave it empty for no end."


def _role_field(initial: str = Role.MEMBER) -> forms.ChoiceField:
    choices = [(role.value, f"{role.label}: {meaning}") for role, meaning in _MEANINGS.items()]
    return forms.ChoiceField(choices=choices, initial=initial, widget=forms.RadioSelect)


def _place(membership: Membership) -> str:
    return f"the namespace {membership.namespace}" if membership.namespace else membership.tenant.name


def with_origin(rows: QuerySet[Membership]) -> QuerySet[Membership]:
    """Adds `gitlab_path` to a role that follows GitLab, and `gitlab_user` unless it is a deploy credential's."""
    return rows.annotate(gitlab_path=F("origin__link__path"), gitlab_user=F("origin__gitlab_user_id"))


def in_tenant(request: HttpRequest, pk: int) -> HttpResponse:
    actor, tenant = actor_of(request), tenant_with(request, pk, Right.READ)
    page = page_of(request, with_origin(org.roles_on(actor, tenant)))
    context = {
        "page": page,
        "rows": [(role, actor.can(Right.READ, role.tenant)) for role in page.rows],
        "mappings": org.group_mappings(actor).filter(tenant=tenant).order_by("group"),
    }
    return render(request, "tenants/people.html", frame(request, tenant) | context)


def add(request: HttpRequest, pk: int) -> HttpResponse:
    tenant, back = tenant_with(request, pk, Right.MANAGE), reverse("tenant-people", args=[pk])

    def act(data: Cleaned) -> HttpResponse:
        given = roles.add_member(
            actor=actor_of(request),
            tenant=tenant,
            email=data["email"],
            role=data["role"],
            namespace_id=data["namespace"] and data["namespace"].pk,
            ends_at=data["ends_at"],
        )
        return done(request, f"{given.user.email} now has the role {given.role} in {_place(given)}.", back)

    form = form_of(
        posted(request),
        email=forms.EmailField(label="E-mail address", help_text="Someone new gets the role when they first sign in."),
        role=_role_field(),
        namespace=forms.ModelChoiceField(
            tenant.namespaces.only("name", "tenant").order_by("name"),
            label="Where",
            required=False,
            initial=number_in(request, "namespace"),
            empty_label=f"{tenant} and everything below it",
            help_text="A viewer or member can be kept to one namespace.",
        ),
        ends_at=LastDayField(_ENDS, label="Last day"),
    )
    return form_page(request, form, act, title=f"Add someone to {tenant}", submit="Add", back=back)


def change(request: HttpRequest, pk: int) -> HttpResponse:
    actor = actor_of(request)
    membership = one(org.memberships(actor), pk)
    require(actor, Right.MANAGE, membership.tenant)
    roles.check_is_given_by_hand(membership)
    back, last_day = reverse("tenant-people", args=[membership.tenant_id]), membership.ends_at
    ends = LastDayField(_ENDS, label="Last day", initial=last_day and timezone.localdate(last_day))
    form = form_of(posted(request), role=_role_field(membership.role), ends_at=ends)

    def act(data: Cleaned) -> HttpResponse:
        ends_at = data["ends_at"] if "ends_at" in form.changed_data else membership.ends_at
        roles.change_membership(actor=actor, membership=membership, role=data["role"], ends_at=ends_at)
        return done(request, "The role was changed.", _still_open(request, membership))

    title = f"Change the role of {membership.user}"
    return form_page(request, form, act, title=title, lead=f"In {_place(membership)}.", submit="Save", back=back)


def _still_open(request: HttpRequest, membership: Membership) -> str:
    """Someone who changed their own role may no longer see the tenant."""
    own = membership.user == actor_of(request).user
    return (
        reverse("person", args=[membership.user_id]) if own else reverse("tenant-people", args=[membership.tenant_id])
    )


def remove(request: HttpRequest, pk: int) -> HttpResponse:
    actor = actor_of(request)
    membership = one(org.memberships(actor), pk)
    if membership.user != actor.user:
        require(actor, Right.MANAGE, membership.tenant)
    roles.check_is_given_by_hand(membership)
    back = _still_open(request, membership)

    def act() -> HttpResponse:
        roles.remove_member(actor=actor, membership=membership)
        return done(request, "The role was removed.", back)

    lead = (
        f"{membership.user} loses the role {membership.role} in {_place(membership)}, and within seconds the access "
        "to clusters that it gave. What they started keeps running."
    )
    return confirm_page(request, act, title="Remove this role?", lead=lead, submit="Remove role", back=back)


def map_group(request: HttpRequest, pk: int) -> HttpResponse:
    tenant, back = tenant_with(request, pk, Right.MANAGE), reverse("tenant-people", args=[pk])

    def act(data: Cleaned) -> HttpResponse:
        mapping = roles.map_group(actor=actor_of(request), tenant=tenant, **data)
        return done(request, f"The group {mapping.group} now gives the role {mapping.role}.", back)

    group = forms.CharField(help_text="Exactly as the sign-in provider names it.")
    return form_page(
        request,
        form_of(posted(request), group=group, role=_role_field()),
        act,
        title=f"Map a sign-in group to {tenant}",
        lead="Everyone in the group gets the role at their next sign-in, and loses it at the first after they leave.",
        submit="Map group",
        back=back,
    )


def unmap_group(request: HttpRequest, pk: int) -> HttpResponse:
    actor = actor_of(request)
    mapping = one(org.group_mappings(actor), pk)
    require(actor, Right.MANAGE, mapping.tenant)
    back = reverse("tenant-people", args=[mapping.tenant_id])

    def act() -> HttpResponse:
        roles.unmap_group(actor=actor, mapping=mapping)
        return done(request, f"The group {mapping.group} is no longer mapped.", back)

    holders = mapping.memberships.count()
    lead = (
        f"The role {mapping.role} in {mapping.tenant} is taken at once from all who have it by this group: {holders}."
    )
    return confirm_page(request, act, title=f"Stop mapping {mapping.group}?", lead=lead, submit="Unmap", back=back)
