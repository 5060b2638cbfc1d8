from typing import Any

from django.core.management.base import BaseCommand

from tenants.clusters import install


class Command(BaseCommand):
    help = "Print what to apply to a cluster before registering it: tenure manifest | kubectl apply -f -"
    requires_system_checks: list[str] = []

    def handle(self, *_: Any, **options: Any) -> None:
        self.stdout.write(install.manifest(), ending="")
