from argparse import ArgumentParser
from typing import Any

from portal.local.processes import stop_signal
from portal.management.background import BackgroundCommand
from portal.operations import signs
from portal.operations.probes import Probes
from tenants.sync.observer.service import observe


class Command(BackgroundCommand):
    help = "Watch clusters, keeping their ledgers true. A second observer stands by for the first."

    def add_arguments(self, parser: ArgumentParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("clusters", nargs="*", help="default: all")

    def probes(self, options: dict[str, Any]) -> Probes:
        return Probes(signs.Observer(options["clusters"]))

    def run(self, options: dict[str, Any]) -> None:
        observe(stop_signal(), options["clusters"])
