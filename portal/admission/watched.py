"""Admission as it is served: it counts its answers, says whether it is ready, and keeps its certificate current."""

import asyncio
import contextlib
import logging
import os
import signal
import socket
import time
from pathlib import Path
from typing import Any

import orjson
from redis import RedisError
from redis.asyncio import Redis

from portal.admission.app import Admission, Message, Receive, Send
from tenants.clusters import certificates
from tenants.sync import tallies

log = logging.getLogger(__name__)


class Certificate:
    """The one that this process was started with. `server` is the process that starts workers again on SIGHUP."""

    def __init__(self, server: int, authority: str, host: str, file: str) -> None:
        self._server, self._identity = server, (Path(authority), host, Path(file))
        self._text = Path(file).read_text()
        [held] = certificates.parsed(self._text)
        self.signer, self.expires = certificates.signer_id(held), held.not_valid_after_utc.timestamp()

    def renew(self) -> None:
        """The server starts a worker with the new one, and only then lets this worker finish and stop."""
        try:
            text = certificates.keep_served(*self._identity).read_text()
        except (OSError, ValueError) as error:
            log.warning("The certificate cannot be renewed: %s", error)
            return
        if text != self._text:
            log.info("Taking up a new certificate")
            self._text = text
            os.kill(self._server, signal.SIGHUP)


class Watched(Admission):
    def __init__(self, redis_url: str, certificate: Certificate) -> None:
        super().__init__(redis_url)
        self._redis = Redis.from_url(redis_url, socket_timeout=2, socket_connect_timeout=2)
        self._certificate, self._tally = certificate, tallies.Tally(tallies.ADMISSION)
        self._me = orjson.dumps([socket.gethostname(), os.getpid(), certificate.signer, certificate.expires])
        self._has_redis = self._had_redis = False

    async def _answer(self, scope: Message, receive: Receive) -> tuple[int, Any]:
        if scope["method"] != "POST":
            if scope["path"] != "/readyz":
                return await super()._answer(scope, receive)
            # Replicas lose Redis together. Taken out of service, they would refuse what needs no ledger too, and the
            # API server's error would show the cluster's secret. So only one that never had it is held back.
            return 200 if self._had_redis else 503, {"redis": self._has_redis}
        started = time.perf_counter()
        status, answer = await super()._answer(scope, receive)
        if status != 200:
            kind, outcome = "other", "invalid"
        elif "response" not in answer:
            kind, outcome = "other", "allowed"
        elif answer["response"]["allowed"]:
            kind, outcome = "review", "allowed"
        else:
            kind, outcome = "review", "unavailable" if answer["response"]["status"]["code"] == 503 else "refused"
        self._tally.add(kind, outcome, time.perf_counter() - started)
        return status, answer

    async def _live(self, receive: Receive, send: Send) -> None:
        reporting = asyncio.create_task(self._keep_reporting())

        async def after_leaving(message: Message) -> None:
            if message["type"] == "lifespan.shutdown.complete":
                reporting.cancel()
                with contextlib.suppress(RedisError):
                    await self._redis.zrem(tallies.SERVERS, self._me)
                await self._redis.aclose()
            await send(message)

        await super()._live(receive, after_leaving)

    async def _keep_reporting(self) -> None:
        while True:
            await self.report()
            await asyncio.sleep(tallies.REPORT_SECONDS if self._has_redis else 1)
            await asyncio.to_thread(self._certificate.renew)

    async def report(self) -> None:
        now = time.time()
        try:
            # First, so that the counts stay here for as long as Redis is away.
            await self._redis.zadd(tallies.SERVERS, {self._me: now})
            async with self._redis.pipeline(transaction=False) as pipeline:
                pipeline.zremrangebyscore(tallies.SERVERS, 0, now - 3600)
                self._tally.empty_into(pipeline)
                await pipeline.execute()
            self._has_redis = self._had_redis = True
        except RedisError as error:
            if self._has_redis:
                log.warning("Redis is not answering, so growth is refused: %s", error)
            self._has_redis = False


def application() -> Watched:
    return Watched(os.environ["REDIS_URL"], Certificate(*orjson.loads(os.environ["TENURE_ADMISSION_SERVER"])))
