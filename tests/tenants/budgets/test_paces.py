"""Balances follow steady work to the cent, though its lines are not rewritten."""

import time
from datetime import date

import pytest
from django.db import transaction
from django.db.models import Sum
from hypothesis import Phase, example, given, settings
from hypothesis import strategies as st

from tenants.budgets import calendar, charging, splits, subtotals
from tenants.budgets.models import Entry, Line, Meter, Place
from tenants.budgets.sightings import Sighting
from tenants.org.access import SYSTEM
from tests.tenants.budgets.books import GIB, berlin, ran, second

MARCH, APRIL = date(2026, 3, 1), date(2026, 4, 1)


@pytest.fixture
def lines_wait(monkeypatch):
    """As in a large installation, where a steady place's turn comes once an hour."""
    monkeypatch.setattr(charging, "_stalest", lambda meter: [])


def running(uid, starts, namespace="vision", **size):
    """Seen in its second second."""
    return ran(uid, starts, starts, namespace, **size)._replace(ends=None, at=second(starts) + 1)


def goes_on(books, until):
    books.at(until)
    Meter.objects.update(seen_until=second(until))
    books.charge()


def test_a_steady_round_moves_the_balance_and_reads_no_record(books, campus, lines_wait, django_assert_max_num_queries):
    books.usual_rates()
    grant = books.grant(campus.vision, 100)
    books.charge(running("a", "2026-03-02 10:00", cpu=2000, memory=8 * GIB))
    with django_assert_max_num_queries(25) as sent:
        goes_on(books, "2026-03-02 11:30")
    assert books.figures(grant, "spent") == "0.12"
    assert not [query for query in sent if "budgets_usage" in query["sql"] or "budgets_line" in query["sql"]]


def test_the_lines_that_have_waited_longest_are_rewritten_in_turn(books, campus, monkeypatch):
    for name, value in {"FEW": 1, "SECONDS_FOR_EACH": 10**6, "BATCH": 1}.items():
        monkeypatch.setattr(charging, name, value)
    books.rate("cpu", "60")
    books.charge(running("a", "2026-03-02 10:00"), running("b", "2026-03-02 10:00", "optics"))
    for until, totals in (("10:44", ["0.02", "0.02"]), ("10:46", ["0.02", "46.00"]), ("10:47", ["46.00", "47.00"])):
        goes_on(books, f"2026-03-02 {until}")
        assert sorted(books.totals("namespace").values()) == totals


def test_a_pod_that_is_first_priced_in_its_first_second_gets_its_line_in_the_next_round(books, lines_wait):
    books.rate("cpu", "3600")
    books.charge(running("a", "2026-03-02 10:00")._replace(at=second("2026-03-02 10:00")))
    goes_on(books, "2026-03-02 10:00:05")
    assert books.totals("namespace") == {"vision": "5.00"}


def test_the_end_of_a_day_is_a_change_that_does_not_wait_for_a_steady_round(books, lines_wait):
    books.charge(running("a", "2026-03-02 10:00"))
    for until, expected in (("2026-03-03 00:00:00", False), ("2026-03-03 00:00:01", True)):
        Meter.objects.update(seen_until=second(until))
        assert charging.has_changes() == expected


def test_a_grant_that_runs_out_at_its_pace_hands_over_to_the_next_and_then_holds(books, campus, lines_wait):
    books.rate("cpu", "1")
    first, last = books.grant(campus.vision, 2, ends="2026-06-30"), books.grant(campus.vision, 3)
    books.charge(running("a", "2026-03-02 10:00"))
    goes_on(books, "2026-03-02 12:00")
    goes_on(books, "2026-03-02 13:00")
    assert (books.figures(first, "spent"), books.figures(last, "spent"), books.held()) == ("2.00", "1.00", {})
    goes_on(books, "2026-03-02 15:00")
    assert books.held().keys() == {"Vision Lab"}


def test_no_pace_reaches_into_a_month_that_was_closed_while_the_meter_was_blind(books, campus, lines_wait):
    books.rate("cpu", "1")
    grant = books.grant(campus.vision, 100)
    books.charge(running("a", "2026-03-31 10:00"))
    goes_on(books, "2026-03-31 12:00")
    books.at("2026-04-02")
    books.close("2026-03")
    Meter.objects.update(seen_until=second("2026-03-31 15:00"))
    books.charge()
    assert [(entry.day.month, entry.amount) for entry in grant.entries.filter(kind="usage").order_by("day")] == [
        (3, -2),
        (4, -3),
    ]


def journal_by_day():
    rows = Entry.objects.filter(kind="usage").values_list("grant", "day").annotate(total=Sum("amount"))
    return {(grant, day): total for grant, day, total in rows if total}


def check_the_kept_sums():
    for month in (MARCH, APRIL):
        lines = Line.objects.filter(month=month)
        assert subtotals.by_day(month, None) == subtotals.by_day(month, lines)
        for by in subtotals._GROUPS:
            added = [group._replace(hours=pytest.approx(group.hours)) for group in subtotals.of(month, lines, by)]
            assert sorted(subtotals.of(month, None, by)) == sorted(added)


steps = st.tuples(
    st.sampled_from([1, 37, 1800, 7000]),
    st.sampled_from(["wait", "wait", "run", "run", "end", "hand over", "new rate", "lose sight"]),
    st.integers(0, 5),
    st.integers(1, 64_000),
)


def test_after_any_round_the_journal_is_what_pricing_every_record_afresh_gives(books, campus, lines_wait):
    """In some hours in which a split starts, a rate rises, and a grant, a day and a month end."""
    books.rate("cpu", "0.7")
    books.rate("cpu", "1.371", "2026-03-31 22:13:09")
    books.rate("memory", "0.005", "2026-03-31 21:00")
    books.grant(campus.physics, 10**6, ends="2026-03-31")
    shares = [(books.grant(campus.vision, 10**6).pk, percent) for percent in ("33.33", "33.34")]
    starts_at = berlin("2026-03-31 20:40:01")
    splits.set_split(actor=SYSTEM, tenant=campus.vision, shares=shares, fallback="Overheads", starts_at=starts_at)

    def act(what, number, amount, pods, now):
        where = ("vision", "optics", "history")[number % 3], "pod", f"node-{number % 2}", False
        if what == "run":  # or resize
            size = f"cpu={amount},memory={amount * 2**22}"
            pods[number] = pods.get(number, Sighting(f"{number}-{now}", *where, "", now, None, now))._replace(size=size)
            books.record(pods[number]._replace(at=now))
        elif what == "end" and number in pods:
            books.record(pods.pop(number)._replace(ends=now - amount % 3, at=now))
        elif what == "hand over":
            held = books.holders.get(where[2], [])
            ended = [[starts, min(ends, now), holder] for starts, ends, holder in held]
            begun = [[now, now + amount, campus.physics.pk]] if number < 4 else []
            books.holders = books.holders | {where[2]: ended + begun}
        elif what == "new rate":
            books.rate("cpu", f"0.{amount}", None)
        Meter.objects.update(seen_until=now - (25 if what == "lose sight" else 0))

    @settings(max_examples=5, phases=[Phase.explicit, Phase.generate])
    @given(st.lists(steps, min_size=4, max_size=10))
    @example([(1, "run", n, 1234 * n + 7) for n in (0, 1, 2)] + [(1800, "wait", 0, 1)] * 9)
    @example([(1, "run", 0, 9999), (37, "hand over", 0, 900), *[(600, "wait", 0, 1)] * 2, (37, "end", 0, 2)])
    def check(history):
        pods, books.holders = {}, {}
        books.at("2026-03-31 20:00")
        with transaction.atomic():
            for seconds, *step in history:
                books.clock.shift(seconds)
                act(*step, pods, int(time.time()))
                books.charge()
                if step[0] != "lose sight":
                    booked = journal_by_day()
                    with transaction.atomic():
                        Place.objects.all().redo(calendar.start_of(MARCH))
                        books.charge()
                        assert journal_by_day() == booked
                        charged = Line.objects.exclude(grant=None).aggregate(sum=Sum("amount"))["sum"] or 0
                        assert -sum(booked.values()) == charged
                        transaction.set_rollback(True)
            check_the_kept_sums()
            transaction.set_rollback(True)

    check()
