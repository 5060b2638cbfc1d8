import os
from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand

from portal.celery import app


class Command(BaseCommand):
    help = "Run a Celery worker, which pushes to ledgers and clusters and sends mail."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--threads", type=int, default=32, help="keep it above the number of clusters")

    def handle(self, *_: Any, threads: int, **options: Any) -> None:
        os.environ["CELERY_SKIP_CHECKS"] = "1"  # they load every page, and `migrate` has run them
        alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
        app.worker_main(["--quiet", "worker", "--pool=threads", f"--concurrency={threads}", *alone])
