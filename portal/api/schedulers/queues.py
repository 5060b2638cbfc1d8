"""A cluster's queueing scheduler: choosing it, the exports, and importing a queues.yaml."""

from typing import Any

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from portal.api.conventions import parsing
from portal.api.conventions.calls import Topic, call
from portal.api.conventions.shapes import Answer, DryRun, Id, Input, TextOrNull
from portal.api.sources.uploads import check_length
from tenants.org import queries as org
from tenants.org.access import require_operator
from tenants.quota import figures
from tenants.schedulers import actions, queries
from tenants.schedulers.models import Phase, Queueing, Scheduler
from tenants.sources import yunikorn

_gives_yaml = extend_schema(responses={(200, "application/yaml"): OpenApiTypes.STR})


class SchedulerAnswer(Answer):
    scheduler = TextOrNull(help_text="`yunikorn`, `kueue` or null.")
    yunikorn_namespace = serializers.CharField()
    yunikorn_policy_group = serializers.CharField()
    yunikorn_url = TextOrNull()
    phase = serializers.ChoiceField(Phase.choices)
    in_sync = serializers.BooleanField(help_text="The cluster has the latest queues.")
    outside = serializers.SerializerMethodField(
        help_text=f"By namespace, for the {queries.MOST_LISTED} with most: pods that the scheduler does not count. "
        "Admission keeps the limits above them."
    )
    waiting_for = TextOrNull(help_text="What holds up leaving a scheduler.")
    error = TextOrNull(help_text="Why the last push failed. Admission enforces compute meanwhile.")
    retry_at = serializers.DateTimeField(allow_null=True)

    def get_outside(self, row: Queueing) -> dict[str, int]:
        return dict(queries.outside_queues(row))


class SchedulerChange(Input):
    scheduler = serializers.CharField(required=False, allow_null=True, help_text="`yunikorn`, `kueue` or null.")
    yunikorn_namespace = serializers.CharField(required=False, help_text="Where its ConfigMaps are.")
    yunikorn_policy_group = serializers.CharField(required=False, help_text="Its `service.policyGroup`.")
    yunikorn_url = serializers.CharField(
        required=False, allow_null=True, allow_blank=True, help_text="Its REST API, to confirm each change with."
    )


class ImportChoices(DryRun):
    parent = Id(  # type: ignore[assignment]
        org.tenants, default=None, help_text="The tenant that stands for YuniKorn's root. By default, the root."
    )
    partition = serializers.CharField(default="default", max_length=200)


class ImportedQueueAnswer(Answer):
    queue = serializers.CharField(help_text="Its path in YuniKorn.")
    name = serializers.CharField()
    is_new = serializers.BooleanField(help_text="False where a tenant of that name was there already.")
    quota = serializers.SerializerMethodField(help_text="By resource, then `limit` or `guarantee`.")

    def get_quota(self, imported: yunikorn.Imported) -> dict[str, dict[str, Any]]:
        return figures.written(imported.quota)


class ImportNoteAnswer(Answer):
    where = serializers.CharField()
    what = serializers.CharField()
    why = serializers.CharField()


class QueuesImportAnswer(Answer):
    tenants = ImportedQueueAnswer(many=True)
    left_out = ImportNoteAnswer(many=True, help_text="What could not be carried over.")
    adjusted = ImportNoteAnswer(many=True, help_text="Figures that the document does not state.")


class Schedulers(Topic):
    @call(SchedulerAnswer)
    def get_scheduler(self) -> Queueing:
        """Which scheduler enforces compute on the cluster, and how far a switch has got."""
        require_operator(self.actor, writing=False)
        return queries.queueing_of(self.cluster)

    @call(SchedulerAnswer, body=SchedulerChange)
    def set_scheduler(self, **changes: str | None) -> Queueing:
        """Switch it, which is refused if that scheduler is not installed. An empty body pushes again now."""
        given = {field: value or "" for field, value in changes.items()}
        return actions.set_scheduler(actor=self.actor, cluster=self.cluster, **given)

    def _export(self, scheduler: str) -> HttpResponse:
        return HttpResponse(queries.export(self.actor, self.cluster, scheduler), content_type="application/yaml")

    @_gives_yaml
    @call()
    def export_yunikorn(self) -> HttpResponse:
        """The queues.yaml that would be pushed, for any cluster."""
        return self._export(Scheduler.YUNIKORN)

    @_gives_yaml
    @call()
    def export_kueue(self) -> HttpResponse:
        """The flavor, Cohorts, ClusterQueues and LocalQueues that would be pushed, for any cluster."""
        return self._export(Scheduler.KUEUE)

    @extend_schema(
        request={"application/yaml": OpenApiTypes.STR}, parameters=[ImportChoices], responses=QueuesImportAnswer
    )
    def import_yunikorn(self, request: Request, cluster: str) -> Response:
        """Make tenants from the queues.yaml in the body, bare or in its ConfigMap, with their quota on this cluster."""
        choices = self.read(ImportChoices, parsing.query_of(request))
        check_length(request, yunikorn.MAX_BYTES)
        choices["parent"] = choices["parent"] or org.root()
        outcome = yunikorn.import_queues(actor=self.actor, text=request.read(), cluster=self.cluster, **choices)
        return self.show(QueuesImportAnswer, outcome)
