"""The whole of Tenure beside a control plane of its own, on loopback."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from portal.local import control_plane, nodes, stores
from portal.local.control_plane import ControlPlane
from portal.local.processes import LOOPBACK, SOURCE, Processes, StackError, free_port, listening, python
from portal.local.programs import program
from portal.local.services import Ports, Services
from tenants.clusters import adapter
from tenants.org.secret_files import write_private

CLUSTER = "demo"
NODES = [
    *(nodes.node(f"cpu-{number}", 64, "256Gi") for number in range(1, 5)),
    *(nodes.node(f"gpu-{number}", 32, "256Gi", gpus=8) for number in range(1, 3)),
]


class Demo:
    def __init__(self, processes: Processes, directory: Path, port: int = 0, **environment: str) -> None:
        if port and free_port(port) != port:
            raise StackError(f"Port {port} is in use. Pick another with --port, or leave it out.")
        self.processes, self.directory, self.ports = processes, directory, Ports(directory)
        self.port = port or self.ports("web")
        self.url = f"http://{LOOPBACK}:{self.port}"
        self.cluster = ControlPlane(processes, directory / "cluster", self.ports)
        # Stated in full, so that a shell set up for a real installation cannot point the demo at it.
        own = {
            "TENURE_DIR": str(directory),
            "TENURE_TLS_DIR": str(directory / "tls"),
            "TENURE_URL": self.url,
            "TENURE_ADMISSION_URL": f"https://{LOOPBACK}:{self.ports('admission')}",
        }
        unset = dict.fromkeys(("DATABASE_URL", "EMAIL_URL", "TENURE_ENCRYPTION_KEYS", "TENURE_OIDC_ISSUER"), "")
        self.services = Services(processes, unset | own | environment)
        self.details: dict[str, Any] = {}

    def start(self, sample: str, progress: Callable[[str], object] = str, **api_server_flags: object) -> None:
        """`sample` is what a first start fills it with: `empty`, `sample`, or one of the standard sizes."""
        services, processes = self.services, self.processes
        (self.directory / "demo.json").unlink(missing_ok=True)
        progress("Finding Redis, etcd and Kubernetes")
        for name in ("redis-server", *control_plane.PROGRAMS):
            program(name)

        progress("Starting Redis and the control plane, and preparing the database")
        self.cluster.launch(**api_server_flags)
        services.environment["REDIS_URL"] = stores.start_redis(processes, self.directory, self.ports("redis"))
        services.start("admission")
        services.run("migrate", "--skip-checks")
        self.cluster.finish()

        progress("Giving Tenure its account in the cluster")
        services.start("web", "web", "--port", self.port)
        token = self.cluster.install_tenure()
        if not self.cluster.admin.all(adapter.NODE):
            for node in NODES:
                self.cluster.admin.create(adapter.NODE, node)
        processes.wait_for("admission", lambda: listening(self.ports("admission")))

        progress("Starting the worker, beat and the observer, and proving that the cluster reaches admission")
        services.start_background()
        self.seed(token, sample)

    def seed(self, token: str, sample: str) -> None:
        """Register the cluster, wait until it is enforced, and write `demo.json`."""
        services, processes = self.services, self.processes
        credentials = {"server": self.cluster.server, "ca": self.cluster.ca, "token": token}
        brief = {"credentials": credentials, "admin_token": self.cluster.token, "sample": sample}
        handover = write_private(self.directory / "handover.json", json.dumps(brief))
        processes.run("seed", python("portal.local.seed", handover), env=services.environment, cwd=SOURCE)
        processes.wait_for("the dashboard", lambda: listening(self.port))

        self.details = json.loads(handover.read_text()) | {
            "url": self.url,
            "cluster": CLUSTER,
            "kubeconfig": str(self.cluster.kubeconfig),
            "redis_url": services.environment["REDIS_URL"],
        }
        handover.unlink()
        write_private(self.directory / "demo.json", json.dumps(self.details, indent=2))
