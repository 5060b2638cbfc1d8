"""Class lists."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.parsers import FormParser, MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from portal.api.conventions import parsing
from portal.api.conventions.calls import Topic, call, listing
from portal.api.conventions.paging import Filters
from portal.api.conventions.shapes import Answer, ClusterName, DryRun, Id, Input, Moment, TextOrNull, Under
from portal.api.figures import FIGURES
from portal.api.sources.uploads import check_length
from tenants.namespaces.models import State
from tenants.org import queries as org
from tenants.org.access import Right, require
from tenants.sources.models import Roster
from tenants.sources.rosters import actions, queries, tables
from tenants.sources.rosters.actions import Enrolment, Per, Terms

ROOM_FOR_FIELDS = 2**16


class RosterRowAnswer(Answer):
    line = serializers.IntegerField()
    email = serializers.CharField(allow_blank=True)
    name = TextOrNull()
    team = TextOrNull()
    status = serializers.ChoiceField(actions.STATUSES, help_text="`existing`: they had the role here already.")
    detail = TextOrNull(help_text="What the row gets, or why it is skipped.")
    tenant = serializers.IntegerField(allow_null=True)
    namespace = serializers.IntegerField(allow_null=True)
    namespace_name = TextOrNull()
    namespace_state = serializers.ChoiceField(State.choices, allow_null=True, help_text="As it is now.")
    namespace_detail = TextOrNull()


class EnrolmentAnswer(Answer):
    id = serializers.SerializerMethodField(help_text="Under `rosters/`. Null if nothing was changed.")
    counts = serializers.SerializerMethodField(help_text="Of rows, by status.")
    rows = serializers.SerializerMethodField()

    def gather(self, rows: Sequence[Enrolment]) -> None:
        self.progress = queries.progress(self.actor, [row for enrolment in rows for row in enrolment.rows])

    def get_id(self, enrolment: Enrolment) -> int | None:
        return enrolment.roster.pk if enrolment.roster else None

    def get_counts(self, enrolment: Enrolment) -> dict[str, int]:
        return dict.fromkeys(actions.STATUSES, 0) | Counter(str(row.status) for row in enrolment.rows)

    @extend_schema_field(RosterRowAnswer(many=True))
    def get_rows(self, enrolment: Enrolment) -> list[Any]:
        def shown(row: actions.Row) -> dict[str, Any]:
            state, detail = self.progress.get(row.namespace or 0, (None, ""))
            return asdict(row) | {"namespace_state": state, "namespace_detail": detail}

        return RosterRowAnswer.of([shown(row) for row in enrolment.rows], self.actor)


class RosterAnswer(Answer):
    id = serializers.IntegerField()
    tenant = serializers.IntegerField(source="tenant_id")
    size = serializers.IntegerField()
    created_by = serializers.CharField()
    created_at = Moment()


class RosterFilters(Filters):
    tenant = Id(org.tenants, required=False)
    under = Under()


@extend_schema_field(FIGURES)
class QuotaField(serializers.JSONField):
    """In a form, it comes as JSON text."""


class ClassList(Input):
    file = serializers.FileField(required=False, allow_empty_file=True, help_text="CSV or XLSX, up to 8 MiB.")
    text = serializers.CharField(required=False, trim_whitespace=False, help_text="Addresses, in place of a file.")
    sheet = serializers.CharField(required=False, help_text="Needed only if several hold addresses.")
    email_column = serializers.CharField(required=False, help_text="A heading or a number, if there is doubt.")
    team_column = serializers.CharField(required=False)
    role = serializers.CharField(required=False, help_text="`member` (the default), `viewer` or `admin`.")
    per = serializers.ChoiceField([per.value for per in Per], required=False, help_text="Who gets a sub-tenant.")
    cluster = serializers.CharField(required=False, help_text="For their namespaces, if there are several.")
    quota = QuotaField(required=False)
    ends_on = serializers.DateField(required=False, allow_null=True, help_text="The last day of access.")

    def validate_cluster(self, name: str) -> Any:
        return ClusterName().run_validation(name)


class Enrolling(Topic):
    tag = "Class lists"
    rows = staticmethod(org.tenants)
    parser_classes = [MultiPartParser, parsing.ExactJSONParser, FormParser]

    @extend_schema(request=ClassList, parameters=[DryRun], responses=EnrolmentAnswer)
    def enrol_class(self, request: Request, id: int) -> Response:
        """Give everyone on a list a role, and optionally a sub-tenant and namespace per student or team."""
        dry_run = self.read(DryRun, parsing.query_of(request))["dry_run"]
        require(self.actor, Right.MANAGE, self.row)  # before the upload is read
        is_upload = request.content_type.startswith("multipart/")
        check_length(request, tables.MAX_BYTES + ROOM_FOR_FIELDS if is_upload else 2**20)
        given = self.read(ClassList, request.data)
        terms = Terms(**{name: given.pop(name) for name in Terms.__annotations__ if name in given})
        if "file" in given:
            given["file"] = given["file"].read()
        people = actions.read(self.actor, self.row, **given)
        outcome = actions.enrol(actor=self.actor, tenant=self.row, people=people, terms=terms, dry_run=dry_run)
        return self.show(EnrolmentAnswer, outcome)


class Rosters(Topic):
    tag = "Class lists"
    rows = staticmethod(queries.rosters)

    @listing(RosterAnswer, RosterFilters, order="-pk")
    def list_rosters(self) -> QuerySet[Roster]:
        """The class lists that changed something in tenants that the caller administers, newest first."""
        return queries.rosters(self.actor).defer("rows")

    @call(EnrolmentAnswer)
    def get_roster(self) -> Enrolment:
        """Its rows, each with the present state of its namespace."""
        return Enrolment(queries.rows_of(self.row), roster=self.row)
