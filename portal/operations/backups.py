"""A backup that either database can read: gzip of JSON lines, a header and then each table's rows.

It holds sealed secrets as they are, and neither keys nor sign-in sessions.
"""

import gzip
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby, islice
from typing import IO, Any

from django.apps import apps
from django.core.management.color import no_style
from django.db import DatabaseError, connection, models, transaction
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from tenants.clusters import encryption
from tenants.clusters.models import Cluster
from tenants.org import audit, queries
from tenants.org.access import SYSTEM
from tenants.org.errors import BadInput, RuleBroken
from tenants.org.models import Tenant, User
from tenants.org.pushes import needs_push

FORMAT = "tenure-backup-1"
BATCH = 2000
# Sessions are live credentials. The other two are made by `migrate`, and nothing of ours refers to them.
_LEFT_OUT = ("sessions", "contenttypes", "auth")


def _models() -> dict[str, type[models.Model]]:
    every = apps.get_models(include_auto_created=True)
    return {each._meta.label: each for each in every if each._meta.app_label not in _LEFT_OUT and not each._meta.proxy}


def _migrations() -> list[str]:
    loader = MigrationLoader(connection)
    return sorted(".".join(node) for node in loader.applied_migrations if node in loader.graph.nodes)


@contextmanager
def _one_moment() -> Iterator[None]:
    """Reads see one moment, and writers do not wait. On SQLite, `atomic` would take the write lock."""
    on_sqlite = connection.vendor == "sqlite"
    with connection.cursor() as cursor:
        cursor.execute("BEGIN DEFERRED" if on_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _sequence(cursor: Any, model: type[models.Model]) -> str:
    cursor.execute("SELECT pg_get_serial_sequence(%s, %s)", [f'"{model._meta.db_table}"', model._meta.pk.column])
    return cursor.fetchone()[0]


def _last_id(model: type[models.Model]) -> int:
    """Kept, so that a deleted row's id is not given out again: the journal still names deleted tenants by theirs."""
    if model._meta.auto_field is None:
        return 0
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [model._meta.db_table])
        else:
            cursor.execute("SELECT pg_sequence_last_value(%s)", [_sequence(cursor, model)])
        return cursor.fetchone()[0] or 0


def _set_last_id(model: type[models.Model], last: int) -> None:
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [model._meta.db_table])
            cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [model._meta.db_table, last])
        else:
            cursor.execute("SELECT setval(%s, %s)", [_sequence(cursor, model), last])


def write(file: IO[bytes]) -> int:
    """Gives the number of rows."""
    count, migrations = 0, _migrations()
    # Not Django's encoder, which drops a time's microseconds.
    encode = json.JSONEncoder(default=str, separators=(",", ":")).encode
    with _one_moment(), gzip.open(file, "wt", compresslevel=4, encoding="ascii") as out:
        tables = {
            label: {"columns": [field.attname for field in model._meta.fields], "last_id": _last_id(model)}
            for label, model in _models().items()
        }
        print(encode({"format": FORMAT, "at": timezone.now(), "migrations": migrations, "tables": tables}), file=out)
        for label, model in _models().items():
            rows = model._base_manager.order_by("pk").values_list(*(field.attname for field in model._meta.fields))
            for row in rows.iterator(BATCH):
                print(encode([label, *row]), file=out)
                count += 1
        print(encode(["", count]), file=out)  # a backup that failed halfway is closed too, but lacks this
    return count


def restore(file: IO[bytes]) -> int:
    """Into a migrated database that is still empty. All of it or, with an error, none. Gives the number of rows."""
    try:
        with gzip.open(file, "rt", encoding="ascii") as text, transaction.atomic():
            return _restore(map(json.loads, text))
    except (OSError, EOFError, zlib.error, ValueError, LookupError, TypeError) as error:
        raise BadInput(f"This is not a whole backup of Tenure, so nothing was restored: {error}") from error
    except DatabaseError as error:
        raise RuleBroken(f"The database refused the backup, so nothing was restored: {error}") from error


def _restore(lines: Iterator[Any]) -> int:
    header, known = next(lines, None), _models()
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise ValueError("its first line is not a backup's")
    if differing := sorted(set(header["migrations"]) ^ set(_migrations())):
        raise RuleBroken(
            f"Another version of Tenure made this backup (they differ in {differing[0]}). "
            "Restore it with that version, and then upgrade."
        )
    if User.objects.exists() or Cluster.objects.exists() or Tenant.objects.exclude(parent=None).exists():
        raise RuleBroken("This database is in use. Restore into an empty one, by DATABASE_URL or TENURE_DIR.")
    tables = [model._meta.db_table for model in known.values()]
    connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), tables, allow_cascade=True))

    count, stated = 0, None
    for label, rows in groupby(lines, key=lambda line: line[0]):
        if label:
            count += _insert(known[label], header["tables"][label]["columns"], rows)
        else:
            [(_, stated)] = rows
    if count != stated:
        raise ValueError("it ends early")
    for label, table in header["tables"].items():
        if table["last_id"]:
            _set_last_id(known[label], table["last_id"])
    encryption.require_readable()
    audit.record(SYSTEM, "backup.restored", None, f"The backup of {header['at']}", new={"rows": count})
    needs_push(queries.root())
    return count


def _insert(model: type[models.Model], columns: list[str], rows: Iterator[list[Any]]) -> int:
    count = 0
    while batch := [model(**dict(zip(columns, row[1:], strict=True))) for row in islice(rows, BATCH)]:
        count += len(model._base_manager.bulk_create(batch))
    return count
