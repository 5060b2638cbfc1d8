from decimal import Decimal

import pytest

from tenants.budgets import transfers
from tenants.budgets.models import Entry, Kind
from tenants.org.access import SYSTEM
from tenants.org.errors import Forbidden, NotFound, RuleBroken
from tests.cast import acting


def buy(grant, amount, actor=SYSTEM):
    transfers.buy(actor=actor, grant=grant, amount=Decimal(amount), reference="node:1", what="Node gpu-1")


def commit(tenant, amount):
    transfers.commit(actor=SYSTEM, tenant=tenant, amount=Decimal(amount), reference="lease:1", what="Lease 1")


def settle(amount, lender):
    transfers.settle(reference="lease:1", amount=Decimal(amount), lender=lender, what="Lease 1")


def test_buying_debits_a_hardware_grant_but_never_beyond_what_is_left(books, campus):
    grant = books.grant(campus.vision, 1000, hardware_only=True)
    buy(grant, "600.50", acting(campus.leader))
    with pytest.raises(RuleBroken, match=r"399\.50 EUR left"):
        buy(grant, "399.51")
    assert books.figures(grant, "spent", "available") == ("600.50", "399.50")


def test_buying_takes_the_finance_right_and_a_grant_within_its_dates(books, campus):
    grant = books.grant(campus.vision, 1000, ends="2026-03-31")
    with pytest.raises(Forbidden):
        buy(grant, 1, acting(campus.student))
    with pytest.raises(NotFound):
        buy(grant, 1, acting(campus.historian))
    books.at("2026-04-01")
    with pytest.raises(RuleBroken, match="ended"):
        buy(grant, 1)


def test_a_lease_commits_the_payers_funds_and_credits_the_lender_once(books, campus):
    borrowing, lending = books.grant(campus.physics, 1000), books.grant(campus.history, 10)
    for total in (300, 500, 400, 400):
        commit(campus.vision, total)
        assert books.figures(borrowing, "committed", "available") == (f"{total}.00", f"{1000 - total}.00")
    for _ in range(2):
        settle(250, campus.history)
    assert books.figures(borrowing, "committed", "spent") == ("0.00", "250.00")
    assert books.figures(lending, "earned", "available") == ("250.00", "260.00")


def test_a_commitment_draws_on_grants_in_turn_and_its_refusal_names_none(books, campus):
    later = books.grant(campus.vision, 100, name="Secret")
    sooner = books.grant(campus.vision, 70, ends="2026-06-30", name="Secret")
    with pytest.raises(RuleBroken) as refusal:
        commit(campus.vision, 171)
    assert str(refusal.value) == "Vision Lab does not have the funds for a price of 171.00 EUR."
    commit(campus.vision, 100)
    assert [books.figures(grant, "committed") for grant in (sooner, later)] == ["70.00", "30.00"]
    settle(0, campus.history)
    assert [books.figures(grant, "available") for grant in (sooner, later)] == ["70.00", "100.00"]


def test_a_borrower_with_no_payer_puts_no_money_into_the_lenders_grant(books, campus):
    lending = books.grant(campus.history, 10)
    commit(campus.vision, 5000)
    settle(5000, campus.history)
    assert books.figures(lending, "available") == "10.00"
    owed = Entry.objects.get(kind=Kind.INCOME)
    assert (owed.tenant_name, owed.amount, owed.grant) == ("History", 5000, None)
