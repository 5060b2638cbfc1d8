"""The base of commands that an operator runs against an installation."""

import base64
from typing import Any

import yaml
from django.core.management.base import BaseCommand, CommandError
from django.db import DatabaseError
from redis import RedisError

from portal.operations.logs import without_secrets
from tenants.org.errors import TenureError


class OperatorCommand(BaseCommand):
    requires_system_checks: list[str] = []

    def execute(self, *arguments: Any, **options: Any) -> str | None:
        try:
            return super().execute(*arguments, **options)
        except (TenureError, OSError, DatabaseError, RedisError) as error:
            raise CommandError(without_secrets(str(error))) from error

    def tell(self, message: str) -> None:
        """On standard error, since standard output may be going to a file or to kubectl."""
        self.stderr.write(message, style_func=str)

    def print_secret(self, name: str, values: dict[str, str]) -> None:
        data = {key: base64.b64encode(value.encode()).decode() for key, value in values.items()}
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "data": data}
        self.stdout.write(yaml.safe_dump(secret, explicit_start=True))
