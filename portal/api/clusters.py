"""Clusters: registering them, and a person's way into one."""

from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.response import Response

from portal.api.conventions.calls import Topic, call, listing
from portal.api.conventions.paging import Filters
from portal.api.conventions.shapes import Answer, Id, Input, Moment, Search, TextOrNull
from tenants.clusters import actions, install
from tenants.clusters.models import Cluster, Webhooks
from tenants.clusters.queries import clusters
from tenants.namespaces import kubeconfig
from tenants.namespaces.models import Namespace
from tenants.namespaces.queries import namespaces
from tenants.org.access import require_operator


class ClusterAnswer(Answer):
    """Only an operator gets more than the name, and nobody gets the credentials."""

    name = serializers.CharField()
    server = serializers.CharField(required=False)
    platform_namespaces = serializers.ListField(child=serializers.CharField(), required=False)
    oidc_client_id = TextOrNull(required=False)
    oidc_username_prefix = TextOrNull(required=False)
    webhooks = serializers.ChoiceField(Webhooks.choices, required=False)
    error = TextOrNull(required=False, help_text="Why the last push failed.")
    retry_at = Moment(required=False, allow_null=True)
    scarce = serializers.ListField(child=serializers.CharField(), required=False, help_text="Such as its GPUs.")
    created_at = Moment(required=False)

    def to_representation(self, cluster: Cluster) -> dict[str, Any]:
        return super().to_representation(cluster) if self.actor.is_operator else {"name": cluster.name}


class KubeconfigAnswer(Answer):
    kubeconfig = serializers.CharField(help_text="As YAML.")


class ClusterFilters(Filters):
    search = Search("name")


class _Unsettable(serializers.CharField):
    """Null unsets it, which to the action is empty text."""

    def __init__(self, help_text: str) -> None:
        super().__init__(required=False, allow_blank=True, allow_null=True, help_text=help_text)

    def run_validation(self, data: Any = serializers.empty) -> str:
        return super().run_validation(data) or ""


class ClusterChange(Input):
    server = serializers.CharField(required=False, help_text="A new address needs `token` again.")
    ca = serializers.CharField(required=False)
    token = serializers.CharField(required=False)
    platform_namespaces = serializers.ListField(
        child=serializers.CharField(),
        required=False,
        max_length=actions.MOST_PLATFORM_NAMESPACES,
        help_text="May reach into tenants' namespaces, as ingress and monitoring must.",
    )
    oidc_client_id = _Unsettable("Where it trusts the portal's OIDC provider: kubectl's client there.")
    oidc_username_prefix = _Unsettable("What it puts before an e-mail address.")


class NewCluster(ClusterChange):
    name = serializers.CharField()
    server = serializers.CharField(help_text="Its API server's https address.")
    ca = serializers.CharField(help_text="PEM, or base64 of that.")
    token = serializers.CharField(help_text="Of the account that the install manifest makes.")


class KubeconfigChoices(Input):
    renewing = serializers.BooleanField(default=False, help_text="It fetches its own tokens, instead of holding one.")
    namespace = Id(namespaces, default=None, allow_null=True, help_text="For the current context.")


class Clusters(Topic):
    @listing(ClusterAnswer, ClusterFilters)
    def list_clusters(self) -> QuerySet[Cluster]:
        """Every cluster."""
        return clusters()

    @call(ClusterAnswer, body=NewCluster, status=201)
    def register_cluster(self, **given: Any) -> Cluster:
        """Register a cluster to which the install manifest has been applied. `webhooks` then tells how it goes."""
        return actions.register_cluster(actor=self.actor, **given)

    @call(ClusterAnswer)
    def get_cluster(self) -> Cluster:
        """One cluster."""
        return self.cluster

    @call(ClusterAnswer, body=ClusterChange)
    def change_cluster(self, **changes: Any) -> Cluster:
        """Change its address, credentials or options."""
        return actions.change_cluster(actor=self.actor, cluster=self.cluster, **changes)

    @call(ClusterAnswer)
    def retry_cluster(self) -> Cluster:
        """Push now, without waiting out the delay that failures earn."""
        actions.retry_cluster(actor=self.actor, cluster=self.cluster)
        self.cluster.refresh_from_db()
        return self.cluster

    @extend_schema(responses={(200, "application/yaml"): OpenApiTypes.STR})
    @call()
    def get_install_manifest(self) -> HttpResponse:
        """Tenure's account and roles, to apply to a cluster before registering it."""
        require_operator(self.actor, writing=False)
        return HttpResponse(install.manifest(), content_type="application/yaml")

    @call(KubeconfigAnswer, body=KubeconfigChoices)
    def issue_kubeconfig(self, renewing: bool, namespace: Namespace | None) -> dict[str, str]:
        """The caller's own kubeconfig, with a context for each of their namespaces."""
        text = kubeconfig.issue_kubeconfig(
            actor=self.actor, cluster=self.cluster, renewing=renewing, namespace=namespace
        )
        return {"kubeconfig": text}

    @call(described_as=OpenApiTypes.OBJECT)
    def issue_credential(self) -> Response:
        """An ExecCredential for kubectl. A renewing kubeconfig calls this, and its token can call nothing else."""
        return Response(kubeconfig.exec_credential(actor=self.actor, cluster=self.cluster))
