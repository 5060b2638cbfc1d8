"""Adopting namespaces that are in use, enforcing and releasing them, and letting a cluster go."""

from collections.abc import Sequence

from django.db.models import QuerySet
from rest_framework import serializers

from portal.api.conventions.calls import Topic, call, listing
from portal.api.conventions.paging import Filters
from portal.api.conventions.shapes import Answer, ClusterName, Id, Input, Moment, Search, TextOrNull, Under
from portal.api.figures import written_size
from portal.api.namespaces import NamespaceAnswer
from tenants.clusters.models import Cluster
from tenants.lifecycle import adoption, detaching, surveys
from tenants.namespaces import queries
from tenants.namespaces.actions import without
from tenants.namespaces.models import GuardRail, Namespace, OtherNamespace
from tenants.org import queries as org
from tenants.org.models import Tenant


class UnmanagedAnswer(Answer):
    id = serializers.IntegerField()
    name = serializers.CharField()
    uid = serializers.CharField(help_text="What it is adopted by.")
    was_ours = serializers.BooleanField(help_text="It has Tenure's labels, as after restoring an older backup.")
    usage = serializers.SerializerMethodField(help_text="By resource. Null while it is being counted.")

    def gather(self, rows: Sequence[OtherNamespace]) -> None:
        self.used = surveys.present_use(rows[0].cluster, rows) if rows else {}

    def get_usage(self, row: OtherNamespace) -> dict[str, str] | None:
        size = self.used[row.name]
        return None if size is None else written_size(size)


class ClassInUseAnswer(Answer):
    name = serializers.CharField()
    pods = serializers.IntegerField()
    is_allowed = serializers.BooleanField(help_text="If not, enforcing refuses new pods that name it.")


class BindingInUseAnswer(Answer):
    name = serializers.CharField()
    role = serializers.CharField()
    subjects = serializers.ListField(child=serializers.CharField())


class SurveyAnswer(Answer):
    pods = serializers.IntegerField()
    without_requests = serializers.IntegerField(help_text="Pods with a container that requests no CPU or no memory.")
    pod_security = TextOrNull(help_text="The level that its label enforces now.")
    pod_security_warnings = serializers.ListField(
        child=serializers.CharField(), help_text="The cluster's words on pods that the guard rail would have refused."
    )
    priority_classes = ClassInUseAnswer(many=True)
    bindings = BindingInUseAnswer(many=True, help_text="Those that are not Tenure's. They stay.")
    own_rules = serializers.ListField(child=serializers.CharField(), help_text="Its own policies, ranges and quotas.")


class ObservedAnswer(Answer):
    id = serializers.IntegerField(help_text="The namespace's.")
    name = serializers.CharField()
    tenant = serializers.IntegerField(source="tenant_id")
    cluster = serializers.CharField(source="cluster.name")
    guard_rails = serializers.SerializerMethodField()
    would_refuse = serializers.IntegerField(help_text="How often enforcing would have refused. `refusals/` has each.")
    last_at = Moment(allow_null=True)

    def get_guard_rails(self, namespace: Namespace) -> list[str]:
        return without(namespace.withheld)


class ChangedNamespacesAnswer(Answer):
    namespaces = serializers.SerializerMethodField(help_text="Their ids.")

    def get_namespaces(self, rows: list[Namespace]) -> list[int]:
        return [row.pk for row in rows]


class UnmanagedFilters(Filters):
    search = Search("name")


class ObservedFilters(Filters):
    under = Under()
    cluster = ClusterName(required=False)


class Assignment(Input):
    tenant = Id(org.tenants)
    uids = serializers.ListField(child=serializers.CharField(max_length=64), max_length=adoption.MOST_AT_ONCE)


class Enforcement(Input):
    guard_rails = serializers.ListField(
        child=serializers.ChoiceField(GuardRail.choices), default=list, max_length=len(GuardRail), help_text="To add."
    )


class SubtreeEnforcement(Enforcement):
    cluster = ClusterName(required=False, help_text="Left out: on every cluster.")


class Adoption(Topic):
    rows = staticmethod(surveys.unmanaged)

    @listing(UnmanagedAnswer, UnmanagedFilters, order="name")
    def list_unmanaged(self) -> QuerySet[OtherNamespace]:
        """What could be adopted, with its present use: no system or platform namespace. Only operators see any."""
        return surveys.adoptable(self.actor, self.cluster)

    @call(SurveyAnswer)
    def survey_unmanaged(self) -> surveys.Survey:
        """The priority classes, bindings and rules in use there, read from the cluster now."""
        return surveys.survey(self.actor, self.row)

    @call(ChangedNamespacesAnswer, body=Assignment, status=201)
    def adopt_namespaces(self, tenant: Tenant, uids: list[str]) -> list[Namespace]:
        """Assign them to a tenant, all or none. They start in `observe` mode, with no guard rails."""
        return adoption.adopt_namespaces(actor=self.actor, cluster=self.cluster, tenant=tenant, uids=uids)

    @listing(ObservedAnswer, ObservedFilters)
    def list_observed(self) -> QuerySet[Namespace]:
        """The namespaces in `observe` mode, and how often enforcing would have refused something in each."""
        return surveys.observed(self.actor)

    @call(status=202)
    def detach_cluster(self) -> None:
        """Release every namespace, and remove our taints, webhooks and accounts. The cluster is 404 once it is done."""
        detaching.detach_cluster(actor=self.actor, cluster=self.cluster)

    @call(status=204)
    def forget_cluster(self) -> None:
        """Drop a cluster that no longer answers, leaving in it whatever is there."""
        detaching.forget_cluster(actor=self.actor, cluster=self.cluster)


class AdoptedNamespaces(Topic):
    rows = staticmethod(queries.namespaces)

    @call(SurveyAnswer)
    def survey_namespace(self) -> surveys.Survey:
        """The priority classes, bindings and rules in use there, read from the cluster now."""
        return surveys.survey(self.actor, self.row)

    @call(NamespaceAnswer, body=Enforcement)
    def enforce_namespace(self, guard_rails: list[str]) -> Namespace:
        """Start refusing what passes its quota. Running pods stay."""
        return adoption.enforce_namespace(actor=self.actor, namespace=self.row, guard_rails=guard_rails)

    @call(NamespaceAnswer, status=202)
    def release_namespace(self) -> Namespace:
        """Remove Tenure's labels, bindings and objects, and nothing else. It is 404 once that is done."""
        return adoption.release_namespace(actor=self.actor, namespace=self.row)


class AdoptedSubtrees(Topic):
    rows = staticmethod(org.tenants)

    @call(ChangedNamespacesAnswer, body=SubtreeEnforcement)
    def enforce_subtree(self, guard_rails: list[str], cluster: Cluster | None = None) -> list[Namespace]:
        """Enforce every namespace in `observe` mode at or below the tenant."""
        return adoption.enforce_subtree(actor=self.actor, tenant=self.row, cluster=cluster, guard_rails=guard_rails)
