"""Closing months, and what statements show and export. A core costs one an hour here."""

import csv
import io
from datetime import date
from decimal import Decimal

import openpyxl
import pytest
from django.utils import timezone

from tenants.budgets import closing, exports, grants, statements
from tenants.budgets.models import Line
from tenants.budgets.statements import GROUPINGS, Statement
from tenants.lifecycle.tenants import delete_tenant, move_tenant
from tenants.org.access import SYSTEM
from tenants.org.actions.tree import rename_tenant
from tenants.org.errors import Forbidden, RuleBroken
from tests.cast import acting
from tests.tenants.budgets.books import GIB, ran, second

MARCH = date(2026, 3, 1)


@pytest.fixture
def grant(books, campus):
    books.rate("cpu", "1")
    made = books.grant(campus.physics, 100)
    books.charge(ran("a", "2026-03-30 22:00", "2026-03-31 03:00"), ran("b", "2026-03-02", "2026-03-02 02:00", "optics"))
    books.at("2026-04-02")
    return made


def statement(month=202603, actor=SYSTEM, **narrowing):
    return Statement.of(actor, month, timezone.now(), **narrowing)


def test_a_month_is_open_then_in_review_then_closed(books, campus, grant):
    with pytest.raises(RuleBroken, match="has not ended"):
        books.close("2026-04")
    with pytest.raises(Forbidden):
        closing.close_month(actor=acting(campus.bursar), first_day=MARCH)
    books.at("2026-05-02")
    with pytest.raises(RuleBroken, match="close March 2026 first"):
        books.close("2026-04")
    books.record(ran("c", "2026-05-02 00:00", "2026-05-02 00:01"))
    closing.close_month(actor=acting(campus.person("treasurer", "finance", campus.root)), first_day=MARCH)
    assert [month.state for month in closing.all_months(timezone.now())] == ["open", "review", "closing"]
    books.charge()
    assert statement().month.state == "closed"
    with pytest.raises(RuleBroken, match="closed up to 1 April 2026"):
        books.rate("memory", "1", "2026-03-31")


def test_what_the_review_finds_must_be_accepted(books, grant):
    books.charge(ran("c", "2026-03-05 00:00", "2026-03-05 04:00", "history", cpu=1000, memory=GIB))
    review = statement().review(timezone.now())
    assert [(use.resource, use.hours) for use in review.unpriced] == [("memory", 4)]
    assert [(use.tenant_name, use.amount) for use in review.unfunded] == [("History", 4)]
    with pytest.raises(RuleBroken, match="found unpriced use, unfunded use"):
        closing.close_month(actor=SYSTEM, first_day=MARCH)


def test_a_closed_statement_never_changes_and_late_data_corrects_the_open_month(books, campus, grant):
    running = ran("running", "2026-03-31 20:00", "2026-04-02")._replace(ends=None)
    books.charge(running, ran("unfunded", "2026-03-05 00:00", "2026-03-05 04:00", "history"))
    books.close("2026-03")
    closed = exports.as_csv(statement())

    books.grant(campus.history, 100)
    grants.change_grant(actor=SYSTEM, grant=grant, name="Renamed")
    rename_tenant(actor=SYSTEM, tenant=campus.vision, name="Sight")
    ended_early = running._replace(ends=second("2026-03-31 23:00"))
    for _ in range(2):
        books.charge(ended_early, ran("late", "2026-03-10 00:00", "2026-03-10 06:00", "optics"))
    assert exports.as_csv(statement()) == closed
    april = statement(202604)
    assert [(line.namespace, line.period, line.amount) for line in april.lines] == [
        ("optics", MARCH, 6),
        ("vision", MARCH, -1),
    ]
    assert april.costs("day")[-1][1:] == ("Late data for closed months", 5)
    assert books.figures(grant, "spent") == "16.00"
    assert grant.entries.get(note__startswith="Late data for March 2026").amount == -5


def test_history_stays_with_the_branch_in_which_it_happened(books, campus, grant):
    move_tenant(actor=SYSTEM, tenant=campus.vision, parent=campus.humanities)
    campus.optics_ns.delete()
    delete_tenant(actor=SYSTEM, tenant=campus.optics)
    books.close("2026-03")
    readers = (campus.head, campus.leader, campus.historian, campus.visitor)
    assert [statement(actor=acting(user)).totals().total for user in readers] == [7, 5, 0, 0]
    assert [cost.label for cost in statement().costs("tenant")] == ["Vision Lab", "Optics"]


@pytest.mark.parametrize("by", GROUPINGS)
def test_every_grouping_adds_up_to_the_total(books, grant, by):
    books.charge(
        *(ran(f"{day}", f"2026-03-{day} 10:00:00", f"2026-03-{day} 10:00:25", "history") for day in range(10, 20))
    )
    assert sum(cost.amount for cost in statement().costs(by)) == statement().totals().use == Decimal("7.07")


def test_a_line_leads_to_its_own_pods(books, campus, grant):
    books.holders = {"owned": [[0, second("2026-03-05 01:00"), campus.vision.pk]]}
    books.charge(
        ran("c", "2026-03-05 00:00", "2026-03-05 04:00", node="owned"), ran("g", "2026-03-05", "2026-03-06", guest=True)
    )
    found = {
        line.treatment: [(record.name, record.hours) for record in statements.behind(line, 0, 10)]
        for line in Line.objects.filter(namespace="vision")
    }
    assert found == {"grant": [("a", 5), ("c", 3)], "held": [("c", 1)], "guest": [("g", 24)]}


def test_files_add_up_and_keep_what_people_typed_as_text(books, campus, grant):
    rename_tenant(actor=SYSTEM, tenant=campus.vision, name="@SUM(A1)")
    grants.change_grant(actor=SYSTEM, grant=grant, name='=1+1,"é"\uffff', reference="007")
    books.at("2026-03-31 12:00")
    grants.correct(actor=SYSTEM, grant=grant, amount="2.50", reason="-2+3")
    books.at("2026-04-02")
    books.close("2026-03")

    rows = list(csv.DictReader(io.StringIO(exports.as_csv(statement()).decode("utf-8-sig"))))
    assert (rows[0]["Tenant"], rows[0]["Paid by"], rows[2]["Note"]) == ("'@SUM(A1)", '\'=1+1,"é"\uffff', "'-2+3")
    assert [row["Amount"] for row in rows] == ["5.00", "2.00", "-2.50"]
    assert statement().totals().total == Decimal("4.50")

    headings, *cells = openpyxl.load_workbook(io.BytesIO(exports.as_xlsx(statement()))).active.rows
    first = {heading.value: (cell.value, cell.data_type) for heading, cell in zip(headings, cells[0], strict=True)}
    assert [first[name] for name in ("Paid by", "Grant reference", "Amount")] == [
        ('=1+1,"é"\ufffd', "s"),
        ("007", "s"),
        (5, "n"),
    ]
