from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError

from portal.management.operating import OperatorCommand
from tenants.org.access import SYSTEM
from tenants.org.models import Tenant
from tenants.sources.orgfile.export import export


class Command(OperatorCommand):
    help = "Print the organisation as YAML: tenure export > organisation.yaml"

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--key", help="only the subtree of the tenant that has this key in the file")

    def handle(self, *_: Any, key: str | None, **options: Any) -> None:
        tenant = Tenant.objects.filter(slug=key).first() if key else None
        if key and not tenant:
            raise CommandError(f"No tenant has the key {key}.")
        self.stdout.write(export(SYSTEM, tenant), ending="")
