"""Defaults, and bad settings."""

import re
import stat
import subprocess

import pytest

from portal.local.processes import SOURCE, python
from tenants.org.models import Token, User


def load(directory, **environment):
    environment |= {"TENURE_DIR": directory}
    return subprocess.run(python("portal.settings"), env=environment, cwd=SOURCE, capture_output=True, text=True)


def test_a_new_installation_has_no_account(db):
    assert not User.objects.exists() and not Token.objects.exists()


def test_each_installation_makes_keys_of_its_own_that_only_its_user_can_read(tmp_path):
    for name in ("one", "two"):
        assert load(tmp_path / name).returncode == 0
    keys = list(tmp_path.glob("*/*-key"))
    assert len({key.read_text() for key in keys}) == 4
    assert {stat.S_IMODE(key.stat().st_mode) for key in keys} == {0o600}


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("TENURE_URL", "tenure.example.edu"),
        ("TENURE_ADMISSION_URL", "http://127.0.0.1"),
        ("TENURE_ENCRYPTION_KEYS", "a"),
    ],
)
def test_a_bad_setting_stops_the_start_and_is_named(tmp_path, name, value):
    assert re.search(f"ImproperlyConfigured: .*{name}", load(tmp_path, **{name: value}).stderr)
