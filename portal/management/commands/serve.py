import os
from argparse import ArgumentParser
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings

from portal.local import stores
from portal.local.processes import LOOPBACK, Processes, listening
from portal.local.services import Ports, Services
from portal.management.stack import StackCommand


class Command(StackCommand):
    help = "Run every service on this machine, for real clusters. Without REDIS_URL it starts a Redis too."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default=LOOPBACK, help="the dashboard's address (default: %(default)s)")
        parser.add_argument("--port", type=int, default=8000, help="the dashboard's port (default: %(default)s)")
        parser.add_argument("--admission-host", default=LOOPBACK, help="admission's address (default: %(default)s)")
        parser.add_argument("--admission-port", type=int, help="default: the one in TENURE_ADMISSION_URL")

    def directory(self, options: dict[str, Any]) -> Path:
        return settings.TENURE_DIR

    def start(self, processes: Processes, directory: Path, options: dict[str, Any]) -> Services:
        host, port = options["host"], options["port"]
        admission = options["admission_host"], options["admission_port"] or urlsplit(settings.TENURE_ADMISSION_URL).port
        url = os.environ.get("TENURE_URL", f"http://{LOOPBACK}:{port}")
        self.progress("Preparing Redis and the database")
        redis_url = os.environ.get("REDIS_URL") or stores.start_redis(processes, directory, Ports(directory)("redis"))
        services = Services(processes, {"TENURE_DIR": str(directory), "TENURE_URL": url, "REDIS_URL": redis_url})
        services.run("migrate")
        self.progress("Starting the services")
        services.start("admission", "admission", "--host", admission[0], "--port", admission[1] or 443)
        services.start("web", "web", "--host", host, "--port", port)
        services.start_background()
        processes.wait_for(
            "the services", lambda: listening(port, host) and listening(admission[1] or 443, admission[0])
        )
        self.console.print(f"\nTenure is ready at {url}", style="bold green")
        self.console.print(f"Clusters must be able to reach {settings.TENURE_ADMISSION_URL}")
        self.console.print("To make the first operator: tenure createsuperuser\n")
        return services
