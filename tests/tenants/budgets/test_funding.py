"""Who pays, and whose work is refused. A core costs one an hour here."""

from datetime import date

import pytest

from tenants.budgets import grants, splits
from tenants.org.access import SYSTEM
from tenants.org.errors import BadInput, Forbidden, RuleBroken
from tenants.sync import ledger
from tests.cast import acting
from tests.tenants.budgets.books import berlin, ran


@pytest.fixture(autouse=True)
def rate(books):
    books.rate("cpu", "1")


def hours(day, count, namespace="vision"):
    return ran(f"{namespace}-{day}", f"2026-{day} 00:00", f"2026-{day} {count:02}:00", namespace)


def split(tenant, *shares, actor=SYSTEM, **more):
    return splits.set_split(actor=actor, tenant=tenant, shares=[(g.pk, percent) for g, percent in shares], **more)


def test_the_nearest_funded_ancestor_pays_and_with_none_nothing_is_refused(books, campus):
    books.grant(campus.science, 100, name="Science's")
    books.grant(campus.optics, 100, name="Optics'")
    books.grant(campus.vision, 100, hardware_only=True)
    books.charge(hours("03-02", 1), hours("03-02", 2, "optics"), hours("03-02", 3, "history"))
    assert books.totals("paid_by") == {"Science's": "1.00", "Optics'": "2.00", "": "3.00"}
    assert books.held() == {}


def test_grants_pay_one_at_a_time_and_an_overrun_stays_where_it_happened(books, campus):
    later, sooner = books.grant(campus.vision, 10), books.grant(campus.vision, 5, ends="2026-06-30")
    books.charge(hours("03-02", 8))
    assert books.held() == {}
    books.charge(hours("03-03", 12))
    books.charge(hours("03-04", 1))
    assert [books.figures(grant, "available") for grant in (sooner, later)] == ["-3.00", "-3.00"]
    assert books.held().keys() == {"Vision Lab"}


def test_a_new_grant_lifts_a_hold_and_takes_over_no_overrun(books, campus):
    old = books.grant(campus.vision, 5)
    books.charge(hours("03-02", 8))
    books.at("2026-03-02 12:00")
    new = books.grant(campus.vision, 100, ends="2026-04-30")
    assert books.held() == {}
    books.charge(hours("03-03", 2))
    assert [books.figures(grant, "spent") for grant in (old, new)] == ["8.00", "2.00"]


def test_a_grant_entered_late_picks_up_unfunded_use_and_takes_none_from_another(books, campus):
    books.grant(campus.physics, 100, starts="2026-03-03", name="Above")
    books.charge(hours("03-02", 2), hours("03-03", 5))
    books.grant(campus.vision, 100, name="Late")
    books.charge()
    assert books.totals("paid_by") == {"Late": "2.00", "Above": "5.00"}


def test_an_ended_grant_holds_its_tenant_until_it_is_extended(books, campus):
    books.grant(campus.physics, 100)
    grant = books.grant(campus.vision, 100, ends="2026-02-28")
    assert berlin("2026-03-01") in ledger._gather(campus.cluster.pk).changes_at
    books.charge(hours("03-02", 2))
    assert "ended on 28 February 2026" in ledger._gather(campus.cluster.pk).marks[campus.vision.pk]["hold"]
    assert books.totals("treatment") == {"unfunded": "2.00"}
    grants.amend_grant(actor=SYSTEM, grant=grant, ends_on=date(2026, 9, 30), reason="No-cost extension")
    books.charge()
    assert (books.held(), books.figures(grant, "amount", "spent")) == ({}, ("100.00", "2.00"))


def test_a_grant_that_is_yet_to_start_changes_nothing(books, campus):
    books.grant(campus.physics, 100, name="Above")
    books.grant(campus.vision, 100, starts="2026-06-01")
    books.charge(hours("03-02", 2))
    assert (books.held(), books.totals("paid_by")) == ({}, {"Above": "2.00"})


def test_a_grant_set_to_warn_only_refuses_nothing(books, campus):
    books.grant(campus.vision, 1, ends="2026-03-31", warn_only=True)
    books.charge(hours("03-02", 2))
    assert books.held() == {}
    books.at("2026-04-02")
    assert books.held() == {}


def test_a_share_that_has_run_out_goes_to_the_fallback_and_never_to_the_other_grant(books, campus):
    small, large = books.grant(campus.vision, 2, name="Small"), books.grant(campus.vision, 100, name="Large")
    split(campus.vision, (small, 50), (large, 50))
    books.charge(hours("03-02", 4))
    books.charge(hours("03-03", 2))
    assert "“Small” has nothing left, and has a share in its split" in books.held()["Vision Lab"]
    split(campus.vision, (small, 50), (large, 40), fallback="Overheads")
    books.charge(hours("03-04", 10))
    assert (books.held(), books.totals("paid_by")) == ({}, {"Small": "3.00", "Large": "7.00", "Overheads": "6.00"})


def test_a_backdated_split_moves_costs_by_new_entries(books, campus):
    first, second = books.grant(campus.vision, 100), books.grant(campus.vision, 100)
    books.charge(hours("03-02", 10))
    books.at("2026-03-10")
    books.charge()
    split(campus.vision, (first, 70), (second, 30), starts_at=berlin("2026-03-01"))
    books.charge()
    entries = first.entries.filter(kind="usage").order_by("pk")
    assert [(str(e.amount), e.note[:12], bool(e.posted_at)) for e in entries] == [
        ("-10.00", "", True),
        ("3.00", "Priced again", True),
    ]
    assert books.figures(second, "spent") == "3.00"


def test_a_split_must_add_up_over_the_tenants_own_grants(books, campus):
    own, other = books.grant(campus.vision, 1), books.grant(campus.history, 1)
    for shares in ([(own, 99)], [(own, 101)], [(own, 50), (own, 50)], [(other, 100)], [(own, "99.999")], [(own, -1)]):
        with pytest.raises(BadInput):
            split(campus.vision, *shares)
    with pytest.raises(RuleBroken, match="nothing to split"):
        split(campus.optics, fallback="Overheads")


def test_a_fallback_is_given_from_above_and_its_end_cannot_be_taken_back_from_within(books, campus):
    grant, leader = books.grant(campus.vision, 1), acting(campus.leader)
    with pytest.raises(Forbidden):
        split(campus.vision, fallback="Overheads", actor=leader)
    split(campus.vision, fallback="Overheads", actor=acting(campus.head))
    ending = split(campus.vision, (grant, 100), starts_at=berlin("2026-06-01"))
    with pytest.raises(Forbidden):
        splits.delete_split(actor=leader, split=ending)
    with pytest.raises(Forbidden):
        split(campus.vision, fallback="Overheads", starts_at=berlin("2026-06-01"), actor=leader)


@pytest.mark.parametrize("dates", [{"starts": "2026-06-01"}, {"ends": "2026-03-01"}])
def test_a_backdated_split_cannot_hand_costs_to_a_grant_that_could_not_pay_them(books, campus, dates):
    paying, other = books.grant(campus.vision, 10, ends="2026-05-31"), books.grant(campus.vision, 1, **dates)
    books.charge(hours("03-02", 10))
    with pytest.raises(RuleBroken, match="would be paid by nobody"):
        split(campus.vision, (paying, 1), (other, 99), starts_at=berlin("2026-03-01"), actor=acting(campus.leader))


def test_a_grant_that_is_extended_after_a_lapse_takes_over_no_overrun(books, campus):
    spent = books.grant(campus.vision, 1)
    books.charge(hours("03-02", 1))
    lapsed = books.grant(campus.vision, 100, ends="2026-03-03")
    books.charge(hours("03-05", 4))
    grants.amend_grant(actor=SYSTEM, grant=lapsed, ends_on=date(2026, 9, 30), reason="No-cost extension")
    books.charge()
    assert [books.figures(grant, "spent") for grant in (spent, lapsed)] == ["5.00", "0.00"]
