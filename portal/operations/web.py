"""The web service's probes and metrics, and the count and log of its requests."""

import hmac
import logging
import threading
import time
from collections.abc import Callable

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from prometheus_client import CONTENT_TYPE_LATEST

from portal.operations import metrics
from portal.operations.stores import Database, optional_redis
from tenants.sync import tallies

log = logging.getLogger(__name__)


class Watched:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self._next, self._database, self._redis = get_response, Database(), optional_redis()
        self._own = {"/healthz": self._alive, "/readyz": self._ready, "/metrics": self._metrics}
        self._tally, self._lock, self._report_at = tallies.Tally(tallies.WEB), threading.Lock(), 0.0

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if own := self._own.get(request.path):
            self._report()
            return own(request)
        started = time.perf_counter()
        response = self._next(request)
        seconds, status = time.perf_counter() - started, response.status_code
        door = "api" if request.path.startswith("/api/") else "pages"
        with self._lock:
            self._tally.add(door, "429" if status == 429 else f"{status // 100}xx", seconds)
        if settings.TENURE_LOG_REQUESTS:
            fields = {"status": status, "seconds": round(seconds, 4)}
            log.info("%s %s", request.method, request.path[:300], extra={"fields": fields})
        if time.monotonic() > self._report_at:
            self._report()
        return response

    def _report(self) -> None:
        if not self._redis.is_resting:
            self._report_at = time.monotonic() + tallies.REPORT_SECONDS
            with self._redis.trying(), self._redis.client.pipeline(transaction=False) as pipeline:
                with self._lock:
                    self._tally.empty_into(pipeline)
                pipeline.execute()

    def _alive(self, request: HttpRequest) -> HttpResponse:
        return JsonResponse({})

    def _ready(self, request: HttpRequest) -> HttpResponse:
        """Pages and writes work without Redis, so it has no say."""
        trouble = self._database.trouble()
        return JsonResponse({"trouble": trouble}, status=503 if trouble else 200)

    def _metrics(self, request: HttpRequest) -> HttpResponse:
        if not settings.TENURE_METRICS_TOKEN:
            return JsonResponse({"trouble": "Metrics are off until TENURE_METRICS_TOKEN is set."}, status=404)
        given = request.headers.get("Authorization", "").encode()
        if not hmac.compare_digest(given, f"Bearer {settings.TENURE_METRICS_TOKEN}".encode()):
            challenge = {"WWW-Authenticate": "Bearer"}
            return JsonResponse({"trouble": "Give the metrics token."}, status=401, headers=challenge)
        body = metrics.exposition(has_database=not self._database.trouble())
        return HttpResponse(body, content_type=CONTENT_TYPE_LATEST, headers={"Cache-Control": "no-store"})
