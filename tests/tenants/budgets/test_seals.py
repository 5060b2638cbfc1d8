"""The database guards the books against whatever goes round the actions."""

import pytest
from django.core.management import call_command
from django.db import IntegrityError, connection, transaction

from tenants.budgets.models import Entry, Line
from tests.tenants.budgets.books import ran


@pytest.fixture
def closed(books, campus):
    books.rate("cpu", "1")
    books.grant(campus.vision, 100)
    books.charge(ran("a", "2026-03-31 22:00", "2026-04-01 03:00"))
    books.close("2026-03")


def run(sql):
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.rowcount


@pytest.mark.parametrize("change", ["UPDATE {} SET amount = 1", "DELETE FROM {}"])
def test_posted_entries_and_closed_lines_cannot_be_changed_even_in_sql(closed, change):
    with pytest.raises(IntegrityError, match="append-only"):
        run(change.format("budgets_entry"))
    with pytest.raises(IntegrityError, match="closed statement never changes"):
        run(change.format("budgets_line"))
    assert run(change.format("budgets_entry") + " WHERE posted_at IS NULL") == 1
    assert run(change.format("budgets_line") + " WHERE month = '2026-04-01'") == 1


@pytest.mark.django_db(transaction=True)
def test_flush_empties_the_books_and_leaves_them_sealed(closed):
    call_command("flush", interactive=False)
    assert not Entry.objects.exists() and not Line.objects.exists()
    Entry.objects.create(kind="lease", amount=1, day="2026-04-01")
    with pytest.raises(IntegrityError):
        run("DELETE FROM budgets_entry")
