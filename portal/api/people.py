"""People: the caller, the others that they can see, operators and offboarding."""

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from portal.api.conventions.calls import Topic, call, listing
from portal.api.conventions.paging import Filters
from portal.api.conventions.shapes import Answer, DryRun, Id, Input, Named, Person, Search, TextOrNull
from portal.api.roles import MembershipAnswer
from portal.api.tokens import TokenAnswer
from tenants.lifecycle import people
from tenants.org import notifications
from tenants.org import queries as org
from tenants.org.actions.roles import set_operator
from tenants.org.models import Tenant, User


class AccountAnswer(Person):
    is_operator = serializers.BooleanField()
    is_active = serializers.BooleanField(help_text="False once offboarded.")
    invited = serializers.SerializerMethodField(help_text="They have yet to sign in.")

    def get_invited(self, user: User) -> bool:
        return user.last_login is None


class MeAnswer(AccountAnswer):
    token = serializers.SerializerMethodField(help_text="The one that this call came with.")
    personal_tenant = serializers.SerializerMethodField()
    unread_notifications = serializers.SerializerMethodField()

    @extend_schema_field(TokenAnswer)
    def get_token(self, user: User) -> object:
        return TokenAnswer.of([self.actor.token], self.actor)[0]

    def get_personal_tenant(self, user: User) -> int | None:
        return org.tenants(self.actor).filter(personal_for=user).values_list("pk", flat=True).first()

    def get_unread_notifications(self, user: User) -> int:
        return notifications.of(self.actor).filter(read_at=None).count()


class OutsideBindingAnswer(Answer):
    cluster = serializers.CharField()
    namespace = TextOrNull(help_text="Null for a ClusterRoleBinding.")
    name = serializers.CharField()
    role = serializers.CharField()


class DepartureAnswer(Answer):
    memberships = MembershipAnswer(many=True, help_text="Ended.")
    tokens = TokenAnswer(many=True, help_text="Revoked.")
    requests = serializers.SerializerMethodField(help_text="Withdrawn.")
    left_without_admin = Named(many=True, help_text="Tenants whose only admin this is.")
    personal_tenant = Named(allow_null=True, help_text="Kept, with its namespaces.")
    outside_bindings = OutsideBindingAnswer(many=True, help_text="Made by others, in the clusters. They are left.")
    unchecked_clusters = serializers.DictField(child=serializers.CharField(), help_text="By name, why.")

    def get_requests(self, departure: people.Departure) -> list[int]:
        return [request.pk for request in departure.requests]


class PeopleFilters(Filters):
    search = Search("email", "name")
    email = serializers.CharField(source="email__iexact", required=False)
    is_operator = serializers.BooleanField(required=False)
    is_active = serializers.BooleanField(required=False)
    invited = serializers.BooleanField(source="last_login__isnull", required=False)


class AccountChange(Input):
    is_operator = serializers.BooleanField(required=False)


class Offboarding(Input):
    under = Id(org.tenants, default=None, allow_null=True, help_text="End only their roles in this subtree.")


class People(Topic):
    rows = staticmethod(org.people)

    @call(MeAnswer)
    def get_me(self) -> User:
        """Who is calling."""
        return self.actor.person

    @listing(AccountAnswer, PeopleFilters)
    def list_people(self) -> QuerySet[User]:
        """Those with a role in a tenant that the caller can read; for an operator, everyone."""
        return org.people(self.actor)

    @call(AccountAnswer)
    def get_person(self) -> User:
        """One person."""
        return self.row

    @call(AccountAnswer, body=AccountChange)
    def change_person(self, is_operator: bool | None = None) -> User:
        """Make someone an operator, or no longer one."""
        if is_operator is None:
            return self.row
        return set_operator(actor=self.actor, user=self.row, is_operator=is_operator)

    @call(DepartureAnswer, body=Offboarding, query=DryRun)
    def offboard_person(self, under: Tenant | None, dry_run: bool) -> people.Departure:
        """An operator ends all of a person's access; with `under`, an admin ends it there. No data is deleted."""
        act = people.preview_offboarding if dry_run else people.offboard
        return act(actor=self.actor, user=self.row, under=under)

    @call(AccountAnswer)
    def reinstate_person(self) -> User:
        """Let someone who was offboarded sign in again."""
        return people.reinstate(actor=self.actor, user=self.row)
