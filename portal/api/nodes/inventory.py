"""Nodes: the inventory, their owners, and lending them."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Q, QuerySet
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from portal.api.conventions.calls import Topic, call, listing, short_listing
from portal.api.conventions.paging import Filters
from portal.api.conventions.shapes import Answer, ClusterName, Id, Input, Moment, Search, TextOrNull, Whether
from portal.api.figures import written_size
from tenants.budgets.models import Grant
from tenants.budgets.rights import readable_grants
from tenants.nodes import ownership, queries
from tenants.nodes.models import Node
from tenants.org import queries as org
from tenants.quota.sizes import Size


class SizeField(serializers.DictField):
    child = serializers.CharField()

    def to_representation(self, value: Any) -> dict[str, str]:
        size: Size = value
        return written_size(size)


class Price(serializers.DecimalField):
    def __init__(self, **options: Any) -> None:
        super().__init__(max_digits=16, decimal_places=4, normalize_output=True, **options)


class IntervalAnswer(Answer):
    starts_at = Moment()
    ends_at = Moment()


class PodAnswer(Answer):
    node = serializers.IntegerField(source="node.pk")
    namespace = serializers.CharField(allow_null=True, help_text="Null for another branch's pod.")
    name = serializers.CharField(allow_null=True)
    tenant = serializers.IntegerField(source="tenant.pk", allow_null=True)
    role = serializers.CharField(help_text="holder, guest, system, or stayer: there from before the present holder.")
    must_leave = serializers.BooleanField()
    requests = SizeField()


class DayAnswer(Answer):
    day = serializers.DateField()
    owner = serializers.FloatField()
    borrower = serializers.FloatField()
    guest = serializers.FloatField()
    idle = serializers.FloatField()


class NodeAnswer(Answer):
    """What belongs to another branch is null: tell a shared node from an owned one by `status`."""

    id = serializers.IntegerField(source="node.pk")
    name = serializers.CharField(source="node.name")
    cluster = serializers.CharField(source="node.cluster.name")
    status = serializers.CharField(help_text="shared, owned, leased or changing-hands.")
    present = serializers.BooleanField(source="node.present")
    ready = serializers.BooleanField(source="node.ready")
    cordoned = serializers.BooleanField(source="node.cordoned")
    allocatable = SizeField(source="node.allocatable")
    requested = SizeField(allow_null=True)
    own_labels = serializers.DictField(source="node.own_labels", child=serializers.CharField())
    own_taints = serializers.ListField(source="node.own_taints", child=serializers.DictField())
    admin_labels = serializers.DictField(source="node.admin_labels", child=serializers.CharField())
    owner = serializers.IntegerField(source="owner.pk", allow_null=True)
    owner_name = serializers.CharField(source="owner.name", allow_null=True)
    holder = serializers.IntegerField(source="holder.pk", allow_null=True)
    lease = serializers.IntegerField(source="lease.pk", allow_null=True, help_text="Running, or the next to start.")
    booked = IntervalAnswer(many=True)
    asset_tag = TextOrNull()
    warranty_until = serializers.DateField(allow_null=True)
    lend_when_idle = serializers.BooleanField(source="node.lend_when_idle")
    offered = serializers.BooleanField(source="node.offered")
    offer_note = TextOrNull()
    price_per_hour = Price(allow_null=True)
    in_sync = serializers.BooleanField(help_text="The node in the cluster is marked as this says.")
    error = TextOrNull()

    def gather(self, rows: Sequence[Node]) -> None:
        self.standings = queries.standings(self.actor, rows)

    def to_representation(self, instance: Node) -> Any:
        return super().to_representation(self.standings[instance.pk])


class ChangedNodeAnswer(NodeAnswer):
    still_there = serializers.SerializerMethodField(help_text="Other tenants' pods, which an assignment leaves be.")

    def gather(self, rows: Sequence[Node]) -> None:
        super().gather(rows)
        self.stayers = [pod for pod in queries.pods_on(self.actor, rows) if pod.role == "stayer"]

    @extend_schema_field(PodAnswer(many=True))
    def get_still_there(self, standing: queries.Standing) -> object:
        return PodAnswer.of([pod for pod in self.stayers if pod.node == standing.node], self.actor)


class ChangedNodesAnswer(Answer):
    results = ChangedNodeAnswer(many=True)

    def to_representation(self, instance: list[Node]) -> Any:
        return {"results": ChangedNodeAnswer.of(instance, self.actor)}


class NodeFilters(Filters):
    search = Search("name")
    name = serializers.CharField(required=False, max_length=253)
    cluster = ClusterName(required=False)
    owner = Id(org.tenants, required=False)
    mine = Whether(queries.mine, "Owned or borrowed by a tenant that the caller sees.")
    offered = Whether(lambda _: Q(offered=True), "On offer for lease.")
    shared = Whether(lambda _: Q(owner=None), "In the shared pool.")


class NodeChange(Input):
    owner = Id(org.tenants, required=False, allow_null=True, help_text="Operators only. Null is the shared pool.")
    override = serializers.BooleanField(required=False, help_text="Assign even if a DaemonSet would be shut out.")
    grant = Id(
        lambda actor: Grant.objects.filter(readable_grants(actor)),
        required=False,
        help_text="With `owner` and `price`: the grant that bought it.",
    )
    price = serializers.DecimalField(14, 2, required=False, help_text="What each node cost.")
    asset_tag = serializers.CharField(required=False, allow_blank=True, allow_null=True)
    warranty_until = serializers.DateField(required=False, allow_null=True)
    admin_labels = serializers.DictField(
        child=serializers.CharField(allow_blank=True), required=False, help_text="Without admin.tenure.internal/."
    )
    lend_when_idle = serializers.BooleanField(required=False)
    offered = serializers.BooleanField(required=False)
    offer_note = serializers.CharField(required=False, allow_blank=True, allow_null=True)
    price_per_hour = Price(required=False)


class NodeIds(serializers.ListField):
    child = serializers.IntegerField(min_value=1, max_value=2**62)

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, list) and len(data) > ownership.MOST_AT_ONCE:
            raise serializers.ValidationError(f"Give {ownership.MOST_AT_ONCE} nodes at most.")
        return queries.by_id(self.context["actor"], super().to_internal_value(data))


class NodesChange(NodeChange):
    nodes = NodeIds()


class Nodes(Topic):
    rows = staticmethod(queries.nodes)

    @listing(NodeAnswer, NodeFilters)
    def list_nodes(self) -> QuerySet[Node]:
        """Every node. Anyone with a role sees the hardware and when it is free."""
        return queries.nodes(self.actor).defer("marks", "stayers")

    @call(NodeAnswer)
    def get_node(self) -> Node:
        """One node."""
        return self.row

    @call(ChangedNodeAnswer, body=NodeChange)
    def change_node(self, **changes: Any) -> Node:
        """An operator assigns and describes it; its owner lends or offers it. Assigning evicts nothing."""
        return ownership.change_nodes(actor=self.actor, nodes=[self.row], **changes)[0]

    @call(ChangedNodesAnswer, body=NodesChange)
    def change_nodes(self, **changes: Any) -> list[Node]:
        """The same for many nodes, all or nothing."""
        return ownership.change_nodes(actor=self.actor, **changes)

    @short_listing(PodAnswer)
    def list_node_pods(self) -> list[queries.Pod]:
        """What runs there."""
        return queries.pods_on(self.actor, [self.row])

    @short_listing(DayAnswer)
    def list_node_hours(self) -> list[queries.Day]:
        """Hours of use by its owner, borrowers and guests, and idle hours, for the last 30 days."""
        return queries.hours_by_day(self.actor, self.row)
