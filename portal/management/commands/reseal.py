from typing import Any

from portal.management.operating import OperatorCommand
from tenants.clusters.encryption import reseal


class Command(OperatorCommand):
    help = "Encrypt every stored secret with the first of TENURE_ENCRYPTION_KEYS."

    def handle(self, *_: Any, **options: Any) -> None:
        self.tell(f"Resealed {reseal()} secrets. The other keys are now needed only for older backups.")
