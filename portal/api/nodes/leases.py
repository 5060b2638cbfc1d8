"""Leases of nodes."""

from typing import Any

from django.db.models import Q, QuerySet
from django.utils import timezone
from drf_spectacular.utils import PolymorphicProxySerializer
from rest_framework import serializers
from rest_framework.response import Response

from portal.api.conventions.calls import Topic, call, listing, short_listing
from portal.api.conventions.paging import Filters
from portal.api.conventions.shapes import Answer, ClusterName, DryRun, Id, Input, Moment, Person, TextOrNull, Whether
from portal.api.nodes.inventory import NodeIds, PodAnswer, Price
from tenants.nodes import leases, queries
from tenants.nodes.models import LEASE_STATES, Lease
from tenants.org import queries as org


class LeaseAnswer(Answer):
    id = serializers.IntegerField()
    state = serializers.CharField(help_text=", ".join(LEASE_STATES))
    cluster = serializers.CharField(source="cluster.name")
    nodes = serializers.SerializerMethodField()
    lender = serializers.SerializerMethodField(help_text="Null until the owner has offered, proposed or approved.")
    lender_name = serializers.SerializerMethodField()
    borrower = serializers.IntegerField(source="borrower_id", allow_null=True)
    borrower_name = serializers.CharField(source="borrower.name", allow_null=True)
    starts_at = Moment()
    ends_at = Moment(help_text="The deadline for giving the nodes back. A recall brings it forward.")
    notice_seconds = serializers.IntegerField()
    price_per_hour = Price(help_text="For all its nodes together.")
    reason = TextOrNull()
    requester = Person(allow_null=True)
    from_lender = serializers.BooleanField(help_text="The owner proposed it, so the borrower approves.")
    answer = TextOrNull()
    wanted_until = Moment(allow_null=True, help_text="An extension that waits for the owner.")
    cut_short_at = Moment(allow_null=True, help_text="When it was recalled or given back.")
    started_at = Moment(allow_null=True)
    ended_at = Moment(allow_null=True)

    def get_lender(self, lease: Lease) -> int | None:
        return lender.pk if (lender := queries.lender_of(self.actor, lease)) else None

    def get_lender_name(self, lease: Lease) -> str | None:
        return lender.name if (lender := queries.lender_of(self.actor, lease)) else None

    def get_nodes(self, lease: Lease) -> list[int]:
        return [node.pk for node in lease.nodes.all()]


class EstimateAnswer(Answer):
    price = serializers.DecimalField(20, 2, help_text="Of the whole lease.")
    at_rates = serializers.DecimalField(20, 2, allow_null=True, help_text="The same capacity in the shared pool.")


class State(serializers.ChoiceField):
    def to_internal_value(self, data: Any) -> Any:
        return queries.in_state(super().to_internal_value(data), timezone.now())


class LeaseFilters(Filters):
    state = State(LEASE_STATES, required=False)
    cluster = ClusterName(required=False)
    node = Id(queries.nodes, source="nodes", required=False)
    lender = Id(org.tenants, required=False)
    borrower = Id(org.tenants, required=False)
    waiting_for_me = Whether(lambda actor: Q(pk__in=queries.waiting_for(actor).values("pk")), "The caller's to answer.")


class NewLease(Input):
    borrower = Id(org.tenants)
    nodes = NodeIds()
    starts_at = Moment(required=False, allow_null=True, help_text="Default: now.")
    ends_at = Moment()
    notice_seconds = serializers.IntegerField(required=False, help_text="For a recall. Default: an hour.")
    price_per_hour = Price(required=False, help_text="For all the nodes. Default: what they are offered at.")
    reason = serializers.CharField(required=False, allow_blank=True)


class LeaseApproval(Input):
    notice_seconds = serializers.IntegerField(required=False, help_text="The owner can change it, for the last time.")


class LeaseRejection(Input):
    answer = serializers.CharField(required=False, allow_blank=True)


class Extension(Input):
    ends_at = Moment()


class Leases(Topic):
    rows = staticmethod(queries.all_leases)

    @listing(LeaseAnswer, LeaseFilters, order="-pk")
    def list_leases(self) -> QuerySet[Lease]:
        """Leases to and from tenants that the caller can read, newest first."""
        return queries.all_leases(self.actor)

    @call(
        LeaseAnswer,
        body=NewLease,
        query=DryRun,
        status=201,
        described_as=PolymorphicProxySerializer("LeaseOrEstimate", [LeaseAnswer, EstimateAnswer], None),
    )
    def create_lease(self, dry_run: bool, **given: Any) -> Lease | Response:
        """A borrower asks, or an owner proposes. The other side approves. A dry run gives the price."""
        if not dry_run:
            return leases.ask(actor=self.actor, **given)
        lease = leases.draft(actor=self.actor, **given)
        return self.show(EstimateAnswer, queries.estimate(lease, given["nodes"]), 201)

    @call(LeaseAnswer)
    def get_lease(self) -> Lease:
        """One lease."""
        return self.row

    @call(LeaseAnswer, body=LeaseApproval)
    def approve_lease(self, **given: Any) -> Lease:
        """All its nodes or none. A priced lease commits the borrower's funds."""
        return leases.approve(actor=self.actor, lease=self.row, **given)

    @call(LeaseAnswer, body=LeaseRejection)
    def reject_lease(self, answer: str = "") -> Lease:
        """Turn down a lease, or the extension that its borrower has asked for."""
        return leases.reject(actor=self.actor, lease=self.row, answer=answer)

    @call(LeaseAnswer, body=Extension)
    def extend_lease(self, **given: Any) -> Lease:
        """From the borrower this is a request, which the owner grants by making the same call."""
        return leases.extend(actor=self.actor, lease=self.row, **given)

    @call(LeaseAnswer)
    def recall_lease(self) -> Lease:
        """The owner wants the nodes back, after the agreed notice."""
        return leases.recall(actor=self.actor, lease=self.row)

    @call(LeaseAnswer)
    def end_lease(self) -> Lease:
        """The borrower gives the nodes back now."""
        return leases.end_early(actor=self.actor, lease=self.row)

    @call(LeaseAnswer)
    def cancel_lease(self) -> Lease:
        """Either side calls off a lease that has not started."""
        return leases.cancel(actor=self.actor, lease=self.row)

    @short_listing(PodAnswer)
    def list_lease_blockers(self) -> list[queries.Pod]:
        """The pods that a start or a return is waiting for."""
        return queries.blockers(self.actor, self.row)

    @call(EstimateAnswer)
    def get_lease_estimate(self) -> queries.Estimate:
        """What it costs, beside what the same capacity would cost at the cluster's rates."""
        return queries.estimate(self.row, self.row.nodes.all())
