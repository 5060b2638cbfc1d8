"""What something would cost at today's rates."""

import math
from datetime import datetime, timedelta
from decimal import Decimal
from typing import NamedTuple

from tenants.budgets import prices
from tenants.budgets.calendar import second
from tenants.budgets.money import ZERO, from_cents
from tenants.clusters.labels import GUEST
from tenants.clusters.models import Cluster
from tenants.quota.actions import delegated_to
from tenants.quota.models import Allocation, QuotaRequest, RequestState
from tenants.quota.resources import in_order

MONTH_HOURS = Decimal(730)


class Estimate(NamedTuple):
    hours: Decimal
    amounts: dict[str, Decimal | None]  # by metered resource; None where it has no rate
    increase: Decimal | None = None  # of a request, over what is delegated now

    @property
    def total(self) -> Decimal | None:
        priced = [amount for amount in self.amounts.values() if amount is not None]
        return sum(priced, ZERO) if priced else None


def itemised(cluster: Cluster, size: dict[str, int], hours: Decimal, now: datetime) -> Estimate:
    """Of holding `size`, in the quota's units, for that long."""
    card, seconds = prices.RateCard.of(cluster.name), int(hours * 3600)
    amounts = {}
    for resource in sorted(filter(prices.is_metered, size), key=in_order):
        price = card.price(resource, second(now))
        amounts[resource] = (
            None if price is None else from_cents(prices.cost(resource, price, size[resource] * seconds))
        )
    return Estimate(hours, amounts)


def estimate(cluster: Cluster, size: dict[str, int], hours: Decimal, now: datetime) -> Decimal | None:
    """The total. None if nothing in it has a rate."""
    return itemised(cluster, size, hours, now).total


def of_request(request: QuotaRequest, now: datetime) -> Estimate:
    """The most that it could cost: all of it in use for a month, or for as long as the boost lasts."""
    hours = (
        Decimal(math.ceil((request.until - request.created_at) / timedelta(hours=1))) if request.until else MONTH_HOURS
    )
    figures = {} if request.priority_class == GUEST else request.granted or request.quota
    asked = {resource: max(part or 0 for part in parts.values()) for resource, parts in figures.items() if parts}
    whole = itemised(request.cluster, asked, hours, now)
    if request.state != RequestState.OPEN:
        return whole
    held = delegated_to(request.tenant, request.cluster, request.priority_class)
    more = {
        resource: max(0, total - (held.get(resource, Allocation()).limit or 0)) for resource, total in asked.items()
    }
    return whole._replace(increase=estimate(request.cluster, more, hours, now))
