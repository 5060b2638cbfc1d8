"""The base of commands that run a service with no port of its own."""

import logging
import os
import threading
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand

from portal.local.processes import LOOPBACK
from portal.operations.memory import settle_after
from portal.operations.probes import Probes

log = logging.getLogger(__name__)


def _log_crash(crash: threading.ExceptHookArgs) -> None:
    log.error("A thread ended in an error", exc_info=crash.exc_value)


class BackgroundCommand(BaseCommand):
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--health-host", default=LOOPBACK, help="default: %(default)s")
        parser.add_argument("--health-port", type=int, help="serve /healthz and /readyz there")

    def probes(self, options: dict[str, Any]) -> Probes:
        raise NotImplementedError

    def run(self, options: dict[str, Any]) -> None:
        raise NotImplementedError

    def handle(self, *_: Any, **options: Any) -> None:
        os.environ["CELERY_SKIP_CHECKS"] = "1"  # they load every page, and `migrate` has run them
        threading.excepthook = _log_crash
        logging.captureWarnings(True)
        settle_after("tenants.sync.tasks")
        if options["health_port"]:
            self.probes(options).serve(options["health_host"], options["health_port"])
        self.run(options)
