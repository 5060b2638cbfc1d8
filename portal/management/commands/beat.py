import os
from typing import Any

from django.core.management.base import BaseCommand

from portal.celery import app


class Command(BaseCommand):
    help = "Run Celery beat, which starts the sweep every few seconds."
    requires_system_checks: list[str] = []

    def handle(self, *_: Any, **options: Any) -> None:
        os.environ["CELERY_SKIP_CHECKS"] = "1"  # they load every page, and `migrate` has run them
        app.start(["--quiet", "beat"])
