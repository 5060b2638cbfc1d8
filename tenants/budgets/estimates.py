"""What something would cost at today's rates."""

from datetime import datetime
from decimal import Decimal

from tenants.budgets import prices
from tenants.budgets.calendar import second
from tenants.budgets.money import from_cents
from tenants.clusters.models import Cluster

MONTH_HOURS = Decimal(730)


def estimate(cluster: Cluster, size: dict[str, int], hours: Decimal, now: datetime) -> Decimal | None:
    """Of holding `size`, in the quota's units, for that long. None if nothing in it has a rate."""
    card, seconds = prices.RateCard.of(cluster.name), int(hours * 3600)
    costs = [
        prices.cost(resource, price, amount * seconds)
        for resource, amount in size.items()
        if (price := card.price(resource, second(now))) is not None
    ]
    return from_cents(sum(costs)) if costs else None
