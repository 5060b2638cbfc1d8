"""The `tenure` command."""

import os
import sys
from pathlib import Path

import environ
from django.core.management import execute_from_command_line
from platformdirs import user_data_path

# Left in TENURE_DIR by `serve` and `demo` while they run, so that commands in another terminal find their Redis.
ADDRESSES = "addresses.env"
_ON_THEIR_OWN = (["serve"], ["demo"], ["test"], ["bench"])


def main() -> None:
    # Before anything is imported: elsewhere some of those imports would fail first, and less helpfully.
    if sys.argv[1:2] in (["demo"], ["serve"]) and sys.platform != "linux":
        sys.exit(
            "This runs on Linux only, where conda-forge builds the Kubernetes control plane. Run it in a Linux "
            "virtual machine or container, or under WSL 2."
        )
    addresses = Path(os.environ.get("TENURE_DIR") or user_data_path("tenure")) / ADDRESSES
    if sys.argv[1:2] not in _ON_THEIR_OWN and addresses.exists():
        environ.Env.read_env(addresses)  # what the shell sets wins
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "portal.settings")
    execute_from_command_line(sys.argv)
