from datetime import date

import pytest
from django.utils import timezone

from tenants.budgets import alerts, grants, previews, queries
from tenants.budgets.models import Entry, Grant
from tenants.lifecycle.tenants import delete_tenant
from tenants.org.access import SYSTEM
from tenants.org.errors import BadInput, Forbidden, RuleBroken
from tests.cast import acting
from tests.tenants.budgets.books import ran


def amend(grant, **changes):
    return grants.amend_grant(actor=SYSTEM, grant=grant, reason="As agreed", **changes)


def titles(user):
    return [
        note.title.partition("Vision Lab ")[2]
        for note in user.notifications.filter(link__startswith="/grants/").order_by("pk")
    ]


@pytest.mark.parametrize(
    "amount", ["0", "-1", "NaN", "Infinity", "1.001", "1,000", "1e13", "1e-999999999", "", "9" * 99]
)
def test_a_bad_amount_is_a_field_error(books, campus, amount):
    with pytest.raises(BadInput) as refusal:
        books.grant(campus.vision, amount)
    assert refusal.value.field == "amount"


def test_sub_allocations_never_exceed_what_is_left_or_the_dates(books, campus):
    source = books.grant(campus.physics, 150, reference="REF-1")
    child = books.grant(campus.vision, 100, source=source, actor=acting(campus.head))
    refused = [
        lambda: books.grant(campus.optics, "50.01", source=source),
        lambda: books.grant(campus.optics, 1, ends="2027-01-01", source=source),
        lambda: books.grant(campus.chemistry, 1, source=source),
        lambda: books.grant(campus.physics, 1, source=source),
        lambda: amend(child, amount="50.01"),
        lambda: amend(child, ends_on=date(2027, 1, 1)),
        lambda: amend(source, amount="-50.01"),
        lambda: amend(source, ends_on=date(2026, 12, 30)),
        lambda: grants.close_grant(actor=SYSTEM, grant=source),
    ]
    for act in refused:
        with pytest.raises(RuleBroken):
            act()
    amend(child, amount=20)
    assert (Grant.objects.count(), child.reference, books.figures(source, "available")) == (2, "REF-1", "30.00")


def test_closing_a_sub_allocation_returns_what_is_unspent(books, campus):
    books.rate("cpu", "10")
    source = books.grant(campus.physics, 150)
    child = books.grant(campus.vision, 100, source=source)
    books.charge(ran("a", "2026-03-02 00:00", "2026-03-02 03:00"))
    grants.close_grant(actor=SYSTEM, grant=child)
    assert (books.figures(child, "available"), books.figures(source, "available")) == ("0.00", "120.00")
    assert "is closed" in books.held()["Vision Lab"]


def test_a_grant_closed_before_it_paid_anything_leaves_no_payer(books, campus):
    grants.close_grant(actor=SYSTEM, grant=books.grant(campus.vision, 100))
    assert books.held() == {}


def test_nobody_funds_their_way_out_of_their_own_budget(books, campus):
    own, head = books.grant(campus.physics, 100), acting(campus.head)
    child = books.grant(campus.vision, 10, source=own, actor=head)
    grants.correct(actor=head, grant=child, amount=-5, reason="Support")
    for act in (
        lambda: books.grant(campus.physics, 1, actor=head),
        lambda: books.grant(campus.vision, 1, actor=head),
        lambda: books.grant(campus.vision, 1, source=own, warn_only=True, actor=head),
        lambda: grants.amend_grant(actor=head, grant=own, amount=1, reason="More"),
        lambda: grants.change_grant(actor=head, grant=child, warn_only=True),
        lambda: grants.correct(actor=head, grant=child, amount=1, reason="Refund"),
    ):
        with pytest.raises(Forbidden):
            act()
    assert books.grant(campus.vision, 1, actor=acting(campus.bursar)).pk


def test_a_preview_names_whom_a_grant_would_pay_for_and_stores_nothing(books, campus):
    books.rate("cpu", "1")
    books.grant(campus.science, 100)
    books.grant(campus.optics, 100)
    books.charge(ran("a", "2026-02-02 00:00", "2026-02-02 03:00"))
    books.at("2026-03-05")
    terms = {"name": "New", "amount": 5, "starts_on": date(2026, 3, 1), "ends_on": date(2026, 3, 31)}
    preview = previews.preview_grant(actor=SYSTEM, tenant=campus.physics, **terms)
    assert (preview.tenants, preview.namespace_count) == ([campus.physics, campus.vision], 2)
    assert (preview.paid_until_now_by, preview.can_block, preview.last_month) == (campus.science, True, 3)
    assert Grant.objects.count() == 2


def test_its_people_are_warned_once_at_each_threshold_and_again_after_a_top_up(books, campus):
    books.rate("cpu", "5")
    grant = books.grant(campus.vision, 100)
    for day, hours in enumerate((9, 1, 1, 5, 3, 1, 1), 1):
        books.charge(ran(str(day), f"2026-03-0{day} 00:00", f"2026-03-0{day} 0{hours}:00"))
    amend(grant, amount=100)
    books.charge(ran("last", "2026-03-09 00:00", "2026-03-09 11:00"))
    expected = ["is 50% used", "is 80% used", "is 95% used", "has run out", "is 80% used"]
    assert (titles(campus.leader), titles(campus.head), titles(campus.student)) == (expected, expected, [])


def test_its_people_are_warned_before_it_ends(books, campus):
    books.grant(campus.vision, 100, ends="2026-03-31")
    for day in ("02-28", "03-01", "03-02", "03-24", "03-31", "04-01", "04-02"):
        books.at(f"2026-{day}")
        alerts.warn_of_ends(timezone.now())
    assert titles(campus.leader) == ["ends on 31 March 2026"] * 2 + ["ended on 31 March 2026"]


def test_an_entry_cannot_be_changed_or_removed(books, campus):
    entry = books.grant(campus.vision, 100).entries.get()
    for act in (entry.save, entry.delete, Entry.objects.all().delete, lambda: Entry.objects.update(amount=1)):
        with pytest.raises(TypeError, match="append-only"):
            act()


def test_an_open_grant_keeps_its_tenant_and_a_closed_one_outlives_it(books, campus):
    grant = books.grant(campus.chemistry, 100, name="Catalysts")
    with pytest.raises(RuleBroken, match="open grants: Catalysts"):
        delete_tenant(actor=SYSTEM, tenant=campus.chemistry)
    grants.close_grant(actor=SYSTEM, grant=grant)
    delete_tenant(actor=SYSTEM, tenant=campus.chemistry)
    seen = [queries.grants(acting(user)).count() for user in (campus.bursar, campus.head, campus.historian)]
    assert (seen, books.figures(grant, "amount")) == ([1, 0, 0], "100.00")
