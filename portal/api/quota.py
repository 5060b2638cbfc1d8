"""Quota: where tenants stand, why, and delegating it."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from drf_spectacular.extensions import OpenApiSerializerExtension
from drf_spectacular.utils import PolymorphicProxySerializer
from rest_framework import serializers
from rest_framework.response import Response

from portal.api.conventions import paging
from portal.api.conventions.calls import Topic, call, short_listing
from portal.api.conventions.shapes import Answer, DryRun, Input, Moment, TextOrNull
from portal.api.figures import Figures, PriorityClass, Quantity, ResourceName
from portal.api.previews import PreviewAnswer
from portal.api.tree import TenantFilters
from tenants.clusters.models import Cluster
from tenants.clusters.queries import clusters
from tenants.lifecycle.previews import preview_quota
from tenants.org import queries as org
from tenants.org.access import Actor, Right, require
from tenants.org.models import Tenant
from tenants.quota import actions, figures, history, queries
from tenants.quota.models import Allocation, Source
from tenants.quota.quantities import canonical
from tenants.quota.queries import Standing
from tenants.quota.resources import in_order, scoped

USUAL_HISTORY = timedelta(days=7)


class AllocationAnswer(Answer):
    id = serializers.IntegerField()
    source = serializers.ChoiceField(Source.choices)  # type: ignore[assignment]
    limit = Quantity()
    guarantee = Quantity()
    starts_at = Moment(allow_null=True)
    ends_at = Moment(allow_null=True)
    note = TextOrNull()


class StandingAnswer(Answer):
    limit = Quantity(help_text="All sources together. Null is bounded only by the ancestors.")
    guarantee = Quantity()
    allocations = AllocationAnswer(many=True, help_text="In force or still to come.")
    used = Quantity(help_text="By the whole subtree, with reservations. Null while it is being counted.")
    available = Quantity(help_text="The most admissible now. Null if unbounded, or while use is being counted.")
    limited_by = serializers.IntegerField(allow_null=True, help_text="The tenant whose limit binds.")
    enforced = serializers.BooleanField(help_text="The ledger has these figures.")
    effective_limit = Quantity(help_text="The least from here to the root.")
    effective_guarantee = Quantity()
    children_limits = Quantity(help_text="Delegated onwards. Null, like the next two, for a tenant above the caller's.")
    children_guarantees = Quantity()
    oversubscribed = serializers.BooleanField(allow_null=True)


class QuotaAnswer(Answer):
    """Standings by resource."""


class _QuotaInSchema(OpenApiSerializerExtension):
    target_class = QuotaAnswer

    def map_serializer(self, auto_schema: Any, direction: Any) -> dict[str, Any]:
        standing = auto_schema.resolve_serializer(StandingAnswer, direction).ref
        return {"type": "object", "description": "By ResourceQuota name.", "additionalProperties": standing}


class TenantQuotaAnswer(Answer):
    tenant = serializers.IntegerField()
    tenant_name = serializers.CharField()
    parent = serializers.IntegerField(allow_null=True)  # type: ignore[assignment]
    cluster = serializers.CharField()
    priority_class = serializers.CharField(allow_null=True)
    quota = QuotaAnswer()


class StepAnswer(Answer):
    at = Moment()
    used = serializers.CharField(help_text="Holds until the next step.")

    def to_representation(self, instance: dict[str, Any]) -> dict[str, Any]:
        # A week has 2,000 steps, and DRF's walk over the fields would take most of the call's time.
        return instance | {"at": self.fields["at"].to_representation(instance["at"])}


class UnlimitedAnswer(Answer):
    cluster = serializers.CharField()
    resource = serializers.CharField()


class Scope(Input):
    priority_class = PriorityClass()


class Selection(Scope):
    resource = ResourceName(default=None, help_text="Only this one, even if nothing limits or uses it.")


class Edit(Scope, DryRun):
    pass


class QuotaFilters(TenantFilters, Selection):
    page_size = paging.PageSize(25)  # each row holds a dozen figures for each resource


class Period(Scope):
    resource = ResourceName(default="cpu")
    since = Moment(default=None, help_text="A week ago, unless given.")


def steps(
    series: history.Series, owner_id: int, cluster: Cluster, resource: str, priority_class: str, since: datetime | None
) -> list[dict[str, Any]]:
    key = scoped(resource, priority_class)
    found = series.steps(owner_id, cluster, key, since or timezone.now() - USUAL_HISTORY)
    return [{"at": at, "used": canonical(key, used)} for at, used in found]


class _Rows:
    """Standings as `TenantQuotaAnswer` describes them."""

    def __init__(self, actor: Actor, cluster: str) -> None:
        self.actor, self.cluster, self.standing = actor, cluster, StandingAnswer()

    def of(self, tenant: Tenant, standings: Collection[Standing], priority_class: str) -> dict[str, Any]:
        # Sums over an ancestor's children would tell of other branches.
        sums = ("children_limits", "children_guarantees", "oversubscribed")
        hidden = {} if self.actor.can(Right.READ, tenant) else dict.fromkeys(sums)
        here = [standing for standing in standings if standing.priority_class == priority_class]
        return {
            "tenant": tenant.pk,
            "tenant_name": tenant.name,
            "parent": tenant.parent_id,
            "cluster": self.cluster,
            "priority_class": priority_class or None,
            "quota": {standing.resource: self.standing.to_representation(standing) | hidden for standing in here},
        }


class Quota(Topic):
    rows = staticmethod(org.tenants)

    def _standings(self, tenants: Sequence[Tenant], priority_class: str, resource: str | None) -> list[dict[str, Any]]:
        keys = {scoped(resource, priority_class)} if resource else None
        if priority_class and not keys:
            found = queries.standings(tenants, self.cluster)
            keys = {scoped(name, priority_class) for name in queries.ALWAYS_SHOWN}.union(*found.values())
        found, rows = queries.standings(tenants, self.cluster, keys), _Rows(self.actor, self.cluster.name)
        return [rows.of(tenant, found[tenant.pk].values(), priority_class) for tenant in tenants]

    @call(query=Selection, described_as=QuotaAnswer)
    def get_quota(self, priority_class: str, resource: str | None) -> Response:
        """CPU, memory, and whatever else the tenant uses or is limited in."""
        return Response(self._standings([self.row], priority_class, resource)[0]["quota"])

    @call(
        body=Figures,
        query=Edit,
        described_as=PolymorphicProxySerializer("QuotaOrPreview", [QuotaAnswer, PreviewAnswer], None),
    )
    def set_quota(self, quota: Any, priority_class: str, dry_run: bool) -> Response:
        """Set the delegated allocation. It takes a role above the tenant."""
        edit = {"actor": self.actor, "tenant": self.row, "cluster": self.cluster, "quota": quota}
        if dry_run:
            return self.show(PreviewAnswer, preview_quota(**edit, priority_class=priority_class))
        actions.set_quota(**edit, priority_class=priority_class)
        return Response(self._standings([self.row], priority_class, None)[0]["quota"])

    @call(described_as=paging.list_of(TenantQuotaAnswer))
    def list_tenant_quota(self) -> Response:
        """The tenant's quota on every cluster, and in every priority class that is limited at or above it."""
        results = []
        for cluster, standings in queries.on_clusters([self.row], list(clusters())).items():
            found, rows = standings[self.row.pk], _Rows(self.actor, cluster.name)
            scopes = dict.fromkeys(found[key].priority_class for key in sorted(found, key=in_order))
            results += [rows.of(self.row, found.values(), scope) for scope in scopes]
        return Response({"results": results, "next": None})

    @call(query=Selection, described_as=paging.list_of(TenantQuotaAnswer))
    def list_quota_chain(self, priority_class: str, resource: str | None) -> Response:
        """Why the limit is what it is: every level from the root down. The last one's `limited_by` binds."""
        return Response({"results": self._standings(org.lineage(self.row), priority_class, resource), "next": None})

    @call(query=QuotaFilters, described_as=paging.list_of(TenantQuotaAnswer))
    def list_cluster_quota(self, priority_class: str, resource: str | None, **filters: Any) -> Response:
        """The tree with its figures on one cluster."""
        tenants, following = paging.page(org.tenants(self.actor), self.request, "pk", **filters)
        return Response({"results": self._standings(tenants, priority_class, resource), "next": following})

    @short_listing(StepAnswer, Period)
    def list_usage_history(self, **period: Any) -> list[dict[str, Any]]:
        """The subtree's use of one resource over time, as steps."""
        require(self.actor, Right.READ, self.row)
        return steps(history.OF_TENANTS, self.row.pk, self.cluster, **period)

    @call(Figures)
    def get_child_default(self) -> figures.Figures:
        """What each new sub-tenant is delegated."""
        require(self.actor, Right.READ, self.row)
        return queries.child_default(self.row, self.cluster)

    @call(Figures, body=Figures)
    def set_child_default(self, quota: Any) -> figures.Figures:
        """Set what each new sub-tenant is delegated. Existing ones are not changed."""
        actions.set_child_default(actor=self.actor, tenant=self.row, cluster=self.cluster, quota=quota)
        return queries.child_default(self.row, self.cluster)

    @short_listing(UnlimitedAnswer)
    def list_unlimited(self) -> list[dict[str, str]]:
        """Scarce things, such as GPUs, that a cluster has and that nothing at or above the tenant limits."""
        require(self.actor, Right.READ, self.row)
        found = queries.unlimited_scarce(self.row, clusters())
        return [{"cluster": cluster.name, "resource": resource} for cluster, resource in found]


def _allocations(actor: Actor) -> QuerySet[Allocation]:
    return Allocation.objects.filter(tenant__in=org.tenants(actor))


class Allocations(Topic):
    tag = "Quota"
    rows = staticmethod(_allocations)

    @call(status=204)
    def end_boost(self) -> None:
        """End a boost before its date. Nothing that is running is stopped."""
        actions.end_boost(actor=self.actor, allocation=self.row)
