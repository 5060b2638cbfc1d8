"""The Helm chart: checked by a real API server, and its containers' commands run with their own environments."""

import os
import re
import subprocess

import pytest
import yaml
from django.conf import settings

from portal.local import stores
from portal.local.control_plane import ControlPlane
from portal.local.processes import SOURCE, Processes, python
from portal.local.services import Ports
from portal.local.site import eventually
from tenants.clusters import labels, webhooks
from tests.cluster.objects import kubectl
from tests.deploy.rendering import CHART, REQUIRED, SERVICES, Pods, helm, needs_promtool, opened, rendered


@pytest.fixture(scope="module")
def new_secrets():
    return subprocess.check_output(python("portal", "secrets"), env={"TENURE_DIR": settings.TENURE_DIR}, cwd=SOURCE)


@pytest.fixture(scope="module")
def pods(tmp_path_factory, new_secrets):
    directory = tmp_path_factory.mktemp("pods")
    with stores.postgresql() as database, Processes(directory / "logs") as processes:
        outside = {
            "DATABASE_URL": database,
            "REDIS_URL": stores.start_redis(processes, directory, Ports(directory)("redis")),
        }
        pods = Pods(processes, directory, opened(new_secrets) | {"tenure-stores": outside})
        pods.launch(processes.run, "migrations")
        for name in SERVICES:
            pods.launch(processes.start, name)
        processes.wait_for("readiness", lambda: all(pods.probe(name, "readiness") == 200 for name in SERVICES))
        yield pods


def test_the_api_server_takes_every_object_under_the_restricted_policy(tmp_path, new_secrets):
    with Processes(tmp_path / "logs") as processes:
        cluster = ControlPlane(processes, tmp_path / "cluster", Ports(tmp_path))
        cluster.launch()
        cluster.wait_until_up()
        restricted = {f"pod-security.kubernetes.io/{how}": "restricted" for how in ("enforce", "warn")}
        namespace = {"metadata": {"name": labels.SYSTEM_NAMESPACE, "labels": restricted}}
        cluster.admin.call("POST", "/api/v1/namespaces", namespace)
        options = {
            "ingress.enabled": "true",
            "admission.service.clusterIP": "10.96.0.50",
            "settings.TENURE_HSTS_SECONDS": 63072000,
        }
        objects = rendered(**options)
        (tmp_path / "all.yaml").write_text(yaml.safe_dump_all(objects.values()) + new_secrets.decode())
        strictly = ["--validate=strict", "--warnings-as-errors", "-n", labels.SYSTEM_NAMESPACE]
        done = kubectl(cluster.kubeconfig, "create", "-f", tmp_path / "all.yaml", *strictly)
    assert (done.returncode, done.stdout.count(" created\n")) == (0, len(objects) + 2), done.stderr
    assert "63072000" in str(objects["Deployment", "tenure-web"])


def test_admission_has_two_replicas_a_budget_and_a_namespace_that_it_never_gates():
    objects = rendered()
    admission, budget = (objects[kind, "tenure-admission"] for kind in ("Deployment", "PodDisruptionBudget"))
    assert (admission["spec"]["replicas"], budget["spec"]["maxUnavailable"]) == (2, 1)
    assert budget["spec"]["selector"]["matchLabels"] == admission["spec"]["template"]["metadata"]["labels"]
    [never] = webhooks.selecting("enforce")["matchExpressions"]
    assert (never["operator"], admission["metadata"]["namespace"] in never["values"]) == ("NotIn", True)
    assert "Install into tenure-system" in helm("template", "tenure", namespace="elsewhere").stderr


@pytest.mark.parametrize("name", REQUIRED)
def test_a_missing_value_is_named(name):
    assert f"Set {name}." in helm("template", "tenure", **{name: ""}).stderr


def test_monitoring_carries_the_example_alerts():
    rule = rendered(**{"monitoring.enabled": "true", "monitoring.labels.release": "mine"})[
        "PrometheusRule", "tenure-web"
    ]
    assert rule["spec"] == yaml.safe_load((CHART / "alerts.yaml").read_text())
    assert rule["metadata"]["labels"]["release"] == "mine"


def test_the_container_file_copies_what_exists_and_has_the_charts_user_and_folder():
    text, web = (CHART.parent / "Containerfile").read_text(), rendered()["Deployment", "tenure-web"]
    copied = [name for line in re.findall(r"^COPY (?!--from)(.+) \S+$", text, re.M) for name in line.split()]
    assert copied and all((SOURCE / name).exists() for name in copied)
    assert f"USER {web['spec']['template']['spec']['securityContext']['runAsUser']}\n" in text


def test_every_command_runs_and_passes_its_probes(pods):
    assert {pods.probe(name, kind) for name in SERVICES for kind in ("startup", "liveness", "readiness")} == {200}
    eventually(lambda: "tenure_sweep_alive 1" in pods.metrics())
    assert "tenure_admission_replicas 1" in pods.metrics()
    assert pods.run("worker", "doctor").returncode == 0


def test_admission_is_given_neither_the_database_nor_its_keys_and_web_not_the_signer(pods):
    given = set(pods.environment("admission").values())
    assert not given & {pods.secrets["tenure-stores"]["DATABASE_URL"], *pods.secrets["tenure-keys"].values()}
    assert os.listdir(pods.environment("web")["TENURE_TLS_DIR"]) == ["ca.crt"]  # noqa: PTH208


def test_djangos_deployment_checks_are_clean(pods):
    done = pods.run("web", "check", "--deploy", "--fail-level=WARNING", text=True)
    assert "no issues (0 silenced)" in done.stdout, done.stderr


def test_behind_a_proxy_everything_is_kept_to_https(pods):
    plain = pods.get("web", "/accounts/login/", Host="tenure.example.edu")
    assert plain.headers["Location"] == "https://tenure.example.edu/accounts/login/"
    page = pods.get("web", "/accounts/login/", **{"Host": "tenure.example.edu", "X-Forwarded-Proto": "https"})
    assert page.status == 200
    assert "max-age=31536000" in page.headers["Strict-Transport-Security"] and "Secure" in page.headers["Set-Cookie"]


def test_a_backup_and_the_authoritys_next_step_come_out_of_a_pod_on_standard_output(pods, tmp_path):
    backup = pods.run("worker", "backup", "-", check=True).stdout
    on_sqlite = pods.environment("worker") | {"DATABASE_URL": "", "TENURE_DIR": str(tmp_path)}
    subprocess.run(python("portal", "restore", "-"), input=backup, env=on_sqlite, cwd=SOURCE, check=True)

    secret = opened(pods.run("worker", "authority", "next", "--secret=tenure-authority", check=True).stdout)
    assert secret["tenure-authority"]["ca.crt"].count("BEGIN") == 2
    assert sorted(os.listdir(pods.environment("worker")["TENURE_TLS_DIR"])) == ["ca.crt", "ca.key"]  # noqa: PTH208


def test_every_alert_reads_metrics_that_are_served_and_has_a_runbook(pods):
    served, runbooks = pods.metrics(), (SOURCE / "docs" / "runbooks.md").read_text()
    for rule in yaml.safe_load((CHART / "alerts.yaml").read_text())["groups"][0]["rules"]:
        assert f"\n## {rule['alert']}\n" in runbooks
        for name in re.findall(r"tenure_\w+", rule["expr"]):
            assert f"# TYPE {re.sub('_(count|bucket)$', '', name)} " in served


@needs_promtool
def test_promtool_finds_no_fault_in_the_metrics(pods):
    subprocess.run(["promtool", "check", "metrics"], input=pods.metrics(), text=True, check=True)


def test_without_redis_nothing_is_restarted_and_the_doors_stay_open(pods):
    pods.processes.kill("redis")
    eventually(lambda: [pods.probe(name, "readiness") for name in SERVICES] == [200, 200, 503, 503, 503])
    assert {pods.probe(name, "liveness") for name in SERVICES} == {200}
    assert "tenure_redis_up 0" in pods.metrics()
    pods.processes.start_again("redis")
    eventually(lambda: {pods.probe(name, "readiness") for name in SERVICES} == {200})
