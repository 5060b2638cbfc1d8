"""A real Kubernetes control plane on loopback: etcd, API server, controller manager and scheduler."""

import base64
import contextlib
import secrets
import signal
from collections.abc import Callable
from pathlib import Path

import yaml
from cryptography.hazmat.primitives.serialization import PrivateFormat

from portal.local.processes import LOOPBACK, SOURCE, Processes, StackError, python
from portal.local.programs import program
from tenants.clusters import adapter, certificates, install, labels
from tenants.clusters.adapter import ClusterError, Kubernetes
from tenants.org.secret_files import kept, write_private

PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl")


class ControlPlane:
    """Its state is kept in `directory`. `port` gives a port for a name."""

    def __init__(self, processes: Processes, directory: Path, port: Callable[[str], int]) -> None:
        self.processes, self.directory, self._port = processes, directory, port
        self.token = kept(directory / "admin-token", lambda: secrets.token_hex(24))
        self._scheduler_token = kept(directory / "scheduler-token", lambda: secrets.token_hex(24))
        self.server = f"https://{LOOPBACK}:{port('kube-apiserver')}"
        self.ca = certificates.authority(directory)
        self.kubeconfig = write_private(directory / "kubeconfig", self._kubeconfig(self.token))

    @property
    def admin(self) -> Kubernetes:
        return adapter.connect(self.server, self.ca, self.token)

    def _kubeconfig(self, token: str) -> str:
        cluster = {"server": self.server, "certificate-authority-data": base64.b64encode(self.ca.encode()).decode()}
        return yaml.safe_dump(
            {
                "apiVersion": "v1",
                "kind": "Config",
                "current-context": "demo",
                "clusters": [{"name": "demo", "cluster": cluster}],
                "users": [{"name": "admin", "user": {"token": token}}],
                "contexts": [{"name": "demo", "context": {"cluster": "demo", "user": "admin"}}],
            }
        )

    def _start(self, name: str, stop_with: signal.Signals = signal.SIGKILL, /, **flags: object) -> None:
        """Only etcd has anything to save; the others would spend their time waiting for watches to end."""
        arguments = [f"--{flag.replace('_', '-')}={value}" for flag, value in flags.items()]
        self.processes.start(name, [program(name), *arguments], stop_with, cwd=self.directory)

    def launch(self, **api_server_flags: object) -> None:
        """Start etcd and the API server, without waiting for them."""
        directory = self.directory
        certificate, key = certificates.server_files(directory, LOOPBACK)
        kept(directory / "accounts.key", lambda: certificates.new_key(PrivateFormat.TraditionalOpenSSL))
        users = [(self.token, "admin"), (self._scheduler_token, "system:kube-scheduler")]
        write_private(
            directory / "tokens.csv", "".join(f"{token},{user},{user},system:masters\n" for token, user in users)
        )
        # Whoever reaches etcd owns the cluster, so it asks even other users of this machine for a certificate.
        store, peer = (f"https://{LOOPBACK}:{self._port(name)}" for name in ("etcd", "etcd-peer"))
        tls = {"cert_file": certificate, "key_file": key, "trusted_ca_file": "ca.crt", "client_cert_auth": "true"}
        self._start(
            "etcd",
            signal.SIGTERM,
            data_dir="etcd",
            listen_client_urls=store,
            advertise_client_urls=store,
            listen_peer_urls=peer,
            initial_advertise_peer_urls=peer,
            initial_cluster=f"default={peer}",
            **tls,
            **{f"peer_{flag}": value for flag, value in tls.items()},
        )
        self._start(
            "kube-apiserver",
            etcd_servers=store,
            etcd_cafile="ca.crt",
            etcd_certfile=certificate,
            etcd_keyfile=key,
            bind_address=LOOPBACK,
            advertise_address=LOOPBACK,
            secure_port=self._port("kube-apiserver"),
            endpoint_reconciler_type="none",
            tls_cert_file=certificate,
            tls_private_key_file=key,
            token_auth_file="tokens.csv",
            authorization_mode="RBAC",
            service_account_key_file="accounts.key",
            service_account_signing_key_file="accounts.key",
            service_account_issuer="https://kubernetes.default.svc",
            service_cluster_ip_range="10.96.0.0/16",
            allow_privileged="true",
            # With no kubelet, nothing would ever lift the taint that new nodes get.
            disable_admission_plugins="TaintNodesByCondition",
            **api_server_flags,
        )

    def wait_until_up(self) -> None:
        def answers() -> bool:
            with contextlib.suppress(ClusterError):
                return self.admin.get(adapter.NAMESPACE, "default") is not None
            return False

        self.processes.wait_for("the API server", answers)

    def finish(self) -> None:
        """Wait for the API server, then start the controllers, the scheduler and the simulated nodes."""
        self.wait_until_up()
        common = {"kubeconfig": self.kubeconfig, "leader_elect": "false", "secure_port": 0}
        self._start(
            "kube-controller-manager",
            controllers="*,-node-lifecycle-controller",
            service_account_private_key_file="accounts.key",
            root_ca_file="ca.crt",
            kube_api_qps=500,
            kube_api_burst=1000,
            **common,
        )
        own = write_private(self.directory / "scheduler-kubeconfig", self._kubeconfig(self._scheduler_token))
        self._start("kube-scheduler", **common | {"kubeconfig": own})
        self.processes.start("nodes", python("portal.local.nodes", self.server, self.directory), cwd=SOURCE)

    def install_tenure(self) -> str:
        """Apply the manifest as an administrator would, and give the token of Tenure's own account."""
        manifest = write_private(self.directory / "tenure.yaml", install.manifest())
        self.processes.run("kubectl", [program("kubectl"), "--kubeconfig", self.kubeconfig, "apply", "-f", manifest])
        secret = adapter.Kind("v1", "Secret", "secrets")

        def token() -> str:
            found = self.admin.get(secret, install.TOKEN_SECRET, labels.SYSTEM_NAMESPACE)
            if found is None:
                raise StackError("The manifest made no token for Tenure's account.")
            return base64.b64decode(found.get("data", {}).get("token", "")).decode()

        return self.processes.wait_for("Tenure's token", token)
