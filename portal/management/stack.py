"""The base of commands that start several services and keep them running."""

import contextlib
import signal
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandError
from rich.console import Console

from portal.cli import ADDRESSES
from portal.local.processes import Processes, StackError, stop_signal
from portal.local.services import Services, claimed, supervise
from tenants.org.secret_files import write_private


@contextlib.contextmanager
def _published(directory: Path, services: Services) -> Iterator[None]:
    names = services.environment.keys() & {"REDIS_URL", "TENURE_URL", "TENURE_ADMISSION_URL"}
    file = write_private(directory / ADDRESSES, "".join(f"{name}={services.environment[name]}\n" for name in names))
    try:
        yield
    finally:
        file.unlink()


class StackCommand(BaseCommand):
    requires_system_checks: list[str] = []
    console = Console(highlight=False, markup=False, soft_wrap=True)

    def directory(self, options: dict[str, Any]) -> Path:
        raise NotImplementedError

    def start(self, processes: Processes, directory: Path, options: dict[str, Any]) -> Services:
        raise NotImplementedError

    def progress(self, step: str) -> None:
        self.console.print(f"· {step} ...", style="dim")

    def handle(self, *_: Any, **options: Any) -> None:
        directory = self.directory(options).resolve()
        # While starting, a signal should interrupt whatever is being waited for.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.default_int_handler)
        try:
            with (
                claimed(directory),
                Processes(directory / "logs") as processes,
                _published(directory, self.start(processes, directory, options)),
            ):
                stop = stop_signal()
                self.console.print(f"Ctrl-C stops everything. Data and logs stay in {directory}", style="dim")
                for name in supervise(processes, stop):
                    self.console.print(f"{name} ended and was started again. See its log.", style="yellow")
        except (StackError, OSError) as error:
            raise CommandError(error) from error
        except KeyboardInterrupt:
            pass
        self.console.print("Stopped.")
