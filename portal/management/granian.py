"""The base of commands that become a web server."""

import os
import sys
from argparse import ArgumentParser
from typing import Any, NoReturn

from django.conf import settings
from django.core.management.base import BaseCommand

from portal.local.processes import LOOPBACK, SOURCE, python


class ServerCommand(BaseCommand):
    requires_system_checks: list[str] = []
    default_port: int

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default=LOOPBACK, help="the address to listen on (default: %(default)s)")
        parser.add_argument("--port", type=int, default=self.default_port, help="default: %(default)s")
        parser.add_argument("--workers", type=int, default=1, help="processes (default: %(default)s)")

    def serve(self, options: dict[str, Any], *arguments: object) -> NoReturn:
        common = [f"--{name}={options[name]}" for name in ("host", "port", "workers")]
        common += ["--no-ws", "--respawn-failed-workers", "--workers-kill-timeout=3"]
        common += [f"--log-config={settings.LOGGING_FILE}"]
        os.environ["TENURE_DIR"] = str(settings.TENURE_DIR)
        os.chdir(SOURCE)
        os.execv(sys.executable, [str(part) for part in python("granian", *common, *arguments)])
