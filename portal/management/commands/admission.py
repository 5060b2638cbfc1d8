import os
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings

from portal.management.granian import ServerCommand
from tenants.clusters import certificates

_ADDRESS = urlsplit(settings.TENURE_ADMISSION_URL)


class Command(ServerCommand):
    help = "Serve the admission webhook over TLS, for the address in TENURE_ADMISSION_URL."
    default_port = _ADDRESS.port or 443

    def handle(self, *_: Any, **options: Any) -> None:
        certificate, key = certificates.server_files(settings.TENURE_TLS_DIR, _ADDRESS.hostname or "")
        os.environ["REDIS_URL"] = settings.REDIS_URL
        tls = f"--ssl-certificate={certificate}", f"--ssl-keyfile={key}"
        self.serve(options, "--interface=asgi", "--loop=uvloop", *tls, "--factory", "portal.admission.app:application")
