"""Taking turns across processes, by a lock in Redis that outlives its holder by seconds at most."""

import contextlib
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta

from django.utils import timezone
from redis import RedisError

from tenants.org.pushes import WAITING_SECONDS
from tenants.org.store import redis

LOCK_SECONDS = 6
GATHER_SECONDS = 0.2


@contextlib.contextmanager
def turn(key: str) -> Iterator[str | None]:
    """Gives the turn's token, or at once None if someone else has the turn."""
    lock, token = redis().lock(key, timeout=LOCK_SECONDS, thread_local=False), secrets.token_hex(8)
    if not lock.acquire(blocking=False, token=token):
        yield None
        return
    done = threading.Event()

    def renew() -> None:
        while not done.wait(LOCK_SECONDS / 4):
            with contextlib.suppress(RedisError):
                lock.reacquire()

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield token
    finally:
        done.set()
        with contextlib.suppress(RedisError):
            lock.release()


def drain(name: str, has_work: Callable[[], bool], step: Callable[[], None], *, stream: str = "") -> None:
    """Do steps until no work is left, unless another worker is at it.

    That worker looks again after giving up its turn, so work that it was woken for meanwhile is never dropped.
    `stream` is the waiting key of a task that every write wakes. Its steps are spaced out, so that each serves many
    writes, and no message is sent for it during one.
    """
    while has_work():
        with turn(f"tenure:turn:{name}") as token:
            if token is None:
                return
            if not stream:
                step()
                continue
            started = time.monotonic()
            redis().set(stream, 1, ex=WAITING_SECONDS)
            try:
                step()
                if has_work():
                    time.sleep(max(0, started + GATHER_SECONDS - time.monotonic()))
            finally:
                redis().delete(stream)


def retry_time(failures: int, longest_seconds: int) -> datetime:
    return timezone.now() + timedelta(seconds=min(2 ** min(failures, 10), longest_seconds))
