"""The organisation as a YAML file."""

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from portal.api.conventions import parsing
from portal.api.conventions.calls import Topic, call
from portal.api.conventions.shapes import Answer, DryRun, Id, Input
from portal.api.sources.uploads import check_length
from tenants.org import queries as org
from tenants.org.models import Tenant
from tenants.sources.changes import VERBS
from tenants.sources.orgfile.apply import apply
from tenants.sources.orgfile.export import export
from tenants.sources.orgfile.reading import MAX_BYTES


class DifferenceAnswer(Answer):
    action = serializers.ChoiceField(VERBS)
    kind = serializers.CharField(help_text="Such as `tenant`, `namespace`, `role` or `quota`.")
    place = serializers.CharField(help_text="The tenant, or the path in GitLab.")
    detail = serializers.CharField(allow_blank=True)


class AppliedAnswer(Answer):
    changes = DifferenceAnswer(many=True)
    kept = DifferenceAnswer(many=True, help_text="What differs from the file and was left as it is.")


class Subtree(Input):
    subtree = Id(
        org.tenants, default=None, help_text="The top tenant. By default, the one that the caller administers."
    )


class ApplyChoices(DryRun, Subtree):
    remove = serializers.BooleanField(default=False, help_text="Remove what the file leaves out, but no namespace.")


class OrganisationFile(Topic):
    tag = "Organisation file"

    @extend_schema(responses={(200, "application/yaml"): OpenApiTypes.STR})
    @call(query=Subtree)
    def export_organisation(self, subtree: Tenant | None) -> HttpResponse:
        """Tenants, quota, roles and namespaces, as YAML."""
        return HttpResponse(export(self.actor, subtree), content_type="application/yaml")

    @extend_schema(request={"application/yaml": OpenApiTypes.STR}, parameters=[ApplyChoices], responses=AppliedAnswer)
    def apply_organisation(self, request: Request) -> Response:
        """Make the organisation match the file in the body: all or nothing. An error gives its line."""
        choices = self.read(ApplyChoices, parsing.query_of(request))
        check_length(request, MAX_BYTES)
        outcome = apply(actor=self.actor, text=request.read(), tenant=choices.pop("subtree"), **choices)
        return self.show(AppliedAnswer, outcome)
