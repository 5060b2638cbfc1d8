"""Django's own `flush`, which on SQLite deletes row by row, and so would be refused by the journal."""

from typing import Any

from django.core.management.commands import flush

from tenants.budgets import seals


class Command(flush.Command):
    def handle(self, **options: Any) -> None:
        with seals.lifted():
            super().handle(**options)
