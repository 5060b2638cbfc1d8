from typing import Any

from portal.celery import app
from portal.management.background import BackgroundCommand
from portal.operations import signs
from portal.operations.probes import Probes


class Command(BackgroundCommand):
    help = "Run Celery beat, which starts the sweep every few seconds."

    def probes(self, options: dict[str, Any]) -> Probes:
        return Probes(signs.Beat(), needs_database=False)

    def run(self, options: dict[str, Any]) -> None:
        app.start(["--quiet", "beat"])
