"""Whether the database and Redis can be used, and a Redis client for work that can be done without."""

import contextlib
import time
from collections.abc import Iterator
from functools import cache
from typing import Any

from django.conf import settings
from django.db import DatabaseError, InterfaceError, connection
from django.db.migrations.executor import MigrationExecutor
from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

from tenants.quota.ledger.connection import redis

PATIENCE_SECONDS = 0.25
REST_SECONDS = 5


class Database:
    def __init__(self) -> None:
        self._migrated = False

    def trouble(self) -> str:
        try:
            with connection.cursor() as cursor:
                cursor.execute("SELECT 1")
            if not self._migrated:
                executor = MigrationExecutor(connection)
                self._migrated = not executor.migration_plan(executor.loader.graph.leaf_nodes())
        except (DatabaseError, InterfaceError):
            connection.close()
            return "The database is not answering."
        return "" if self._migrated else "The database lacks migrations."


def redis_trouble() -> str:
    try:
        redis().ping()
    except RedisError:
        return "Redis is not answering."
    return ""


class OptionalRedis:
    """It waits only a moment, and after a failure is left alone for a while, so that requests stay quick."""

    def __init__(self, url: str) -> None:
        waits = {"socket_timeout": PATIENCE_SECONDS, "socket_connect_timeout": PATIENCE_SECONDS}
        self.client: Any = Redis.from_url(url, retry=Retry(NoBackoff(), 0), **waits)
        self._rests_until = 0.0

    @property
    def is_resting(self) -> bool:
        return time.monotonic() < self._rests_until

    @contextlib.contextmanager
    def trying(self) -> Iterator[None]:
        try:
            yield
        except RedisError:
            self._rests_until = time.monotonic() + REST_SECONDS


_optional = cache(OptionalRedis)


def optional_redis() -> OptionalRedis:
    return _optional(settings.REDIS_URL)
