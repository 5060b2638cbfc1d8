"""Liveness and readiness for the services that have no port of their own.

A service is ready while it is seen to do its work. It is dead only when it has long done none though it had all that it
needs: a restart does not mend a database that is down.
"""

import logging
import threading
import time
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Protocol

import orjson

from portal.operations.stores import Database, redis_trouble

log = logging.getLogger(__name__)
ROUND_SECONDS = 5


class Work(Protocol):
    patience_seconds: float

    def trouble(self) -> str:
        """Why it does not seem to be getting done; empty if it does."""


class Probes:
    def __init__(self, work: Work, needs_database: bool = True) -> None:
        self._work, self._well_at, self.trouble = work, time.monotonic(), "It is starting."
        self._needs: list[Callable[[], str]] = [redis_trouble, *([Database().trouble] if needs_database else [])]

    def look(self) -> None:
        lacking = " ".join(filter(None, (need() for need in self._needs)))
        self.trouble = lacking or self._work.trouble()
        if lacking or not self.trouble:
            self._well_at = time.monotonic()

    @property
    def alive(self) -> bool:
        return time.monotonic() - self._well_at < self._work.patience_seconds

    @property
    def ready(self) -> bool:
        return self.alive and not self.trouble

    def serve(self, host: str, port: int) -> None:
        """From threads of its own. A probe gets what was last found, so it never waits on what is being checked."""
        probes = self

        class Handler(BaseHTTPRequestHandler):
            timeout = 5

            def do_GET(self) -> None:
                well = {"/healthz": probes.alive, "/readyz": probes.ready}.get(self.path)
                self.send_response(404 if well is None else 200 if well else 503)
                self.send_header("Content-Type", "application/json")
                self.end_headers()
                self.wfile.write(orjson.dumps({"trouble": probes.trouble}))

            def log_message(self, *_: Any) -> None:
                """Probes come every few seconds."""

        for loop in (ThreadingHTTPServer((host, port), Handler).serve_forever, self._keep_looking):
            threading.Thread(target=loop, daemon=True).start()

    def _keep_looking(self) -> None:
        while True:
            try:
                self.look()
            except Exception:  # a store that fails between two steps, say: the next look will tell
                log.exception("Checking this service's health failed")
                self.trouble = "Its health could not be checked."
            time.sleep(1 if self.trouble else ROUND_SECONDS)
