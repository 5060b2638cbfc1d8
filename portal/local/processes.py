"""Starting, watching and stopping child processes."""

import atexit
import contextlib
import ctypes
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

T = TypeVar("T")
LOOPBACK = "127.0.0.1"
# Python children run here, so that they import this copy of the code, installed or not.
SOURCE = Path(__file__).resolve().parents[2]
_PR_SET_PDEATHSIG = 1


class StackError(Exception):
    """The local stack cannot go on. The message says why."""


def python(module: str, *arguments: object) -> list[object]:
    return [sys.executable, "-m", module, *arguments]


def stop_signal() -> threading.Event:
    """An event that Ctrl-C, SIGTERM or a closed terminal sets."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())
    return stop


def free_port(preferred: int = 0) -> int:
    """It stays bound, with nothing listening: a server can take it, but Linux will not pick it for anyone else."""
    holder = socket.socket()
    atexit.register(holder.close)
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        holder.bind((LOOPBACK, preferred))
    except OSError:
        holder.bind((LOOPBACK, 0))
    return holder.getsockname()[1]


def listening(port: int, host: str = LOOPBACK) -> bool:
    with contextlib.suppress(OSError), socket.create_connection((host, port), timeout=1):
        return True
    return False


class Processes:
    """Named children, each logging to a file, and all stopped on leaving the `with` block."""

    def __init__(self, logs: Path) -> None:
        logs.mkdir(parents=True, exist_ok=True)
        self.logs = logs
        self.running: dict[str, subprocess.Popen[bytes]] = {}
        self._recipes: dict[str, tuple[Sequence[object], signal.Signals, dict[str, Any]]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(*reversed(self.running))

    def start(
        self, name: str, command: Sequence[object], stop_with: signal.Signals = signal.SIGTERM, **options: Any
    ) -> None:
        """Call it from a thread that lives as long as the child should."""
        self._recipes[name] = command, stop_with, options
        prctl = ctypes.CDLL(None).prctl
        with (self.logs / f"{name}.log").open("ab") as log:
            self.running[name] = subprocess.Popen(
                [str(part) for part in command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                # So that none is left behind even if this process is killed.
                preexec_fn=lambda: prctl(_PR_SET_PDEATHSIG, int(stop_with)),
                **options,
            )

    def start_again(self, name: str) -> None:
        command, stop_with, options = self._recipes[name]
        self.start(name, command, stop_with, **options)

    def run(self, name: str, command: Sequence[object], **options: Any) -> None:
        """Run a step to its end."""
        self.start(name, command, **options)
        if self.running[name].wait():
            raise self._failure(name)
        del self.running[name]

    def signal(self, name: str, number: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.running[name].pid, number)

    def kill(self, name: str) -> None:
        self.signal(name, signal.SIGKILL)
        self.running.pop(name).wait()

    def stop(self, *names: str) -> None:
        for name in names:
            self.running[name].send_signal(self._recipes[name][1])
        deadline = time.monotonic() + 5
        for name in names:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.running[name].wait(max(0, deadline - time.monotonic()))
            self.kill(name)

    def ended(self) -> list[str]:
        return [name for name, process in self.running.items() if process.poll() is not None]

    def wait_for(self, what: str, condition: Callable[[], T | None], seconds: float = 120) -> T:
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            for name in self.ended():
                raise self._failure(name)
            if time.monotonic() > deadline:
                raise StackError(f"Gave up waiting for {what} after {seconds:.0f} s. The logs are in {self.logs}.")
            time.sleep(0.05)
        return result

    def _failure(self, name: str) -> StackError:
        log = self.logs / f"{name}.log"
        tail = "\n".join(log.read_text(errors="replace").splitlines()[-15:])
        return StackError(f"{name} stopped with status {self.running[name].returncode}. The end of {log}:\n{tail}")
