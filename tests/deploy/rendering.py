"""Rendering the chart, and running its containers' commands as processes."""

import base64
import contextlib
import os
import shutil
import subprocess

import pytest
import urllib3
import yaml
from django.conf import settings

from portal.local.processes import LOOPBACK, SOURCE, python
from portal.local.programs import program
from portal.local.services import Ports
from tenants.clusters import labels

CHART = SOURCE / "deploy" / "chart"
SERVICES = ("web", "admission", "worker", "beat", "observer")
REQUIRED = {
    "image.repository": "registry.example.edu/tenure",
    "url": "https://tenure.example.edu",
    "admissionUrl": "https://10.96.0.50",
}
needs_promtool = pytest.mark.skipif(not shutil.which("promtool"), reason="needs promtool, from Debian's prometheus")


def helm(*arguments, namespace=labels.SYSTEM_NAMESPACE, **values):
    chosen = [f"--set={name}={value}" for name, value in (REQUIRED | values).items()]
    command = [program("helm"), *arguments, CHART, "--namespace", namespace, *chosen]
    return subprocess.run(command, capture_output=True, text=True, env={"HOME": str(settings.TENURE_DIR)})


def rendered(**values):
    done = helm("template", "tenure", **values)
    assert done.returncode == 0, done.stderr
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(done.stdout)}


class Pods:
    """Does a kubelet's part without containers: Secrets become variables and files, and mounts become folders."""

    def __init__(self, processes, directory, secrets):
        self.processes, self.directory, self.secrets, self.port = processes, directory, secrets, Ports(directory)
        ports = {f"{name}.port": self.port(name) for name in SERVICES}
        objects = rendered(listenAddress=LOOPBACK, admissionUrl=f"https://{LOOPBACK}:{self.port('admission')}", **ports)
        templates = (each["spec"]["template"] for (kind, _), each in objects.items() if kind in ("Deployment", "Job"))
        self.specs = {each["spec"]["containers"][0]["name"]: each["spec"] for each in templates}

    def container(self, name):
        return self.specs[name]["containers"][0]

    def environment(self, name):
        container, root = self.container(name), self.directory / name
        mounts = {each["name"]: each["mountPath"] for each in container["volumeMounts"]}
        for volume in self.specs[name]["volumes"]:
            (folder := root / mounts[volume["name"]][1:]).mkdir(parents=True, exist_ok=True)
            if secret := volume.get("secret"):
                files = self.secrets[secret["secretName"]]
                for key in [item["key"] for item in secret.get("items", ())] or files:
                    (folder / key).write_text(files[key])
        found = {"PATH": os.environ["PATH"]}
        for source in container.get("envFrom", ()):
            found |= self.secrets[source["secretRef"]["name"]]
        for each in container["env"]:
            if reference := each.get("valueFrom", {}).get("secretKeyRef"):
                found[each["name"]] = self.secrets[reference["name"]][reference["key"]]
            else:
                found[each["name"]] = f"{root}{each['value']}" if each["value"] in mounts.values() else each["value"]
        return found

    def launch(self, how, name):
        how(name, python("portal", *self.container(name)["args"]), env=self.environment(name), cwd=SOURCE)

    def run(self, name, *arguments, **options):
        command = python("portal", *arguments)
        return subprocess.run(command, env=self.environment(name), cwd=SOURCE, capture_output=True, **options)

    def get(self, name, path, scheme="http", **headers):
        http = urllib3.PoolManager(ca_cert_data=self.secrets["tenure-authority"]["ca.crt"], retries=False, timeout=10)
        [port] = self.container(name)["ports"]
        return http.request("GET", f"{scheme}://{LOOPBACK}:{port['containerPort']}{path}", headers=headers)

    def probe(self, name, kind):
        wanted = self.container(name)[f"{kind}Probe"]["httpGet"]
        with contextlib.suppress(urllib3.exceptions.NewConnectionError):
            return self.get(name, wanted["path"], wanted["scheme"].lower()).status
        return None

    def metrics(self):
        token = self.secrets["tenure-keys"]["TENURE_METRICS_TOKEN"]
        return self.get("web", "/metrics", Authorization=f"Bearer {token}").data.decode()


def opened(manifest):
    return {
        each["metadata"]["name"]: {key: base64.b64decode(value).decode() for key, value in each["data"].items()}
        for each in yaml.safe_load_all(manifest)
    }
