"""The base of commands that need the source checkout: tests, linters and benchmarks are not in the wheel."""

import os
import subprocess
import sys
from pathlib import Path

from django.conf import settings
from django.core.management.base import BaseCommand


class CheckoutCommand(BaseCommand):
    """Passes its arguments on untouched."""

    def steps(self, arguments: list[str]) -> list[list[str]]:
        raise NotImplementedError

    def run_from_argv(self, argv: list[str]) -> None:
        if not (settings.BASE_DIR / "requirements-dev.txt").exists():
            sys.exit(f"This needs Tenure's source. Clone the repository, and there use ./run {argv[1]}.")
        environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        del environment["DJANGO_SETTINGS_MODULE"]
        for step in self.steps(argv[2:]):
            if status := subprocess.call(step, cwd=settings.BASE_DIR, env=environment):
                sys.exit(status)
