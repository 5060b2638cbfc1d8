from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand

from portal.local.processes import stop_signal
from tenants.sync.observer.service import observe


class Command(BaseCommand):
    help = "Watch clusters, keeping their ledgers true. A second observer stands by for the first."
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("clusters", nargs="*", help="default: all")

    def handle(self, *_: Any, clusters: list[str], **options: Any) -> None:
        observe(stop_signal(), clusters)
