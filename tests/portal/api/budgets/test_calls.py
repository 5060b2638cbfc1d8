from decimal import Decimal

import pytest

from tenants.budgets import charging
from tests.portal.api.callers import calling
from tests.tenants.budgets import filled


@pytest.fixture
def rows(campus):
    return filled.fill(campus)


def test_money_goes_in_and_comes_out_as_decimal_strings(campus):
    api = calling(campus.operator)
    rate = api.create("rates/", cluster="main", resource="memory", price_per_hour=0.005)
    assert (rate["price_per_hour"], rate["unit"]) == ("0.005", "GiB-hour")
    terms = {"tenant": campus.vision.pk, "name": "Award", "starts_on": "2020-01-01", "ends_on": "2120-01-01"}
    preview = api.create("grants/?dry_run=true", amount="12000", **terms)
    assert (preview["tenant_count"], preview["namespace_count"], api.each("id", "grants/")) == (1, 2, [])
    grant = api.create("grants/", amount="999999999999.99", **terms)
    assert [api.get(f"grants/{grant['id']}/")[name] for name in ("spent", "available")] == ["0.00", "999999999999.99"]
    assert api.refused(400, "POST", "grants/", terms | {"amount": "1.005"})["attr"] == "amount"
    estimate = api.post("estimates/", cluster="main", size={"memory": "8Gi", "cpu": "2"}, hours="10")
    assert (estimate["amounts"], estimate["total"]) == ({"cpu": None, "memory": "0.40"}, "0.40")


def test_the_journal_adds_up_to_the_balance_and_the_burn_to_what_is_spent(campus, rows):
    api, path = calling(campus.student), f"grants/{rows['grant'].pk}/"
    assert sum(map(Decimal, api.each("amount", f"{path}journal/"))) == Decimal(api.get(path)["available"]) == 95
    assert api.each("spent", f"{path}burn/")[-1] == "5.00"
    assert api.get(f"tenants/{campus.vision.pk}/budget/")["shares"][0]["paid_by"] == "Vision Lab award"


def test_a_statement_is_reviewed_closed_and_followed_down_to_its_pods(campus, rows):
    api, path = calling(campus.operator), f"statements/{rows['month'].pk}/"
    filled.used(campus.vision, "vision", rows["line"].place.meter.seen_until + 60, 50)
    assert api.get(f"{path}review/")["unpriced"][0]["resource"] == "memory"
    assert api.refused(409, "POST", f"{path}close/")["attr"] == "accept"
    assert api.post(f"{path}close/", accept=True)["state"] == "closing"
    charging.charge(lambda cluster: {})
    assert (api.get(path)["month"]["state"], api.get(path)["totals"]["total"]) == ("closed", "10.00")
    assert calling(campus.student).each("amount", f"{path}costs/?by=resource") == ["6.00", None]
    first = api.get(f"statement-lines/{rows['line'].pk}/usage/?page_size=1")
    second = api.get(first["next"])
    assert [page["results"][0]["amount"] for page in (first, second)] == ["4.0000", "2.0000"]
    assert second["next"] is None
    assert api.send("GET", f"{path}csv/")["Content-Disposition"].endswith('.csv"')
    for month in ("202613", "999901", "1"):
        api.expect(404, "GET", f"statements/{month}/")


def test_lists_are_filtered(campus, rows):
    api, source = calling(campus.operator), rows["grant"]
    terms = {"name": "Part", "amount": "95", "starts_on": str(source.starts_on), "ends_on": str(source.ends_on)}
    api.create("grants/", tenant=campus.tenant(campus.vision, "Team").pk, source=source.pk, **terms)
    assert api.each("name", f"grants/?source={source.pk}") == ["Part"]
    assert api.each("name", "grants/?state=exhausted") == ["Vision Lab award"]
    assert api.each("price_per_hour", "rates/?cluster=main&resource=cpu") == ["0.02", "0.03"]
    assert api.each("amount", f"grants/{source.pk}/journal/?kind=allocation") == ["-95.00"]
