"""Tenure's own services as child processes, on one machine."""

import contextlib
import fcntl
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from portal.local.processes import SOURCE, Processes, StackError, free_port, python
from tenants.org.secret_files import write_private

RESTART_AFTER_SECONDS = 2


@contextlib.contextmanager
def claimed(directory: Path) -> Iterator[None]:
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (directory / "running.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StackError(f"Tenure is already running in {directory}. Stop it, or pick another folder.") from None
        yield


class Ports:
    """A free port for each name: the one that it had last time where possible, so kubeconfigs keep working."""

    def __init__(self, directory: Path) -> None:
        self._directory = directory / "ports"
        self._directory.mkdir(parents=True, exist_ok=True)
        self._chosen: dict[str, int] = {}

    def __call__(self, name: str) -> int:
        if name not in self._chosen:
            file = self._directory / name
            port = free_port(int(file.read_text()) if file.exists() else 0)
            while port in self._chosen.values():
                port = free_port()
            self._chosen[name] = port
            write_private(file, str(port))
        return self._chosen[name]


class Services:
    def __init__(self, processes: Processes, environment: dict[str, str]) -> None:
        self.processes = processes
        self.environment = os.environ | {"DJANGO_SETTINGS_MODULE": "portal.settings"} | environment

    def start(self, name: str, *arguments: object) -> None:
        self.processes.start(name, python("portal", *(arguments or [name])), env=self.environment, cwd=SOURCE)

    def run(self, *arguments: object) -> None:
        self.processes.run(str(arguments[0]), python("portal", *arguments), env=self.environment, cwd=SOURCE)

    def start_background(self) -> None:
        for name in ("worker", "observer", "beat"):
            self.start(name)


def supervise(processes: Processes, stop: threading.Event) -> Iterator[str]:
    """Until `stop` is set, start again whatever ends, giving its name."""
    while not stop.wait(1):
        for name in processes.ended():
            processes.kill(name)
            time.sleep(RESTART_AFTER_SECONDS)
            processes.start_again(name)
            yield name
