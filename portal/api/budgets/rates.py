"""Rates, and estimates at them."""

from decimal import Decimal
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone
from rest_framework import serializers

from portal.api.budgets.fields import Currency, Money, Price
from portal.api.conventions.calls import Topic, call, listing
from portal.api.conventions.paging import Filters
from portal.api.conventions.shapes import Answer, ClusterName, Input, Moment
from tenants.budgets import estimates, prices, rates
from tenants.budgets.models import Rate
from tenants.clusters.models import Cluster
from tenants.quota import deciders, quantities, resources


class RateAnswer(Answer):
    id = serializers.IntegerField()
    cluster = serializers.CharField()
    resource = serializers.CharField()
    price_per_hour = Price()
    unit = serializers.SerializerMethodField()
    currency = Currency()
    starts_at = serializers.DateTimeField(help_text="It holds until the next for the same cluster and resource.")

    def get_unit(self, rate: Rate) -> str:
        return prices.unit(rate.resource)


class RateFilters(Filters):
    cluster = ClusterName(required=False)
    resource = serializers.CharField(required=False)


class NewRate(Input):
    cluster = ClusterName()
    resource = serializers.CharField(help_text="cpu, memory, a device such as nvidia.com/gpu, or requests.storage.")
    price_per_hour = Price("Of a core, a GiB or a device. Up to eight decimal places.")
    starts_at = Moment(required=False, allow_null=True, help_text="Default: now.")


class Rates(Topic):
    rows = staticmethod(lambda actor: rates.listed())

    @listing(RateAnswer, RateFilters)
    def list_rates(self) -> QuerySet[Rate]:
        """Past, present and coming rates."""
        return rates.listed()

    @call(RateAnswer, body=NewRate, status=201)
    def create_rate(self, **given: Any) -> Rate:
        """Set a price from a moment on. It may start in the past only where that changes no price already charged."""
        return rates.set_rate(actor=self.actor, **given)

    @call(status=204)
    def delete_rate(self) -> None:
        """Take back one that has priced nothing."""
        rates.delete_rate(actor=self.actor, rate=self.row)


class PriceEstimateAnswer(Answer):
    hours = Money("How long it is priced for.")
    currency = Currency()
    amounts = serializers.DictField(child=Money(allow_null=True), help_text="By resource. Null where it has no rate.")
    total = Money("Null if nothing in it has a rate.", allow_null=True)
    increase = Money("For an open request: the part that is beyond what is delegated now.", allow_null=True)


class EstimateWanted(Input):
    cluster = ClusterName()
    size = serializers.DictField(child=serializers.CharField(), help_text='Such as {"cpu": "4", "memory": "16Gi"}.')
    hours = serializers.DecimalField(8, 2, min_value=Decimal(0), required=False, help_text="Default: 730, a month.")


class Estimates(Topic):
    tag = "Rates"
    rows = staticmethod(deciders.requests)

    @call(PriceEstimateAnswer, body=EstimateWanted)
    def estimate(
        self, cluster: Cluster, size: dict[str, str], hours: Decimal = estimates.MONTH_HOURS
    ) -> estimates.Estimate:
        """What holding this much would cost at today's rates. It changes nothing."""
        parsed = {(resource := resources.canonical(name)): quantities.parse(resource, size[name]) for name in size}
        return estimates.itemised(cluster, parsed, hours, timezone.now())

    @call(PriceEstimateAnswer)
    def get_request_estimate(self) -> estimates.Estimate:
        """The most that a request for quota could cost: for a month, or for as long as the boost lasts."""
        return estimates.of_request(self.row, timezone.now())
