"""Namespaces, what uses their quota, and what admission refused in them."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from drf_spectacular.utils import PolymorphicProxySerializer, extend_schema_field
from rest_framework import serializers
from rest_framework.response import Response

from portal.api.conventions.calls import Topic, call, listing, short_listing
from portal.api.conventions.paging import Filters, PageSize
from portal.api.conventions.shapes import (
    Answer,
    ClusterName,
    DryRun,
    Id,
    Input,
    Moment,
    Person,
    Search,
    TextOrNull,
    Under,
    Whether,
)
from portal.api.figures import Quantity, written_size
from portal.api.previews import PreviewAnswer
from portal.api.quota import Period, StepAnswer, steps
from tenants.lifecycle.previews import Preview, preview_namespace_move
from tenants.lifecycle.tenants import move_namespace
from tenants.namespaces import actions, queries
from tenants.namespaces.models import Mode, Namespace, Refusal, State
from tenants.namespaces.profiles.queries import profiles
from tenants.namespaces.refusals import KEPT_PER_NAMESPACE
from tenants.org import queries as org
from tenants.org.models import Tenant
from tenants.quota import deciders, history
from tenants.quota.ledger.reader import Holding
from tenants.quota.resources import unscoped


class NamespaceAnswer(Answer):
    id = serializers.IntegerField()
    name = serializers.CharField(help_text="As in the cluster.")
    tenant = serializers.IntegerField(source="tenant_id")
    tenant_name = serializers.CharField(source="tenant.name")
    cluster = serializers.CharField(source="cluster.name")
    mode = serializers.ChoiceField(Mode.choices)
    state = serializers.ChoiceField(State.choices, help_text="What the cluster confirmed.")
    detail = TextOrNull(help_text="The cluster's own error, or what is being waited for.")
    in_sync = serializers.BooleanField(help_text="The cluster has every change.")
    delete_after = Moment(allow_null=True, help_text="Set while it can still be restored.")
    usage = serializers.SerializerMethodField(help_text="By resource. Null while it is being counted.")
    created_at = Moment()

    def gather(self, rows: Sequence[Namespace]) -> None:
        self.used = queries.usage(rows)

    def get_usage(self, namespace: Namespace) -> dict[str, str] | None:
        size = self.used[namespace.pk]
        return None if size is None else written_size(size)


class HoldingAnswer(Answer):
    kind = serializers.CharField()
    name = serializers.CharField()
    size = serializers.SerializerMethodField()
    confirmed = serializers.BooleanField(help_text="False while it is only reserved.")

    def get_size(self, holding: Holding) -> dict[str, str]:
        return written_size(holding.size)


class RefusalAnswer(Answer):
    id = serializers.IntegerField()
    at = Moment(help_text="Of the latest repeat.")
    count = serializers.IntegerField()
    namespace = serializers.IntegerField(source="namespace_id")
    namespace_name = serializers.CharField(source="namespace.name")
    tenant = serializers.IntegerField(source="namespace.tenant_id")
    cluster = serializers.CharField(source="namespace.cluster.name")
    kind = serializers.CharField()
    name = serializers.CharField(allow_blank=True)
    message = serializers.CharField()
    enforced = serializers.BooleanField(help_text="False in observe mode, where it was let through.")
    resource = serializers.SerializerMethodField(help_text="The first that fell short.")
    priority_class = serializers.SerializerMethodField()
    short_by = Quantity(key="resource")
    level = serializers.IntegerField(source="level_id", allow_null=True, help_text="The tenant that was full.")
    ask = serializers.SerializerMethodField(help_text="Who can raise that tenant's quota.")

    def gather(self, rows: Sequence[Refusal]) -> None:
        found = deciders.of_tenants({row.level or row.namespace.tenant for row in rows}, self.actor.user)
        person = Person()
        self.asked = {pk: list(map(person.to_representation, above.people)) for pk, above in found.items()}

    def get_resource(self, refusal: Refusal) -> str | None:
        return unscoped(refusal.resource)[0] or None

    def get_priority_class(self, refusal: Refusal) -> str | None:
        return unscoped(refusal.resource)[1] or None

    @extend_schema_field(Person(many=True))
    def get_ask(self, refusal: Refusal) -> object:
        return self.asked[refusal.level_id or refusal.namespace.tenant_id]


class NamespaceFilters(Filters):
    search = Search("name", "tenant__name")
    name = serializers.CharField(required=False)
    tenant = Id(org.tenants, required=False)
    under = Under()
    cluster = ClusterName(required=False)
    state = serializers.ChoiceField(State.choices, required=False)
    mode = serializers.ChoiceField(Mode.choices, required=False)
    mine = Whether(lambda actor: Q(pk__in=queries.mine(actor)), "Those that the caller's roles open in the cluster.")


class RefusalFilters(Filters):
    page_size = PageSize(KEPT_PER_NAMESPACE)
    search = Search("name", "message")
    namespace = Id(queries.namespaces, required=False)
    tenant = Id(org.tenants, source="namespace__tenant", required=False)
    under = Under(through="namespace__tenant__")
    cluster = ClusterName(source="namespace__cluster", required=False)
    enforced = serializers.BooleanField(required=False)
    since = Moment(source="at__gte", required=False)


class NewNamespace(Input):
    tenant = Id(org.tenants)
    cluster = ClusterName()
    name = serializers.CharField()
    mode = serializers.ChoiceField(Mode.choices, default=Mode.ENFORCE.value, help_text="`observe` takes an operator.")
    profile = Id(profiles, required=False, help_text="Default: the one that the tenant's namespaces start with.")


class NamespaceChange(Input):
    tenant = Id(org.tenants, required=False, help_text="It must have room for what runs in the namespace.")
    mode = serializers.ChoiceField(Mode.choices, required=False, help_text="Takes an operator.")


class Haste(Input):
    now = serializers.BooleanField(default=False, help_text="Do not wait, though volumes are lost. Takes an operator.")


class Namespaces(Topic):
    rows = staticmethod(queries.namespaces)

    @listing(NamespaceAnswer, NamespaceFilters)
    def list_namespaces(self) -> QuerySet[Namespace]:
        """The namespaces that the caller can read."""
        return queries.briefly(queries.namespaces(self.actor))

    @call(NamespaceAnswer, body=NewNamespace, status=201)
    def create_namespace(self, **given: Any) -> Namespace:
        """Ask for a namespace. It is `pending` until the cluster confirms it."""
        return actions.create_namespace(actor=self.actor, **given)

    @call(NamespaceAnswer)
    def get_namespace(self) -> Namespace:
        """One namespace."""
        return self.row

    @call(
        NamespaceAnswer,
        body=NamespaceChange,
        query=DryRun,
        described_as=PolymorphicProxySerializer("NamespaceOrPreview", [NamespaceAnswer, PreviewAnswer], None),
    )
    @transaction.atomic
    def change_namespace(
        self, dry_run: bool, tenant: Tenant | None = None, mode: str | None = None
    ) -> Namespace | Response:
        """Hand it to another tenant, set its mode, or both."""
        actor, namespace = self.actor, self.row
        if mode:
            actions.set_mode(actor=actor, namespace=namespace, mode=mode)
        if not dry_run:
            return move_namespace(actor=actor, namespace=namespace, tenant=tenant) if tenant else namespace
        preview = preview_namespace_move(actor=actor, namespace=namespace, tenant=tenant) if tenant else Preview()
        answer = self.show(PreviewAnswer, preview)
        transaction.set_rollback(True)
        return answer

    @call(query=Haste, status=204)
    def delete_namespace(self, now: bool) -> None:
        """It is `deleting` until the cluster has removed it. One with volume claims is first closed for a week."""
        actions.delete_namespace(actor=self.actor, namespace=self.row, now=now)

    @call(NamespaceAnswer)
    def restore_namespace(self) -> Namespace:
        """Reopen a namespace that is closed for deletion."""
        return actions.restore_namespace(actor=self.actor, namespace=self.row)

    @call(NamespaceAnswer)
    def retry_namespace(self) -> Namespace:
        """Check it against the cluster now."""
        return actions.retry_namespace(actor=self.actor, namespace=self.row)

    @short_listing(HoldingAnswer)
    def list_holdings(self) -> list[Holding]:
        """The objects that hold its quota, largest first: up to 1,000."""
        return queries.holdings(self.row)

    @short_listing(StepAnswer, Period)
    def list_namespace_history(self, **period: Any) -> list[dict[str, Any]]:
        """Its use of one resource over time, as steps."""
        return steps(history.OF_NAMESPACES, self.row.pk, self.row.cluster, **period)

    @listing(RefusalAnswer, RefusalFilters, order="-at")
    def list_refusals(self) -> QuerySet[Refusal]:
        """What admission refused lately, newest first, with the reason and whom to ask."""
        return queries.refusals(self.actor)
