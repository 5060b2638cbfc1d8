from argparse import ArgumentParser
from typing import Any

from django.conf import settings
from django.utils import timezone

from portal.management.operating import OperatorCommand
from tenants.sync import authority


class Command(OperatorCommand):
    help = "Show the authority behind admission's certificate, or take the next of the three steps that replace it."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("action", nargs="?", choices=["show", "next"], default="show")
        parser.add_argument("--secret", metavar="NAME", help="print a Secret for `kubectl replace`, and write no file")
        parser.add_argument(
            "--settle",
            type=int,
            metavar="SECONDS",
            default=authority.SETTLE_SECONDS,
            help="how long changed files can take to reach every worker (default: %(default)s)",
        )

    def handle(self, *_: Any, action: str, secret: str | None, settle: int, **options: Any) -> None:
        files = authority.read(settings.TENURE_TLS_DIR)
        if action == "next":
            files = authority.advance(files, timezone.now(), settle)
        if secret:
            self.print_secret(secret, files)
        elif action == "next":
            authority.write(settings.TENURE_TLS_DIR, files)
        self.tell(authority.stage(files).value)
