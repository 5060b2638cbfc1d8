from typing import Any

from portal.management.granian import ServerCommand


class Command(ServerCommand):
    help = "Serve the dashboard and the REST API over HTTP."
    default_port = 8000

    def handle(self, *_: Any, **options: Any) -> None:
        self.serve(options, "--interface=wsgi", "--blocking-threads=8", "--log-level=error", "portal.wsgi:application")
