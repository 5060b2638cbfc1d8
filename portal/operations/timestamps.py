"""Reading PostgreSQL's times with the standard library. Django's own loader is in Python, and five times as slow."""

from datetime import UTC, datetime
from typing import Any

from django.db.backends.signals import connection_created
from django.dispatch import receiver
from psycopg.abc import Buffer
from psycopg.adapt import Loader


class InUTC(Loader):
    timezone = UTC  # the session's. Django puts its own loader back for a connection that has another

    def load(self, data: Buffer) -> datetime:
        return datetime.fromisoformat(str(data, "ascii")).astimezone(UTC)


@receiver(connection_created)
def install(connection: Any, **_: object) -> None:
    connection.connection.adapters.register_loader("timestamptz", InUTC)
