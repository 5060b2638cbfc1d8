"""Monthly statements: totals, lines, review, closing and files."""

from collections.abc import Sequence
from typing import Any

from django.http import HttpResponse
from django.utils import timezone
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from portal.api.budgets.fields import Money, Price
from portal.api.budgets.grants import EntryAnswer
from portal.api.conventions import paging
from portal.api.conventions.calls import Topic, call, short_listing
from portal.api.conventions.shapes import Answer, Id, Input, TextOrNull
from tenants.budgets import calendar, closing, exports, money, prices, statements
from tenants.budgets.models import Line, Treatment
from tenants.budgets.statements import Statement
from tenants.org import queries as org
from tenants.quota.quantities import canonical

LARGEST_ID = 2**62


class MonthAnswer(Answer):
    id = serializers.IntegerField(source="pk", help_text="The year and month: 202603.")
    first_day = serializers.DateField()
    state = serializers.ChoiceField(closing.STATES)
    currency = serializers.CharField()
    time_zone = serializers.CharField()
    closed_at = serializers.DateTimeField(source="closing.closed_at", allow_null=True)


class MonthCostAnswer(MonthAnswer):
    use = serializers.SerializerMethodField(help_text="What the metered use that the caller may see cost.")

    def gather(self, rows: Sequence[closing.Month]) -> None:
        self.totals = statements.totals_by_month(self.actor)

    def get_use(self, month: closing.Month) -> str:
        return str(self.totals.get(month.first_day, money.ZERO))


class TotalsAnswer(Answer):
    grants = Money("Use that grants paid for.")
    fallback = Money("Use that fallback accounts paid for.")
    unfunded = Money("Use that nothing paid for.")
    use = Money("Those three together.")
    other = Money("Purchases, leases and corrections, less lease income.")
    total = Money()


class StatementAnswer(Answer):
    month = MonthAnswer()
    totals = TotalsAnswer()


class LineAnswer(Answer):
    id = serializers.IntegerField()
    period = serializers.DateField(help_text="The month of the use. An earlier one marks a correction for late data.")
    tenant = serializers.IntegerField(source="tenant_id")
    tenant_name = serializers.CharField()
    cluster = serializers.CharField()
    namespace = serializers.CharField()
    resource = serializers.CharField()
    hours = serializers.FloatField(help_text="In `unit`, before any split.")
    unit = serializers.SerializerMethodField()
    price_per_hour = Price(source="price", allow_null=True)
    treatment = serializers.ChoiceField(Treatment.choices)
    grant = serializers.IntegerField(source="grant_id", allow_null=True)
    paid_by = TextOrNull()
    grant_reference = TextOrNull()
    percent = Money("This row's share of the cost.")
    amount = Money("Null where there is no rate.", allow_null=True)

    def get_unit(self, line: Line) -> str:
        return prices.unit(line.resource)


class CostAnswer(Answer):
    key = TextOrNull(help_text="An id, a name or a date.")
    label = serializers.CharField()  # type: ignore[assignment]
    amount = Money("Null where none of it has a rate.", allow_null=True)


class GapAnswer(Answer):
    cluster = serializers.CharField()
    kind = serializers.CharField()
    starts_at = serializers.DateTimeField()
    ends_at = serializers.DateTimeField(allow_null=True, help_text="Null while it lasts.")
    lost = serializers.IntegerField(help_text="Objects that vanished in it. They are charged up to its start.")


class UnpricedAnswer(Answer):
    cluster = serializers.CharField()
    resource = serializers.CharField()
    hours = serializers.FloatField()
    unit = serializers.CharField()


class UnfundedAnswer(Answer):
    tenant = serializers.IntegerField()
    tenant_name = serializers.CharField()
    amount = Money()


class ReviewAnswer(Answer):
    gaps = GapAnswer(many=True)
    unpriced = UnpricedAnswer(many=True)
    unfunded = UnfundedAnswer(many=True, help_text=f"The largest {closing.MOST_UNFUNDED}.")


class UsageRecordAnswer(Answer):
    id = serializers.IntegerField()
    uid = serializers.CharField()
    name = serializers.CharField()
    node = TextOrNull()
    requested = serializers.SerializerMethodField()
    starts_at = serializers.DateTimeField()
    ends_at = serializers.DateTimeField(allow_null=True)
    hours = serializers.FloatField(help_text="Its part of the line's.")
    amount = Money("To four places: only a line is rounded to the cent.", allow_null=True)

    def get_requested(self, record: statements.Behind) -> str:
        return canonical(record.resource, record.requested)


class Narrowing(Input):
    under = Id(org.tenants, required=False, help_text="Only what was used at or below this tenant.")
    tenant = serializers.IntegerField(required=False, min_value=1, max_value=LARGEST_ID, help_text="Only its own use.")
    grant = serializers.IntegerField(required=False, min_value=1, max_value=LARGEST_ID)
    namespace = serializers.CharField(required=False, help_text="Its name.")
    resource = serializers.CharField(required=False)


class NarrowedPage(Narrowing, paging.Filters):
    pass


class After(Input):
    page_size = paging.PageSize(paging.USUAL_SIZE)
    cursor = serializers.IntegerField(default=0, min_value=0, max_value=LARGEST_ID, help_text="As it comes in `next`.")


def _page(topic: Topic, answer: type[Answer], rows: Sequence[Any], cursor: int | None) -> Response:
    following = cursor and replace_query_param(topic.request.build_absolute_uri(), "cursor", cursor)
    return Response({"results": answer.of(rows, topic.actor), "next": following})


class Grouping(Narrowing, After):
    by = serializers.ChoiceField(statements.GROUPINGS, default="tenant")


class Closing(Input):
    accept = serializers.BooleanField(default=False, help_text="Close although the review has findings.")


class Statements(Topic):
    def statement(self, **narrowing: Any) -> Statement:
        return Statement.of(self.actor, self.kwargs["id"], timezone.now(), **narrowing)

    def paged(self, answer: type[Answer], part: str, page_size: int, cursor: str = "", **narrowing: Any) -> Response:
        rows, following = paging.page(getattr(self.statement(**narrowing), part), self.request, "pk", page_size, cursor)
        return Response({"results": answer.of(rows, self.actor), "next": following})

    @short_listing(MonthCostAnswer)
    def list_statements(self) -> list[closing.Month]:
        """Every month with use, latest first."""
        return closing.all_months(timezone.now())

    @call(StatementAnswer, query=Narrowing)
    def get_statement(self, **narrowing: Any) -> Statement:
        """A month's state, and the totals of what the caller may see. `id` is the year and month: 202603."""
        return self.statement(**narrowing)

    @call(query=NarrowedPage, described_as=paging.list_of(LineAnswer))
    def list_statement_lines(self, **chosen: Any) -> Response:
        """Metered use. The amounts add up to `use`."""
        return self.paged(LineAnswer, "lines", **chosen)

    @call(query=NarrowedPage, described_as=paging.list_of(EntryAnswer))
    def list_statement_entries(self, **chosen: Any) -> Response:
        """Purchases, leases and corrections, signed as in the journal."""
        return self.paged(EntryAnswer, "entries", **chosen)

    @call(query=Grouping, described_as=paging.list_of(CostAnswer))
    def list_costs(self, by: str, page_size: int, cursor: int, **narrowing: Any) -> Response:
        """Metered use, summed by tenant, namespace, resource, grant or day. Largest first, but days in order."""
        size = min(page_size, paging.LARGEST_SIZE)
        found = self.statement(**narrowing).costs(by, slice(cursor, cursor + size + 1))
        return _page(self, CostAnswer, found[:size], cursor + size if found[size:] else None)

    @call(ReviewAnswer, query=Narrowing)
    def get_review(self, **narrowing: Any) -> closing.Review:
        """Gaps in metering, use with no rate, and use that nothing paid for."""
        return self.statement(**narrowing).review(timezone.now())

    @call(MonthAnswer, body=Closing)
    def close_month(self, accept: bool) -> closing.Month:
        """The month is `closing` while it is priced for the last time, and then `closed` for good."""
        return closing.close_month(actor=self.actor, first_day=calendar.month_by_id(self.kwargs["id"]), accept=accept)

    @extend_schema(responses={(200, exports.FORMATS["csv"][1]): OpenApiTypes.STR})
    @call(query=Narrowing)
    def export_csv(self, **narrowing: Any) -> HttpResponse:
        """The statement as CSV."""
        return exports.download(self.statement(**narrowing), "csv")

    @extend_schema(responses={(200, exports.FORMATS["xlsx"][1]): OpenApiTypes.BINARY})
    @call(query=Narrowing)
    def export_xlsx(self, **narrowing: Any) -> HttpResponse:
        """The statement as a workbook."""
        return exports.download(self.statement(**narrowing), "xlsx")


class Lines(Topic):
    tag = "Statements"

    rows = staticmethod(statements.lines_in_full)

    @call(query=After, described_as=paging.list_of(UsageRecordAnswer))
    def list_usage_records(self, page_size: int, cursor: int) -> Response:
        """The pods or claims behind a statement line."""
        size = min(page_size, paging.LARGEST_SIZE)
        found = statements.behind(self.row, cursor, size + 1)
        return _page(self, UsageRecordAnswer, found[:size], found[size - 1].id if found[size:] else None)
