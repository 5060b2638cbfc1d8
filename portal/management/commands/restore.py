import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import call_command
from django.db import connection

from portal.management.operating import OperatorCommand
from portal.operations import backups


class Command(OperatorCommand):
    help = "Restore a backup into an empty database. It needs the encryption key that was in use then."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", help="what `tenure backup` wrote, or - for standard input")

    def handle(self, *_: Any, file: str, **options: Any) -> None:
        with sys.stdin.buffer if file == "-" else Path(file).open("rb") as backup:
            if not connection.introspection.table_names():
                call_command("migrate", verbosity=0)
            rows = backups.restore(backup)
        self.tell(f"Restored {rows:,} rows. Start the services, and then run `tenure doctor`.")
