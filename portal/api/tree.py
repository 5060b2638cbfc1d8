"""Tenants: reading, searching and reshaping the tree."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import Count, QuerySet
from drf_spectacular.utils import PolymorphicProxySerializer
from rest_framework import serializers
from rest_framework.response import Response

from portal.api.conventions.calls import Topic, call, listing
from portal.api.conventions.paging import Filters
from portal.api.conventions.shapes import Answer, DryRun, Id, Input, Moment, Search, Under
from portal.api.previews import PreviewAnswer
from tenants.lifecycle import previews, tenants
from tenants.org import queries as org
from tenants.org.access import Right
from tenants.org.actions.tree import rename_tenant
from tenants.org.models import Tenant

_RIGHTS = {right.name.lower(): right for right in Right}


class TenantAnswer(Answer):
    id = serializers.IntegerField()
    name = serializers.CharField()
    parent = serializers.IntegerField(source="parent_id", allow_null=True)  # type: ignore[assignment]
    lineage = serializers.ListField(child=serializers.IntegerField(), help_text="From the root down to this tenant.")
    children = serializers.SerializerMethodField(help_text="How many of its sub-tenants the caller can see.")
    rights = serializers.SerializerMethodField(help_text="The caller's. Without `read`, the fields below are null.")
    slug = serializers.CharField(allow_null=True, help_text="Its name inside clusters.")
    personal_for = serializers.IntegerField(source="personal_for_id", allow_null=True)
    created_at = Moment(allow_null=True)

    def gather(self, rows: Sequence[Tenant]) -> None:
        below = org.tenants(self.actor).filter(parent__in=[row.pk for row in rows])
        self.counted = dict(below.values_list("parent").annotate(Count("pk")))

    def get_children(self, tenant: Tenant) -> int:
        return self.counted.get(tenant.pk, 0)

    def get_rights(self, tenant: Tenant) -> list[str]:
        return [name for name, right in _RIGHTS.items() if self.actor.can(right, tenant)]

    def to_representation(self, tenant: Tenant) -> dict[str, Any]:
        shown = super().to_representation(tenant)
        return shown if "read" in shown["rights"] else shown | dict.fromkeys(["slug", "personal_for", "created_at"])


class TenantFilters(Filters):
    search = Search("name")
    name = serializers.CharField(required=False)
    parent = Id(org.tenants, required=False, help_text="Only its children.")  # type: ignore[assignment]
    under = Under(through="")
    is_root = serializers.BooleanField(source="parent__isnull", required=False)


class NewTenant(Input):
    name = serializers.CharField()
    parent = Id(org.tenants)  # type: ignore[assignment]


class TenantChange(Input):
    name = serializers.CharField(required=False)
    parent = Id(org.tenants, required=False)  # type: ignore[assignment]


class Tenants(Topic):
    rows = staticmethod(org.tenants)

    @listing(TenantAnswer, TenantFilters)
    def list_tenants(self) -> QuerySet[Tenant]:
        """The tenants in which the caller has a role, those below them, and those above them."""
        return org.tenants(self.actor)

    @call(TenantAnswer, body=NewTenant, status=201)
    def create_tenant(self, name: str, parent: Tenant) -> Tenant:
        """Add a sub-tenant. It starts with its parent's default quota for new children."""
        return tenants.create_tenant(actor=self.actor, parent=parent, name=name)

    @call(TenantAnswer)
    def get_tenant(self) -> Tenant:
        """One tenant."""
        return self.row

    @call(
        TenantAnswer,
        body=TenantChange,
        query=DryRun,
        described_as=PolymorphicProxySerializer("TenantOrPreview", [TenantAnswer, PreviewAnswer], None),
    )
    @transaction.atomic
    def change_tenant(self, dry_run: bool, name: str | None = None, parent: Tenant | None = None) -> Tenant | Response:
        """Rename a tenant, move it with its subtree, or both."""
        actor, tenant = self.actor, self.row
        if name:
            rename_tenant(actor=actor, tenant=tenant, name=name)
        if not dry_run:
            return tenants.move_tenant(actor=actor, tenant=tenant, parent=parent) if parent else tenant
        preview = previews.preview_move(actor=actor, tenant=tenant, parent=parent) if parent else previews.Preview()
        answer = self.show(PreviewAnswer, preview)
        transaction.set_rollback(True)
        return answer

    @call(status=204)
    def delete_tenant(self) -> None:
        """Delete a tenant that has no sub-tenants and no namespaces."""
        tenants.delete_tenant(actor=self.actor, tenant=self.row)
