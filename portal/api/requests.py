"""Requests for more quota, and whom they go to."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Q, QuerySet
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from portal.api.conventions.calls import Topic, call, listing
from portal.api.conventions.paging import Filters
from portal.api.conventions.shapes import (
    Answer,
    ClusterName,
    Id,
    Input,
    Moment,
    Person,
    Search,
    TextOrNull,
    Under,
    Whether,
)
from portal.api.figures import FiguresField, PriorityClass
from tenants.clusters.queries import cluster_details
from tenants.org import queries as org
from tenants.quota import deciders, requests
from tenants.quota.models import QuotaRequest, RequestState


class DecidersAnswer(Answer):
    tenant = serializers.IntegerField(
        source="tenant_id", allow_null=True, help_text="Where they hold their role. Null for the operators."
    )
    people = Person(many=True)


class PassingAnswer(Answer):
    by = serializers.CharField()
    note = TextOrNull()


class QuotaRequestAnswer(Answer):
    id = serializers.IntegerField()
    state = serializers.ChoiceField(RequestState.choices)
    tenant = serializers.IntegerField(source="tenant_id")
    tenant_name = serializers.CharField(source="tenant.name")
    cluster = serializers.CharField(source="cluster.name")
    priority_class = TextOrNull()
    quota = FiguresField()
    until = Moment(allow_null=True, help_text="Set for a boost, which lapses by itself.")
    reason = serializers.CharField()
    requester = Person()
    created_at = Moment()
    waiting_for = serializers.SerializerMethodField()
    may_decide = serializers.SerializerMethodField(help_text="Whether the caller can approve or deny it now.")
    passed = PassingAnswer(many=True, help_text="Each time that it was passed up.")
    granted = FiguresField(allow_null=True)
    answer = TextOrNull()
    decided_by = Person(allow_null=True)
    decided_at = Moment(allow_null=True)

    def gather(self, rows: Sequence[QuotaRequest]) -> None:
        waiting = deciders.of_requests(rows)
        self.waiting = dict(zip(waiting, DecidersAnswer.of(list(waiting.values()), self.actor), strict=True))

    @extend_schema_field(DecidersAnswer(allow_null=True))
    def get_waiting_for(self, request: QuotaRequest) -> object:
        return self.waiting.get(request.pk)

    def get_may_decide(self, request: QuotaRequest) -> bool:
        return request.pk in self.waiting and not self.actor.read_only and deciders.may_decide(self.actor, request)


class RequestFilters(Filters):
    search = Search("reason", "tenant__name", "requester__email")
    state = serializers.ChoiceField(RequestState.choices, required=False)
    tenant = Id(org.tenants, required=False)
    under = Under()
    cluster = ClusterName(required=False)
    mine = Whether(lambda actor: Q(requester=actor.user), "Those that the caller made.")
    waiting_for_me = Whether(
        lambda actor: Q(pk__in=[request.pk for request in deciders.waiting_for(actor)]), "The caller's to decide."
    )


class NewQuotaRequest(Input):
    tenant = Id(org.tenants)
    cluster = ClusterName()
    quota = FiguresField(help_text="The new delegated totals.")
    reason = serializers.CharField()
    until = Moment(required=False, allow_null=True, help_text="Makes it a boost, which lapses by itself.")
    priority_class = PriorityClass()


class Approval(Input):
    quota = FiguresField(required=False, help_text="To approve in part: the totals to give.")
    answer = serializers.CharField(required=False, allow_blank=True)


class Denial(Input):
    answer = serializers.CharField(help_text="The reason.")


class PassingUp(Input):
    note = serializers.CharField(required=False, allow_blank=True)


class Requests(Topic):
    rows = staticmethod(deciders.requests)

    @listing(QuotaRequestAnswer, RequestFilters, order="-pk")
    def list_requests(self) -> QuerySet[QuotaRequest]:
        """The caller's own, and those of tenants that the caller can read, newest first."""
        return deciders.requests(self.actor).defer(*cluster_details("cluster"))

    @call(QuotaRequestAnswer, body=NewQuotaRequest, status=201)
    def create_request(self, **given: Any) -> QuotaRequest:
        """Ask for more. It goes to the nearest quota admins above the tenant."""
        return requests.ask(actor=self.actor, **given)

    @call(QuotaRequestAnswer)
    def get_request(self) -> QuotaRequest:
        """One request."""
        return self.row

    @call(QuotaRequestAnswer, body=Approval)
    def approve_request(self, **given: Any) -> QuotaRequest:
        """Approve in full or in part. The rules are checked against the tree as it is now."""
        return requests.approve(actor=self.actor, request=self.row, **given)

    @call(QuotaRequestAnswer, body=Denial)
    def deny_request(self, answer: str) -> QuotaRequest:
        """Deny, with a reason."""
        return requests.deny(actor=self.actor, request=self.row, answer=answer)

    @call(QuotaRequestAnswer, body=PassingUp)
    def pass_request_up(self, note: str = "") -> QuotaRequest:
        """Hand it to the next quota admins above."""
        return requests.pass_up(actor=self.actor, request=self.row, note=note)

    @call(QuotaRequestAnswer)
    def withdraw_request(self) -> QuotaRequest:
        """Take it back, as its requester or as an admin of its tenant."""
        return requests.withdraw(actor=self.actor, request=self.row)


class Deciders(Topic):
    tag = "Requests"
    rows = staticmethod(org.tenants)

    @call(DecidersAnswer)
    def get_deciders(self) -> deciders.Deciders:
        """Whom to ask for more: where a request for this tenant would go."""
        return deciders.of_tenants([self.row], self.actor.user)[self.row.pk]
