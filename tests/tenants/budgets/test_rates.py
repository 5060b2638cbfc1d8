from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from tenants.budgets import estimates, rates
from tenants.org.access import SYSTEM
from tenants.org.errors import BadInput, RuleBroken
from tenants.quota import requests
from tests.cast import acting
from tests.tenants.budgets.books import GIB, ran


def test_use_with_no_rate_is_unpriced_until_a_rate_reaches_back_to_it(books):
    books.charge(ran("a", "2026-03-02 10:00", "2026-03-02 12:00"))
    assert books.totals("treatment") == {"unpriced": None}
    books.rate("requests.cpu", "1.50", "2026-03-02 11:00")
    books.charge()
    assert books.totals("treatment") == {"unpriced": None, "unfunded": "1.50"}


def test_a_rate_is_fixed_once_used(books):
    used, unused = books.rate("cpu", "1"), books.rate("memory", "1")
    books.charge(ran("a", "2026-03-02 10:00", "2026-03-02 12:00"))
    for starts in ("2026-01-01", "2026-03-02 11:00"):
        with pytest.raises(RuleBroken, match="fixed once used"):
            books.rate("cpu", "2", starts)
    with pytest.raises(RuleBroken, match="has been used"):
        rates.delete_rate(actor=SYSTEM, rate=used)
    rates.delete_rate(actor=SYSTEM, rate=unused)
    assert books.rate("cpu", "2", "2026-03-02 11:59:58").starts_at == timezone.now()


@pytest.mark.parametrize(
    ("resource", "price", "field"),
    [("pods", "1", "resource"), ("limits.cpu", "1", "resource"), ("gpu", "1", "resource")]
    + [("cpu", price, "price_per_hour") for price in ("-1", "NaN", "0.000000001", "1e8")],
)
def test_a_bad_rate_is_a_field_error(books, resource, price, field):
    with pytest.raises(BadInput) as refusal:
        books.rate(resource, price)
    assert refusal.value.field == field


def test_an_estimate_prices_what_has_a_rate(books, campus):
    size = {"cpu": 2000, "memory": 8 * GIB, "nvidia.com/gpu": 1, "pods": 5}
    assert estimates.estimate(campus.cluster, size, Decimal("1.5"), timezone.now()) is None
    books.usual_rates()
    assert estimates.estimate(campus.cluster, size, Decimal("1.5"), timezone.now()) == Decimal("0.12")


def test_a_request_is_priced_for_a_month_or_for_its_boost(books, campus):
    books.usual_rates()
    campus.quota(campus.vision, 4)
    more = {"actor": acting(campus.student), "tenant": campus.vision, "cluster": campus.cluster, "reason": "More"}
    found = [
        estimates.of_request(requests.ask(quota={"cpu": {"limit": 10}}, until=until, **more), timezone.now())
        for until in (None, timezone.now() + timedelta(hours=100))
    ]
    assert [(str(each.total), str(each.increase)) for each in found] == [("146.00", "87.60"), ("20.00", "12.00")]
