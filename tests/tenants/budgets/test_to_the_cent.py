"""Worked examples, at 0.02 a core-hour and 0.005 a GiB-hour, billed in Berlin."""

import threading
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest
from django.db import connection
from django.utils import timezone

from tenants.budgets import burn, sightings, splits, transfers
from tenants.budgets.batches import Batch
from tenants.budgets.models import Entry, Line
from tenants.org.access import SYSTEM
from tests.cast import pod
from tests.tenants.budgets.books import GIB, ran, second


@pytest.fixture
def grant(books, campus):
    books.usual_rates()
    return books.grant(campus.vision, 12000)


def test_two_cores_and_8_gib_for_90_minutes(books, grant):
    books.charge(ran("a", "2026-03-02 10:00", "2026-03-02 11:30", cpu=2000, memory=8 * GIB))
    assert books.totals("resource") == {"cpu": "0.06", "memory": "0.06"}
    assert books.figures(grant, "spent") == "0.12"


def test_a_thousand_short_pods_are_rounded_once(books, grant):
    for hundred in range(10):
        times = f"2026-03-{hundred + 1:02} 10:00:00", f"2026-03-{hundred + 1:02} 10:00:36"
        books.charge(*(ran(f"{hundred}-{number}", *times) for number in range(100)))
    assert books.figures(grant, "spent") == "0.20"


def test_half_a_cent_rounds_up(books, grant):
    books.charge(ran("a", "2026-03-02 10:00", "2026-03-02 10:15"))
    assert books.figures(grant, "spent") == "0.01"


def test_months_in_which_the_clocks_change(books, grant):
    books.charge(ran("a", "2026-03-01", "2026-04-01"), ran("b", "2026-10-01", "2026-11-01"))
    assert books.totals() == {"2026-03-01": "14.86", "2026-10-01": "14.90"}


def test_a_gpu_across_the_end_of_a_month_and_of_its_rate(books, grant):
    books.rate("nvidia.com/gpu", "1.00")
    books.rate("nvidia.com/gpu", "1.50", "2026-05-01")
    books.charge(ran("a", "2026-04-30 22:00", "2026-05-01 02:00", **{"nvidia.com/gpu": 1}))
    assert books.totals() == {"2026-04-01": "2.00", "2026-05-01": "3.00"}


def test_a_split_loses_no_cent(books, campus):
    books.rate("cpu", "100.01")
    three = [books.grant(campus.vision, 1000) for _ in range(3)]
    splits.set_split(
        actor=SYSTEM, tenant=campus.vision, shares=[(g.pk, p) for g, p in zip(three, (50, 30, 20), strict=True)]
    )
    books.charge(ran("a", "2026-03-02 10:00", "2026-03-02 11:00"))
    assert [books.figures(grant, "spent") for grant in three] == ["50.01", "30.00", "20.00"]


def test_a_grant_pays_to_the_last_second_of_its_last_day(books, campus):
    books.rate("cpu", "3600")
    grant = books.grant(campus.vision, 1000, ends="2026-03-31")
    assert grant.pays_until == datetime(2026, 3, 31, 22, tzinfo=UTC).timestamp()
    books.charge(ran("a", "2026-03-31 23:59:57", "2026-04-01 00:00:05"))
    assert books.totals("treatment") == {"grant": "3.00", "unfunded": "5.00"}


def test_what_is_available_and_when_it_runs_out(books, campus, grant):
    books.rate("cpu", "50", "2026-02-01")
    days = [date(2026, 2, 1) + timedelta(days=number) for number in range(90)]
    books.charge(*(ran(str(day), f"{day} 10:00", f"{day} 11:00") for day in days))
    books.at("2026-05-02")
    transfers.commit(actor=SYSTEM, tenant=campus.vision, amount=Decimal(1500), reference="lease:1", what="Lease")
    assert books.figures(grant, "spent", "committed", "available") == ("4500.00", "1500.00", "6000.00")
    assert burn.forecasts([grant], timezone.now())[grant.pk] == (50, 120, date(2026, 8, 30))


@pytest.mark.django_db(transaction=True)
def test_charging_again_at_once_or_after_a_rate_rise_changes_nothing(books, grant, monkeypatch):
    books.record(ran("a", "2026-03-02 10:00", "2026-03-02 20:00"))
    both_have_priced, write = threading.Barrier(2, timeout=20), Batch.write

    def charge():
        books.charge()
        connection.close()

    with monkeypatch.context() as patch:
        patch.setattr(Batch, "write", lambda batch: (both_have_priced.wait(), write(batch))[1])
        threads = [threading.Thread(target=charge) for _ in range(2)]
        for step in (threading.Thread.start, threading.Thread.join):
            list(map(step, threads))
    assert books.figures(grant, "spent") == "0.20"
    before = list(Line.objects.values()), list(Entry.objects.values())
    books.charge()
    books.rate("cpu", "9", starts=None)
    books.charge()
    assert (list(Line.objects.values()), list(Entry.objects.values())) == before


def test_pods_of_one_name_are_both_charged_and_one_with_no_node_is_not(books, grant):
    assert sightings.of_pod(pod("vision", "waiting"), second("2026-03-02"), True, True) is None
    first = ran("uid-1", "2026-03-02 10:00", "2026-03-02 10:10", name="train")
    books.charge(first, ran("uid-2", "2026-03-02 11:00", "2026-03-02 11:10", name="train"))
    assert Line.objects.get().hours == pytest.approx(20 / 60)


def test_a_childs_overrun_blocks_it_and_what_it_makes_but_not_its_sibling(books, campus):
    books.rate("cpu", "10")
    parent = books.grant(campus.physics, 150)
    first, sibling = books.grant(campus.vision, 100, source=parent), books.grant(campus.optics, 50, source=parent)
    books.charge(ran("a", "2026-03-02 00:00", "2026-03-02 16:00"), ran("b", "2026-03-02", "2026-03-02 02:00", "optics"))
    campus.tenant(campus.vision, "Team")
    assert [books.figures(grant, "available") for grant in (first, sibling, parent)] == ["-60.00", "30.00", "0.00"]
    # Physics has given all of its own away, so work in a namespace of its own would have nothing to draw on.
    assert books.held().keys() == {"Vision Lab", "Team", "Physics"}
