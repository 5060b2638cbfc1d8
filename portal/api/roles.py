"""Roles: given by hand, inherited, or mapped from sign-in groups."""

from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from rest_framework import serializers

from portal.api.conventions.calls import Topic, call, listing
from portal.api.conventions.paging import Filters
from portal.api.conventions.shapes import Answer, Id, Input, Moment, Search, Under
from tenants.namespaces.models import Namespace
from tenants.namespaces.queries import namespaces
from tenants.org import queries as org
from tenants.org.access import Right, require
from tenants.org.actions import roles
from tenants.org.locks import lock_tree
from tenants.org.models import GroupMapping, Membership, Role, Tenant


class MembershipAnswer(Answer):
    id = serializers.IntegerField()
    user = serializers.IntegerField(source="user_id")
    email = serializers.CharField(source="user.email")
    role = serializers.ChoiceField(Role.choices)
    tenant = serializers.IntegerField(source="tenant_id", help_text="Where it is held. All below inherit it.")
    tenant_name = serializers.CharField(source="tenant.name")
    namespace = serializers.IntegerField(source="namespace_id", allow_null=True, help_text="Set if held on that alone.")
    group = serializers.SerializerMethodField(help_text="The sign-in group that gives it.")
    ends_at = Moment(allow_null=True)
    created_at = Moment()

    def get_group(self, membership: Membership) -> str | None:
        return membership.mapping.group if membership.mapping else None


class RoleFilters(Filters):
    search = Search("user__email", "user__name")
    email = serializers.CharField(source="user__email__iexact", required=False)
    role = serializers.ChoiceField(Role.choices, required=False)
    namespace = Id(namespaces, required=False)
    ends_before = Moment(source="ends_at__lt", required=False)


class MembershipFilters(RoleFilters):
    user = Id(org.people, required=False)
    tenant = Id(org.tenants, required=False)
    under = Under()


class NewMembership(Input):
    tenant = Id(org.tenants)
    email = serializers.CharField(help_text="Someone new gets the role when they first sign in.")
    role = serializers.ChoiceField(Role.choices)
    namespace = Id(namespaces, default=None, allow_null=True, help_text="For `viewer` or `member` on that alone.")
    ends_at = Moment(default=None, allow_null=True)


class MembershipChange(Input):
    role = serializers.ChoiceField(Role.choices, required=False)
    ends_at = Moment(required=False, allow_null=True)


class Memberships(Topic):
    rows = staticmethod(org.memberships)

    @listing(MembershipAnswer, MembershipFilters)
    def list_memberships(self) -> QuerySet[Membership]:
        """The caller's own roles, and all that are held on tenants that the caller can read."""
        return org.memberships(self.actor)

    @call(MembershipAnswer, body=NewMembership, status=201)
    def create_membership(self, namespace: Namespace | None, **given: Any) -> Membership:
        """Give someone a role."""
        return roles.add_member(actor=self.actor, namespace_id=namespace.pk if namespace else None, **given)

    @call(MembershipAnswer)
    def get_membership(self) -> Membership:
        """One role."""
        return self.row

    @call(MembershipAnswer, body=MembershipChange)
    @transaction.atomic
    def change_membership(self, **changes: str | datetime | None) -> Membership:
        """Change the role, its end, or both."""
        lock_tree(self.row)  # so that what is left out stays as it is now, not as it was before another's edit
        wanted: dict[str, Any] = {"role": self.row.role, "ends_at": self.row.ends_at} | changes
        return roles.change_membership(actor=self.actor, membership=self.row, **wanted)

    @call(status=204)
    def delete_membership(self) -> None:
        """Take a role away, or give up one's own."""
        roles.remove_member(actor=self.actor, membership=self.row)


class Roles(Topic):
    tag = "Memberships"
    rows = staticmethod(org.tenants)

    @listing(MembershipAnswer, RoleFilters)
    def list_roles(self) -> QuerySet[Membership]:
        """Every role that applies to a tenant. One whose `tenant` is another is inherited from there."""
        require(self.actor, Right.READ, self.row)
        return org.roles_on(self.actor, self.row)


class GroupMappingAnswer(Answer):
    id = serializers.IntegerField()
    group = serializers.CharField()
    tenant = serializers.IntegerField(source="tenant_id")
    tenant_name = serializers.CharField(source="tenant.name")
    role = serializers.ChoiceField(Role.choices)


class GroupMappingFilters(Filters):
    search = Search("group")
    tenant = Id(org.tenants, required=False)
    under = Under()
    role = serializers.ChoiceField(Role.choices, required=False)


class NewGroupMapping(Input):
    group = serializers.CharField(help_text="As in the provider's claim.")
    tenant = Id(org.tenants)
    role = serializers.ChoiceField(Role.choices)


class Groups(Topic):
    rows = staticmethod(org.group_mappings)

    @listing(GroupMappingAnswer, GroupMappingFilters)
    def list_group_mappings(self) -> QuerySet[GroupMapping]:
        """The sign-in groups that give roles in tenants that the caller can read."""
        return org.group_mappings(self.actor)

    @call(GroupMappingAnswer, body=NewGroupMapping, status=201)
    def create_group_mapping(self, group: str, tenant: Tenant, role: str) -> GroupMapping:
        """Give a role to everyone in a group, from their next sign-in."""
        return roles.map_group(actor=self.actor, group=group, tenant=tenant, role=role)

    @call(GroupMappingAnswer)
    def get_group_mapping(self) -> GroupMapping:
        """One mapping."""
        return self.row

    @call(status=204)
    def delete_group_mapping(self) -> None:
        """Stop mapping a group. The roles that it gave end at once."""
        roles.unmap_group(actor=self.actor, mapping=self.row)
