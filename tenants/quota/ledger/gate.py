"""Admission's side of the ledger: check and reserve."""

import asyncio
import time
from collections import defaultdict
from typing import Any, Literal, TypedDict

import msgpack
import orjson
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from tenants.quota.ledger import layout
from tenants.quota.sizes import Size

TIMEOUT_SECONDS = 2
LARGEST_BATCH = 256
MOST_REFUSALS_KEPT = 2000

Ask = TypedDict(
    "Ask",
    {
        "secret": str,
        "kind": str,
        "namespace": str,
        "name": str,
        "uid": str,
        "size": Size,
        "base": int,  # the resourceVersion that an update is made against; 0 for a create
        "unstated": list[str],
        "class": str,
        "dry_run": bool,
        "observe": bool,
    },
    total=False,
)
Refusal = dict[str, Any]
Answer = Literal[True] | Refusal


class Gate:
    """Sends everything that is asked while Redis is busy as one call, so a round trip is shared under load."""

    def __init__(self, url: str) -> None:
        # A repeated ask costs nothing extra, so one retry over a stale connection is safe.
        self._redis = Redis.from_url(url, retry=Retry(NoBackoff(), 1))
        self._reserve = self._redis.register_script(layout.script("reserve"))
        self._waiting: dict[str, list[tuple[Ask, asyncio.Future[Answer]]]] = defaultdict(list)
        self._senders: dict[str, asyncio.Task[None]] = {}

    def ask(self, cluster: str, ask: Ask) -> asyncio.Future[Answer]:
        """An ask with only a secret checks that alone. Raises RedisError or TimeoutError if Redis does not answer."""
        answer = asyncio.get_running_loop().create_future()
        self._waiting[cluster].append((ask, answer))
        if cluster not in self._senders:
            self._senders[cluster] = asyncio.create_task(self._send(cluster))
        return answer

    async def _send(self, cluster: str) -> None:
        waiting = self._waiting[cluster]
        while waiting:
            batch, waiting[:] = waiting[:LARGEST_BATCH], waiting[LARGEST_BATCH:]
            try:
                async with asyncio.timeout(TIMEOUT_SECONDS):
                    packed = await self._reserve([layout.prefix(cluster)], [msgpack.packb([ask for ask, _ in batch])])
                for (_, future), answer in zip(batch, msgpack.unpackb(packed), strict=True):
                    if not future.done():
                        future.set_result(answer)
            except Exception as error:  # each waiting request fails, closed
                for _, future in batch:
                    if not future.done():
                        future.set_exception(error)
        del self._senders[cluster], self._waiting[cluster]

    async def record(self, cluster: str, refusal: dict[str, Any]) -> None:
        key = layout.prefix(cluster) + "refusals"
        async with asyncio.timeout(TIMEOUT_SECONDS), self._redis.pipeline(transaction=False) as pipeline:
            pipeline.rpush(key, orjson.dumps(refusal))
            pipeline.ltrim(key, -MOST_REFUSALS_KEPT, -1)
            await pipeline.execute()

    async def note_start(self) -> None:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            await self._redis.set(layout.ADMISSION_STARTED, time.time())

    async def close(self) -> None:
        await self._redis.aclose()
