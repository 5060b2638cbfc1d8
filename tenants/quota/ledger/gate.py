"""Admission's side of the ledger: check and reserve."""

import asyncio
from collections import defaultdict
from functools import cache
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
        "claims": dict[str, Any],  # about where a pod may run
        "unpaid": bool,  # the pod can run only where nobody is charged for it
        "dry_run": bool,
        "observe": bool,
    },
    total=False,
)
Refusal = dict[str, Any]
Answer = Literal[True] | Refusal
_Line = tuple[str, str]  # script, cluster


class Gate:
    """Sends everything that is asked while Redis is busy as one call, so a round trip is shared under load."""

    def __init__(self, url: str) -> None:
        # A repeated ask costs nothing extra, so one retry over a stale connection is safe.
        # Each use has a deadline of its own. The client's would cost a task for every call.
        self._redis = Redis.from_url(url, retry=Retry(NoBackoff(), 1), socket_timeout=None)
        self._script = cache(lambda name: self._redis.register_script(layout.script(name)))
        self._waiting: dict[_Line, list[tuple[object, asyncio.Future[Any]]]] = defaultdict(list)
        self._senders: dict[_Line, asyncio.Task[None]] = {}

    def ask(self, cluster: str, ask: Ask) -> asyncio.Future[Answer]:
        """Check and reserve. With no size only the claims are checked; with neither, the answer is the namespace's
        `holders`; with no namespace, only the secret is checked."""
        return self.run("reserve", cluster, ask)

    def run(self, script: str, cluster: str, ask: object) -> asyncio.Future[Any]:
        """The script gets a list of asks and answers each. Raises RedisError or TimeoutError if Redis does not."""
        answer, line = asyncio.get_running_loop().create_future(), (script, cluster)
        self._waiting[line].append((ask, answer))
        if line not in self._senders:
            self._senders[line] = asyncio.create_task(self._send(line))
        return answer

    async def _send(self, line: _Line) -> None:
        waiting, script, keys = self._waiting[line], self._script(line[0]), [layout.prefix(line[1])]
        while waiting:
            batch, waiting[:] = waiting[:LARGEST_BATCH], waiting[LARGEST_BATCH:]
            try:
                async with asyncio.timeout(TIMEOUT_SECONDS):
                    packed = await script(keys, [msgpack.packb([ask for ask, _ in batch])])
                for (_, future), answer in zip(batch, msgpack.unpackb(packed), strict=True):
                    if not future.done():
                        future.set_result(answer)
            except Exception as error:  # each waiting request fails, closed
                for _, future in batch:
                    if not future.done():
                        future.set_exception(error)
        del self._senders[line], self._waiting[line]

    async def record(self, cluster: str, refusal: dict[str, Any]) -> None:
        key = layout.prefix(cluster) + "refusals"
        async with asyncio.timeout(TIMEOUT_SECONDS), self._redis.pipeline(transaction=False) as pipeline:
            pipeline.rpush(key, orjson.dumps(refusal))
            pipeline.ltrim(key, -MOST_REFUSALS_KEPT, -1)
            await pipeline.execute()

    async def close(self) -> None:
        await self._redis.aclose()
