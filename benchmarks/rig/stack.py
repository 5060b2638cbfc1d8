"""A Tenure of the benchmark's own, on PostgreSQL."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import django

from portal.local import stores
from portal.local.demo import Demo
from portal.local.processes import Processes, free_port
from portal.local.site import Site


@contextlib.contextmanager
def _scratch() -> Iterator[tuple[Path, str, Processes]]:
    with (
        tempfile.TemporaryDirectory(prefix="tenure-bench-") as name,
        stores.postgresql() as database,
        Processes(Path(name) / "logs") as processes,
    ):
        yield Path(name), database, processes


@contextlib.contextmanager
def running(sample: str = "empty") -> Iterator[Site]:
    """Every service, beside a real control plane."""
    with _scratch() as (directory, database, processes):
        demo = Demo(processes, directory, DATABASE_URL=database)
        demo.start(sample)
        yield Site(demo)


@contextlib.contextmanager
def in_process() -> Iterator[Processes]:
    """Django set up in this process, on a migrated database and a Redis. Import models only inside it."""
    with _scratch() as (directory, database, processes):
        redis = stores.start_redis(processes, directory, free_port())
        own = {"TENURE_DIR": str(directory), "DATABASE_URL": database, "REDIS_URL": redis}
        os.environ.update(own, DJANGO_SETTINGS_MODULE="portal.settings")
        django.setup()
        from django.core.management import call_command

        call_command("migrate", verbosity=0)
        yield processes
