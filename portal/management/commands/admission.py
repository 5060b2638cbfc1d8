import json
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
        identity = settings.TENURE_TLS_DIR, _ADDRESS.hostname or "", settings.TENURE_DIR / "admission.pem"
        served = certificates.keep_served(*identity)
        os.environ["REDIS_URL"] = settings.REDIS_URL
        os.environ["TENURE_ADMISSION_SERVER"] = json.dumps([os.getpid(), *map(str, identity)])
        tls = f"--ssl-certificate={served}", f"--ssl-keyfile={served}"
        application = "portal.admission.app:application"
        self.serve(options, "--interface=asgi", "--loop=uvloop", *tls, "--factory", application)
