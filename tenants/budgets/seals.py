"""Triggers by which the database itself refuses to change a posted entry or a line of a closed statement."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import connection, transaction

# By table: which rows are sealed, and what the refusal says.
_SEALED = {
    "budgets_entry": ("OLD.posted_at IS NOT NULL", "The journal is append-only: post a correction."),
    "budgets_line": (
        "EXISTS (SELECT 1 FROM budgets_closing WHERE closed_at IS NOT NULL AND month >= OLD.month)",
        "A closed statement never changes: post a correction.",
    ),
}
_EVENTS = ("update", "delete")


def put_on() -> None:
    """SQLite drops a table's triggers when a migration rebuilds it, so such a migration calls this again."""
    with connection.cursor() as cursor:
        for table, (sealed, refusal) in _SEALED.items():
            if connection.vendor == "sqlite":
                for event in _EVENTS:
                    cursor.execute(
                        f"CREATE TRIGGER {table}_no_{event} BEFORE {event} ON {table} WHEN {sealed} "
                        f"BEGIN SELECT RAISE(ABORT, '{refusal}'); END"
                    )
            else:
                cursor.execute(
                    f"CREATE FUNCTION {table}_seal() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
                    f"IF {sealed} THEN RAISE integrity_constraint_violation USING MESSAGE = '{refusal}'; END IF; "
                    "RETURN COALESCE(NEW, OLD); END $$; "
                    f"CREATE TRIGGER seal BEFORE UPDATE OR DELETE ON {table} "
                    f"FOR EACH ROW EXECUTE FUNCTION {table}_seal()"
                )


def take_off() -> None:
    with connection.cursor() as cursor:
        for table in _SEALED:
            if connection.vendor == "sqlite":
                for event in _EVENTS:
                    cursor.execute(f"DROP TRIGGER {table}_no_{event}")
            else:
                cursor.execute(f"DROP FUNCTION {table}_seal CASCADE")


@contextmanager
def lifted() -> Iterator[None]:
    """Within one transaction, so no other connection ever finds them off."""
    with transaction.atomic():
        take_off()
        yield
        put_on()
