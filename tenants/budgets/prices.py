"""What a resource costs at a given second, and the units that it is sold in."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal

from tenants.budgets.calendar import second
from tenants.budgets.models import Rate
from tenants.budgets.money import PRICE_PLACES, half_up
from tenants.quota import resources
from tenants.quota.resources import Unit

STORAGE = "requests.storage"
_SOLD_IN = {Unit.MILLICORES: (1000, "core"), Unit.BYTES: (2**30, "GiB"), Unit.COUNT: (1, "device")}


def is_metered(resource: str) -> bool:
    """Requests and storage are. Limits, counts of objects and figures within a priority class are not."""
    if "@" in resource or resource.startswith(("limits.", "count/")) or resource.endswith(resources.CLAIMS):
        return False
    return resources.unit_of(resource) is not Unit.COUNT or "/" in resource


def unit(resource: str) -> str:
    return f"{'GPU' if resource == resources.GPU else _SOLD_IN[resources.unit_of(resource)][1]}-hour"


def per_hour(resource: str) -> int:
    """One core-, GiB- or device-hour, in the quota's units times seconds."""
    return _SOLD_IN[resources.unit_of(resource)][0] * 3600


def tariff(resource: str, price: Decimal) -> tuple[int, int]:
    """Cents for each of the quota's units and second, as an exact fraction."""
    return int(price.scaleb(PRICE_PLACES)), per_hour(resource) * 10 ** (PRICE_PLACES - 2)


def cost(resource: str, price: Decimal, used: int) -> int:
    """In cents, rounded half up."""
    numerator, denominator = tariff(resource, price)
    return half_up(used * numerator, denominator)


class RateCard:
    """One cluster's rates."""

    def __init__(self, rates: Iterable[Rate]) -> None:
        self._starts: dict[str, list[int]] = defaultdict(list)
        self._prices: dict[str, list[Decimal]] = defaultdict(list)
        for rate in sorted(rates, key=lambda rate: rate.starts_at):
            self._starts[rate.resource].append(second(rate.starts_at))
            self._prices[rate.resource].append(rate.price_per_hour)

    @classmethod
    def of(cls, cluster: str) -> "RateCard":
        return cls(Rate.objects.filter(cluster=cluster))

    def price(self, resource: str, at: int) -> Decimal | None:
        """A storage class with no rate of its own has the rate for storage."""
        if index := bisect_right(self._starts.get(resource, ()), at):
            return self._prices[resource][index - 1]
        return self.price(STORAGE, at) if resources.STORAGE_CLASS in resource else None

    def changes(self) -> set[int]:
        return {at for starts in self._starts.values() for at in starts}
