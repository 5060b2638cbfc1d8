"""What an admission process does between calls: report that it is there, and keep its certificate current."""

import asyncio
import contextlib
import logging
import os
import signal
import socket
import time
from pathlib import Path

import orjson
from redis import RedisError
from redis.asyncio import Redis

from tenants.clusters import certificates
from tenants.quota.ledger import layout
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


class Upkeep:
    def __init__(self, redis_url: str, certificate: Certificate) -> None:
        self._redis = Redis.from_url(redis_url, socket_timeout=2, socket_connect_timeout=2)
        self._certificate, self.tally = certificate, tallies.Tally(tallies.ADMISSION)
        self._me = orjson.dumps([socket.gethostname(), os.getpid(), certificate.signer, certificate.expires])
        self.has_redis = self.had_redis = False

    async def run(self) -> None:
        while True:
            await self.report()
            await asyncio.sleep(tallies.REPORT_SECONDS if self.has_redis else 1)
            await asyncio.to_thread(self._certificate.renew)

    async def report(self) -> None:
        now = time.time()
        try:
            # First, so that the counts stay here for as long as Redis is away.
            await self._redis.zadd(tallies.SERVERS, {self._me: now})
            async with self._redis.pipeline(transaction=False) as pipeline:
                if not self.had_redis:  # workers then replace the secrets that errors may have shown before this start
                    pipeline.set(layout.ADMISSION_STARTED, now)
                pipeline.zremrangebyscore(tallies.SERVERS, 0, now - 3600)
                self.tally.empty_into(pipeline)
                await pipeline.execute()
            self.has_redis = self.had_redis = True
        except RedisError as error:
            if self.has_redis:
                log.warning("Redis is not answering, so growth is refused: %s", error)
            self.has_redis = False

    async def leave(self) -> None:
        with contextlib.suppress(RedisError):
            await self._redis.zrem(tallies.SERVERS, self._me)
        await self._redis.aclose()
