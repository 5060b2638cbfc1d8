import os
import sys
import tempfile
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from portal.management.operating import OperatorCommand
from portal.operations import backups
from portal.operations.stores import Database


class Command(OperatorCommand):
    help = "Write a backup of the database while Tenure runs. It can be restored to SQLite or PostgreSQL."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", help="a new file, or - for standard output")

    def handle(self, *_: Any, file: str, **options: Any) -> None:
        if trouble := Database().trouble():
            raise CommandError(trouble)
        rows = backups.write(sys.stdout.buffer) if file == "-" else self._to_file(Path(file))
        self.tell(f"Backed up {rows:,} rows. The encryption key is not among them: keep it too, in another place.")

    def _to_file(self, path: Path) -> int:
        """The name appears only once the backup is whole and on disk."""
        if path.exists():
            raise CommandError(f"{path} exists already. Name a new file.")
        with tempfile.NamedTemporaryFile(dir=path.parent) as draft:
            rows = backups.write(draft.file)
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
        return rows
