"""A private Redis, and a throwaway PostgreSQL for tests and benchmarks."""

import contextlib
import os
import secrets
import shutil
import signal
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from portal.local.processes import LOOPBACK, Processes, free_port, listening
from portal.local.programs import program
from tenants.org.secret_files import kept, write_private


def start_redis(processes: Processes, directory: Path, port: int) -> str:
    """Gives its URL. It keeps nothing on disk: the ledger is rebuilt after any restart."""
    password = kept(directory / "redis-password", lambda: secrets.token_hex(16))
    settings = [f"bind {LOOPBACK}", f"port {port}", f"requirepass {password}", 'save ""', "appendonly no"]
    configuration = write_private(directory / "redis.conf", "\n".join(settings))
    processes.start("redis", [program("redis-server"), configuration], cwd=directory)
    processes.wait_for("Redis", lambda: listening(port))
    return f"redis://:{password}@{LOOPBACK}:{port}/0"


@contextlib.contextmanager
def postgresql(among: Processes | None = None) -> Iterator[str]:
    """Gives the URL of an empty database. Its process is called `postgres`, among the given ones if any."""
    import psycopg

    as_user: dict[str, Any] = {"user": "nobody"} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory(prefix="tenure-postgresql-") as name, Processes(Path(name) / "logs") as own:
        processes = among or own
        directory, port, password = Path(name), free_port(), secrets.token_hex(16)
        password_file = write_private(directory / "password", password)
        for path in (directory, password_file) if as_user else ():
            shutil.chown(path, as_user["user"])
        options = ["-U", "tenure", "-A", "scram-sha-256", "--pwfile", password_file, "-E", "UTF8", "--locale", "C"]
        processes.run("initdb", [program("initdb"), "-D", "data", "--no-sync", *options], cwd=directory, **as_user)
        server = [program("postgres"), "-D", "data", "-h", LOOPBACK, "-p", port, "-k", "", "-N", 200]
        processes.start("postgres", server, signal.SIGQUIT, cwd=directory, **as_user)
        url = f"postgresql://tenure:{password}@{LOOPBACK}:{port}/postgres"

        def answers() -> bool:
            with contextlib.suppress(psycopg.OperationalError), psycopg.connect(url):
                return True
            return False

        processes.wait_for("PostgreSQL", answers)
        try:
            yield url
        finally:
            processes.stop(*processes.running.keys() & {"postgres"})
