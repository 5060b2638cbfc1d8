"""The commands as a new user runs them."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest
from django.conf import settings

from portal.local.processes import free_port, listening
from portal.local.site import eventually
from tests.cluster.objects import kubectl

MANAGE = [sys.executable, settings.BASE_DIR / "manage.py"]


@pytest.fixture
def shell(tmp_path):
    """Options for a subprocess that knows nothing of the tests' own settings."""
    unset = ("DJANGO_SETTINGS_MODULE", "REDIS_URL", "DATABASE_URL")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    return {"env": environment | {"TENURE_DIR": str(tmp_path / "data")}, "cwd": tmp_path}


@contextlib.contextmanager
def started(command, shell, is_ready):
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **shell) as process:
        try:
            eventually(lambda: process.poll() is not None or is_ready(), 180)
            assert process.poll() is None, process.stdout.read()
            yield process
        finally:
            process.terminate()


def get(url, token=""):
    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"} if token else {})
    with urllib.request.urlopen(request) as response:
        return response.read().decode()


def children_of(process):
    return Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()


def test_the_demo_runs_from_a_wheel_stops_whole_and_keeps_its_data(tmp_path, shell):
    installed = tmp_path / "installed"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", installed, settings.BASE_DIR]
    subprocess.run(pip, check=True, capture_output=True)
    shell["env"]["PYTHONPATH"] = str(installed)
    command, file = [installed / "bin/tenure", "demo", "--dir", "demo"], tmp_path / "demo/demo.json"
    seen = []

    for stop_with in (signal.SIGINT, signal.SIGTERM):
        file.unlink(missing_ok=True)
        with started(command, shell, file.exists) as demo:
            details = json.loads(file.read_text())
            assert file.stat().st_mode & 0o777 == 0o600
            assert {"url", "token", "root", "cluster", "kubeconfig", "redis_url", "login"} <= details.keys()
            assert "Sign in" in get(f"{details['url']}/accounts/login/")
            assert get(f"{details['url']}/static/tenure/theme.css")
            seen.append(get(f"{details['url']}/api/v1/tenants/", details["token"]))
            ask = '--overrides={"spec":{"resources":{"requests":{"cpu":"2"}}}}'
            refused = kubectl(Path(details["kubeconfig"]), "-n", "vision", "run", "big", "--image=busybox", ask)
            assert "only 1 is left in Vision Lab (4 of 5 in use)" in refused.stderr
            again = subprocess.run(command, capture_output=True, text=True, **shell)
            assert "already running" in again.stderr

            children = children_of(demo)
            demo.send_signal(stop_with)
            assert demo.wait(60) == 0
            assert details["login"]["password"] in demo.stdout.read()
            assert len(children) >= 10 and not [pid for pid in children if Path(f"/proc/{pid}").exists()]
    assert seen[0] == seen[1] and "Vision Lab" in seen[0]


def test_migrate_and_runserver_work_as_a_django_user_expects(shell):
    port = free_port()
    subprocess.run([*MANAGE, "migrate"], check=True, capture_output=True, **shell)
    with started([*MANAGE, "runserver", "--noreload", str(port)], shell, lambda: listening(port)):
        assert "Sign in" in get(f"http://127.0.0.1:{port}/")
        assert get(f"http://127.0.0.1:{port}/static/bootstrap/css/bootstrap.min.css")


def test_serve_runs_every_service_and_starts_again_one_that_dies(shell):
    port, admission = free_port(), free_port()
    shell["env"]["TENURE_ADMISSION_URL"] = f"https://127.0.0.1:{admission}"
    with started(
        [*MANAGE, "serve", "--port", str(port)], shell, lambda: listening(port) and listening(admission)
    ) as serve:
        assert "Sign in" in get(f"http://127.0.0.1:{port}/")
        children = children_of(serve)
        assert len(children) == 6
        eventually(lambda: "Ctrl-C" in serve.stdout.readline())
        doctor = subprocess.run([*MANAGE, "doctor"], capture_output=True, text=True, **shell)
        assert "Redis: It answers" in doctor.stdout
        os.kill(int(children[-1]), signal.SIGKILL)
        eventually(lambda: len(set(children_of(serve)) - set(children)) == 1)
