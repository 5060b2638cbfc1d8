from argparse import ArgumentParser, FileType
from typing import IO, Any

from django.core.management.base import CommandError

from portal.management.operating import OperatorCommand
from tenants.org.access import SYSTEM
from tenants.org.errors import TenureError
from tenants.sources.orgfile.apply import apply
from tenants.sources.orgfile.reading import MAX_BYTES


class Command(OperatorCommand):
    help = "Make the organisation match a YAML file, all or nothing, and print what changed."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=FileType("rb"), help="as `tenure export` writes it; - is standard input")
        parser.add_argument("--dry-run", action="store_true", help="print the differences and change nothing")
        parser.add_argument("--remove", action="store_true", help="remove what the file leaves out, but no namespace")

    def handle(self, *_: Any, file: IO[bytes], dry_run: bool, remove: bool, **options: Any) -> None:
        with file:
            text = file.read(MAX_BYTES + 1)
        try:
            outcome = apply(actor=SYSTEM, text=text, remove=remove, dry_run=dry_run)
        except TenureError as error:
            raise CommandError(f"{error.message}\nNothing was changed.") from error
        for change in (*outcome.changes, *outcome.kept):
            self.stdout.write(str(change))
        kept = f" Kept, though not as in the file: {len(outcome.kept)}." if outcome.kept else ""
        self.stdout.write(f"Changes {'that it would make' if dry_run else 'made'}: {len(outcome.changes)}.{kept}")
