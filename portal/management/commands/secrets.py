import secrets
from argparse import ArgumentParser
from typing import Any

from cryptography.fernet import Fernet

from portal.management.operating import OperatorCommand
from tenants.sync import authority


class Command(OperatorCommand):
    help = "Print new keys and a new authority for the Helm chart: tenure secrets | kubectl create -f -"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--prefix", default="tenure", help="of the two Secrets' names (default: %(default)s)")

    def handle(self, *_: Any, prefix: str, **options: Any) -> None:
        keys = {
            "SECRET_KEY": secrets.token_urlsafe(50),
            "TENURE_ENCRYPTION_KEYS": Fernet.generate_key().decode(),
            "TENURE_METRICS_TOKEN": secrets.token_hex(24),
        }
        self.print_secret(f"{prefix}-keys", keys)
        self.print_secret(f"{prefix}-authority", authority.fresh())
