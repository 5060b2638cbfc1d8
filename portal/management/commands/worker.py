from argparse import ArgumentParser
from typing import Any

from celery import signals
from django.db import close_old_connections

from portal.celery import app
from portal.management.background import BackgroundCommand
from portal.operations import signs
from portal.operations.probes import Probes


class Command(BackgroundCommand):
    help = "Run a Celery worker, which pushes to ledgers and clusters and sends mail."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--threads", type=int, default=32, help="keep it above the number of clusters")

    def probes(self, options: dict[str, Any]) -> Probes:
        return Probes(signs.Worker(app))

    def run(self, options: dict[str, Any]) -> None:
        signals.task_prerun.connect(close_old_connections)
        alone = ["--without-gossip", "--without-mingle", "--without-heartbeat"]
        app.worker_main(["--quiet", "worker", "--pool=threads", f"--concurrency={options['threads']}", *alone])
