"""The connection to Redis, for code that may block."""

from functools import cache
from typing import Any

from django.conf import settings
from redis import Redis
from redis.backoff import NoBackoff
from redis.retry import Retry


@cache
def _client(url: str) -> Redis:
    return Redis.from_url(url, socket_connect_timeout=1, socket_timeout=5, retry=Retry(NoBackoff(), 1))


def redis() -> Any:
    """Untyped, because the client's annotations mix its blocking and asyncio forms."""
    return _client(settings.REDIS_URL)
