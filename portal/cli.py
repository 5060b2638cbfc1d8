"""The `tenure` command."""

import os
import sys

from django.core.management import execute_from_command_line


def main() -> None:
    # Before anything is imported: elsewhere some of those imports would fail first, and less helpfully.
    if sys.argv[1:2] in (["demo"], ["serve"]) and sys.platform != "linux":
        sys.exit(
            "This runs on Linux only, where conda-forge builds the Kubernetes control plane. Run it in a Linux "
            "virtual machine or container, or under WSL 2."
        )
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "portal.settings")
    execute_from_command_line(sys.argv)
