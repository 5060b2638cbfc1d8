"""Grants, their journals, and the splits that share costs among them."""

from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from drf_spectacular.utils import PolymorphicProxySerializer, extend_schema_field
from rest_framework import serializers
from rest_framework.response import Response

from portal.api.budgets.fields import Currency, Money
from portal.api.conventions.calls import Topic, call, listing, short_listing
from portal.api.conventions.paging import Filters
from portal.api.conventions.shapes import Answer, DryRun, Id, Input, Moment, Named, Search, TextOrNull, Under
from tenants.budgets import burn, calendar, grants, previews, queries, splits
from tenants.budgets.models import Entry, Grant, Kind, Split
from tenants.budgets.money import from_cents
from tenants.org import queries as org
from tenants.org.models import Tenant


class ForecastAnswer(Answer):
    per_day = Money("Metered use, averaged over the last 30 days.")
    days_left = serializers.IntegerField(allow_null=True, help_text="At that pace, whatever its end date.")
    runs_out_on = serializers.DateField(allow_null=True)


class GrantAnswer(Answer):
    id = serializers.IntegerField()
    name = serializers.CharField()
    state = serializers.ChoiceField(queries.STATES)
    tenant = serializers.IntegerField(source="tenant_id", allow_null=True, help_text="Null once it is deleted.")
    tenant_name = serializers.CharField(source="tenant.name", allow_null=True)
    source = serializers.IntegerField(  # type: ignore[assignment]
        source="source_id", allow_null=True, help_text="The grant that it was sub-allocated from."
    )
    funder = TextOrNull()
    reference = TextOrNull()
    starts_on = serializers.DateField()
    ends_on = serializers.DateField(help_text="Inclusive, in the billing time zone.")
    hardware_only = serializers.BooleanField()
    warn_only = serializers.BooleanField()
    currency = Currency()
    amount = Money("As awarded and amended.")
    earned = Money("From lending nodes.")
    allocated = Money("Sub-allocated to tenants below.")
    spent = Money()
    committed = Money("Reserved for leases.")
    available = Money("amount + earned − allocated − spent − committed. Negative after an overrun.")
    forecast = serializers.SerializerMethodField()
    closed_at = serializers.DateTimeField(allow_null=True)

    def gather(self, rows: Sequence[Grant]) -> None:
        found = burn.forecasts(rows, timezone.now())
        self.forecasts = dict(zip(found, ForecastAnswer.of(list(found.values()), self.actor), strict=True))

    @extend_schema_field(ForecastAnswer)
    def get_forecast(self, grant: Grant) -> object:
        return self.forecasts[grant.pk]


class GrantPreviewAnswer(Answer):
    tenants = Named(many=True, help_text="The first 50 of those that it would pay for.")
    tenant_count = serializers.IntegerField()
    namespace_count = serializers.IntegerField()
    paid_until_now_by = Named(allow_null=True)
    can_block = serializers.BooleanField(help_text="Whether their new work is refused once it runs out or ends.")
    last_month = Money("What their use cost last month.")


class EntryAnswer(Answer):
    id = serializers.IntegerField()
    kind = serializers.ChoiceField(Kind.choices)
    amount = Money("What it adds to the available funds: a charge is negative.")
    day = serializers.DateField(help_text="The day that it counts for.")
    grant = serializers.IntegerField(source="grant_id", allow_null=True)
    paid_by = TextOrNull()
    tenant_name = TextOrNull()
    note = TextOrNull()
    reference = TextOrNull()
    actor = serializers.CharField()  # type: ignore[assignment]
    posted_at = serializers.DateTimeField(allow_null=True, help_text="Null while the day's use is still gathering.")


class BurnAnswer(Answer):
    day = serializers.DateField()
    spent = Money("By the end of that day.")
    even = Money("What a straight line from its start to its end would have spent.")


class GrantState(serializers.ChoiceField):
    def to_internal_value(self, data: Any) -> Any:
        return queries.in_state(super().to_internal_value(data), calendar.day_of(timezone.now()))


class GrantFilters(Filters):
    search = Search("name", "funder", "reference", "tenant__name")
    tenant = Id(org.tenants, required=False)
    under = Under()
    source = Id(queries.grants, required=False)  # type: ignore[assignment]
    state = GrantState(queries.STATES, required=False)


class JournalFilters(Filters):
    kind = serializers.ChoiceField(Kind.choices, required=False)


class GrantChange(Input):
    name = serializers.CharField(required=False)
    funder = serializers.CharField(required=False, allow_blank=True)
    reference = serializers.CharField(required=False, allow_blank=True)
    warn_only = serializers.BooleanField(required=False, help_text="Running out or ending refuses nothing.")


class NewGrant(GrantChange):
    tenant = Id(org.tenants)
    name = serializers.CharField()
    amount = Money()
    starts_on = serializers.DateField()
    ends_on = serializers.DateField(help_text="Inclusive, in the billing time zone.")
    source = Id(  # type: ignore[assignment]
        queries.grants, required=False, allow_null=True, help_text="A grant of an ancestor, to sub-allocate from."
    )
    hardware_only = serializers.BooleanField(required=False, help_text="It buys nodes, and pays for no use.")


class Amendment(Input):
    amount = Money("To add. A negative one is a cut.", required=False)
    ends_on = serializers.DateField(required=False)
    reason = serializers.CharField()


class Correction(Input):
    amount = Money("Positive for a refund to the grant, negative for a charge.")
    reason = serializers.CharField()


class Grants(Topic):
    rows = staticmethod(queries.grants)

    @listing(GrantAnswer, GrantFilters)
    def list_grants(self) -> QuerySet[Grant]:
        """Those of tenants that the caller can read."""
        return queries.grants(self.actor)

    @call(
        GrantAnswer,
        body=NewGrant,
        query=DryRun,
        status=201,
        described_as=PolymorphicProxySerializer("GrantOrPreview", [GrantAnswer, GrantPreviewAnswer], None),
    )
    def create_grant(self, dry_run: bool, **given: Any) -> Grant | Response:
        """Enter an award, or sub-allocate one. A dry run tells whom it would pay for and could block."""
        if dry_run:
            return self.show(GrantPreviewAnswer, previews.preview_grant(actor=self.actor, **given), 201)
        return grants.create_grant(actor=self.actor, **given)

    @call(GrantAnswer)
    def get_grant(self) -> Grant:
        """One grant, with its balance and its run-out date."""
        return self.row

    @call(GrantAnswer, body=GrantChange)
    def change_grant(self, **given: Any) -> Grant:
        """Change its description, or whether it only warns. Its amount and end change by amendment."""
        return grants.change_grant(actor=self.actor, grant=self.row, **given)

    @call(GrantAnswer, body=Amendment)
    def amend_grant(self, **given: Any) -> Grant:
        """Top it up, cut it or move its end. A top-up lifts a hold at once."""
        return grants.amend_grant(actor=self.actor, grant=self.row, **given)

    @call(EntryAnswer, body=Correction, status=201)
    def correct_grant(self, **given: Any) -> Entry:
        """Put a mistake right with a new entry in the open month."""
        return grants.correct(actor=self.actor, grant=self.row, **given)

    @call(GrantAnswer)
    def close_grant(self) -> Grant:
        """It pays for nothing more. What is left of a sub-allocation goes back to its source."""
        return grants.close_grant(actor=self.actor, grant=self.row)

    @listing(EntryAnswer, JournalFilters, order="-pk")
    def list_journal(self) -> QuerySet[Entry]:
        """Its entries, newest first. Their amounts add up to `available`."""
        return queries.journal_of(self.row)

    @short_listing(BurnAnswer)
    def list_burn(self) -> list[burn.Point]:
        """What it had spent by each day with a charge, beside a straight line."""
        return burn.curve(self.row, timezone.now())


class SplitShare(Input):
    grant = serializers.IntegerField()
    percent = Money("Up to two decimal places.")


class SplitAnswer(Answer):
    id = serializers.IntegerField()
    tenant = serializers.IntegerField(source="holder")
    starts_at = serializers.DateTimeField()
    shares = serializers.SerializerMethodField()
    fallback = TextOrNull()

    @extend_schema_field(SplitShare(many=True))
    def get_shares(self, split: Split) -> object:
        return [{"grant": grant, "percent": str(from_cents(weight))} for grant, weight in split.shares]


class NewSplit(Input):
    tenant = Id(org.tenants)
    shares = SplitShare(many=True, required=False, help_text="With none, its grants pay one at a time.")
    fallback = serializers.CharField(required=False, allow_blank=True, help_text="An account for what no grant pays.")
    starts_at = Moment(required=False, help_text="Default: now. It may be in the past, but not in a closed month.")


class PayingAnswer(Answer):
    grant = serializers.IntegerField(allow_null=True)
    paid_by = TextOrNull(help_text="The grant's name, or a fallback account. Null if this share is unfunded.")
    percent = Money("Of its costs.")


class BudgetAnswer(Answer):
    payer = Named(allow_null=True, help_text="Null if it has none: it is metered, and never blocked.")
    shares = PayingAnswer(many=True)
    hold = TextOrNull(help_text="Why its new paid work is refused.")


class TenantBudget(Topic):
    tag = "Grants"
    rows = staticmethod(org.tenants)

    @call(BudgetAnswer)
    def get_budget(self) -> queries.Standing:
        """Who pays for a tenant now, and whether its new work is refused."""
        return queries.standing(self.actor, self.row, timezone.now())

    @listing(SplitAnswer, Filters, order="-starts_at")
    def list_splits(self) -> QuerySet[Split]:
        """A tenant's splits, latest first. Each holds until the next."""
        return splits.of_tenant(self.actor, self.row)


class Splits(Topic):
    tag = "Grants"
    rows = staticmethod(splits.of)

    @call(SplitAnswer, body=NewSplit, status=201)
    def create_split(self, tenant: Tenant, shares: Sequence[dict[str, Any]] = (), **given: Any) -> Split:
        """Share a tenant's costs among its grants by percentage, from a moment on."""
        pairs = [(share["grant"], share["percent"]) for share in shares]
        return splits.set_split(actor=self.actor, tenant=tenant, shares=pairs, **given)

    @call(status=204)
    def delete_split(self) -> None:
        """Take back one that has not started."""
        splits.delete_split(actor=self.actor, split=self.row)
