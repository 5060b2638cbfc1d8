"""Namespace profiles, their grants, and which one a namespace has."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import PolymorphicProxySerializer
from rest_framework import serializers
from rest_framework.response import Response

from portal.api.conventions.calls import Topic, call, listing
from portal.api.conventions.paging import Filters
from portal.api.conventions.shapes import Answer, ClusterName, DryRun, Id, Input, Named, TextOrNull
from tenants.namespaces import actions as namespaces
from tenants.namespaces.models import GuardRail, Namespace, PodSecurity, Profile, ProfileGrant, Reach
from tenants.namespaces.profiles import actions, grants, queries
from tenants.namespaces.queries import namespaces as visible_namespaces
from tenants.org import queries as org
from tenants.org.access import require_operator
from tenants.org.models import Tenant


def _texts(**options: Any) -> serializers.DictField:
    return serializers.DictField(child=serializers.CharField(allow_blank=True), **options)


def _roles(**options: Any) -> serializers.DictField:
    return serializers.DictField(child=serializers.ListField(child=serializers.CharField()), **options)


class _ClusterOrNull(ClusterName):
    def run_validation(self, data: Any = serializers.empty) -> Any:
        return None if data is None else super().run_validation(data)


class ProfileAnswer(Answer):
    id = serializers.IntegerField()
    name = serializers.CharField()
    description = TextOrNull()
    cluster = serializers.CharField(allow_null=True, help_text="Null: it is for every cluster.")
    pod_security = serializers.ChoiceField(PodSecurity.choices)
    network = serializers.ChoiceField(Reach.choices, help_text="Who may reach its pods.")
    default_requests = _texts()
    roles = _roles(help_text="The ClusterRoles that each role is bound to.")
    daemon_sets = serializers.BooleanField()
    labels = _texts()
    extra_objects = TextOrNull(help_text="YAML.")


class TrialAnswer(Answer):
    cluster = serializers.CharField()
    answered = serializers.BooleanField(help_text="False if it was skipped.")


class ProfileTrialsAnswer(Answer):
    tried_on = TrialAnswer(many=True)


class ProfileChange(Input):
    name = serializers.CharField(required=False)
    description = serializers.CharField(required=False, allow_blank=True)
    cluster = _ClusterOrNull(required=False, allow_null=True, help_text="Null: it is for every cluster.")
    pod_security = serializers.ChoiceField(PodSecurity.choices, required=False)
    network = serializers.ChoiceField(Reach.choices, required=False)
    default_requests = _texts(required=False, help_text="For containers that state none. Empty: no defaults.")
    roles = _roles(required=False, help_text="By `viewer`, `member` and `admin`. One left out is as in the standard.")
    daemon_sets = serializers.BooleanField(required=False)
    labels = _texts(required=False, help_text="Values may hold `${tenant}` and `${namespace}`.")
    extra_objects = serializers.CharField(required=False, allow_blank=True, trim_whitespace=False, help_text="YAML.")
    skip_unreachable = serializers.BooleanField(default=False, help_text="Save it though a cluster does not answer.")


class NewProfile(ProfileChange):
    name = serializers.CharField()


_SAVED_OR_TRIED = PolymorphicProxySerializer("ProfileOrTrials", [ProfileAnswer, ProfileTrialsAnswer], None)


class Profiles(Topic):
    rows = staticmethod(queries.profiles)

    def _tried(self, profile: Profile | None, settings: dict[str, Any]) -> Response:
        return self.show(ProfileTrialsAnswer, {"tried_on": actions.preview_profile(self.actor, profile, **settings)})

    @listing(ProfileAnswer, Filters)
    def list_profiles(self) -> QuerySet[Profile]:
        """The profiles that are granted to a tenant which the caller can see. An operator sees all."""
        return queries.profiles(self.actor)

    @call(ProfileAnswer, body=NewProfile, status=201)
    def create_profile(self, **settings: Any) -> Profile:
        """Define a profile, once the clusters accept a dry run of it. What is left out is as in the standard."""
        return actions.create_profile(actor=self.actor, **settings)

    @call(ProfileTrialsAnswer, body=NewProfile)
    def try_profile(self, **settings: Any) -> Response:
        """Dry-run a new profile against the clusters, and save nothing."""
        return self._tried(None, settings)

    @call(ProfileAnswer)
    def get_profile(self) -> Profile:
        """One profile."""
        return self.row

    @call(ProfileAnswer, body=ProfileChange, query=DryRun, described_as=_SAVED_OR_TRIED)
    def change_profile(self, dry_run: bool, **settings: Any) -> Profile | Response:
        """What is left out stays. It is dry-run first, and then every namespace that has it follows."""
        if dry_run:
            return self._tried(self.row, settings)
        return actions.change_profile(actor=self.actor, profile=self.row, **settings)

    @call(status=204)
    def delete_profile(self) -> None:
        """Only one that no namespace has."""
        actions.delete_profile(actor=self.actor, profile=self.row)


class ProfileGrantAnswer(Answer):
    id = serializers.IntegerField()
    profile = serializers.IntegerField(source="profile_id")
    profile_name = serializers.CharField(source="profile.name")
    tenant = serializers.IntegerField(source="tenant_id")
    tenant_name = serializers.CharField(source="tenant.name")
    is_default = serializers.BooleanField(help_text="New namespaces in the subtree start with it.")


class NewProfileGrant(Input):
    profile = Id(queries.profiles)
    tenant = Id(org.tenants)
    is_default = serializers.BooleanField(default=False, help_text="New namespaces in the subtree start with it.")


class ProfileGrantFilters(Filters):
    profile = Id(queries.profiles, required=False)
    tenant = Id(org.tenants, required=False, help_text="Only grants to this very tenant.")


class ProfileGrants(Topic):
    rows = staticmethod(queries.grants)

    @listing(ProfileGrantAnswer, ProfileGrantFilters)
    def list_profile_grants(self) -> QuerySet[ProfileGrant]:
        """Grants to the tenants that the caller can see."""
        return queries.grants(self.actor)

    @call(ProfileGrantAnswer, body=NewProfileGrant, status=201)
    def grant_profile(self, profile: Profile, tenant: Tenant, is_default: bool) -> ProfileGrant:
        """Let the admins of a subtree choose a profile. Granting it again changes only `is_default`."""
        return grants.grant_profile(actor=self.actor, profile=profile, tenant=tenant, is_default=is_default)

    @call(status=204)
    def withdraw_profile_grant(self) -> None:
        """Namespaces that have the profile by this grant alone go back to the standard."""
        grants.withdraw_grant(actor=self.actor, grant=self.row)

    @listing(Named, Filters)
    def list_resting_namespaces(self) -> QuerySet[Namespace]:
        """The namespaces that would lose the profile if this grant were withdrawn."""
        grant = self.row
        require_operator(self.actor, writing=False)
        return grants.resting_on(grant).select_related(None).only("name", "profile")


class NamespaceProfileAnswer(Answer):
    profile = serializers.IntegerField(source="profile_id", allow_null=True, help_text="Null: the standard.")
    offered = serializers.SerializerMethodField(help_text="The ids of the profiles that it could have.")
    adopted = serializers.BooleanField()
    guard_rails = serializers.SerializerMethodField(help_text="All three, unless it was adopted.")

    def get_offered(self, namespace: Namespace) -> list[int]:
        return list(queries.offered(namespace.tenant, namespace.cluster).values_list("pk", flat=True))

    def get_guard_rails(self, namespace: Namespace) -> list[str]:
        return namespaces.without(namespace.withheld)


class ProfileChoice(Input):
    profile = Id(queries.profiles, allow_null=True, help_text="Null: the standard.")


class GuardRailChoice(Input):
    guard_rails = serializers.ListField(child=serializers.ChoiceField(GuardRail.choices), max_length=len(GuardRail))


class NamespaceProfiles(Topic):
    rows = staticmethod(visible_namespaces)

    @call(NamespaceProfileAnswer)
    def get_namespace_profile(self) -> Namespace:
        """Its profile and guard rails."""
        return self.row

    @call(NamespaceProfileAnswer, body=ProfileChoice)
    def set_namespace_profile(self, profile: Profile | None) -> Namespace:
        """Choose among the profiles granted at or above its tenant."""
        return namespaces.set_profile(actor=self.actor, namespace=self.row, profile=profile)

    @call(NamespaceProfileAnswer, body=GuardRailChoice)
    def set_guard_rails(self, guard_rails: list[str]) -> Namespace:
        """Choose all the guard rails that an adopted namespace is to have. Takes an operator."""
        return namespaces.set_guard_rails(actor=self.actor, namespace=self.row, guard_rails=guard_rails)
