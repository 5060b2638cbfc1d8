"""Backup and restore. tests/cluster/test_operations.py moves a running installation to PostgreSQL with them."""

import gzip
import io
import itertools
import stat
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import pytest
from cryptography.fernet import Fernet
from django.apps import apps
from django.core.management import CommandError, call_command
from django.db import connections

from portal.operations import backups
from tenants.budgets.grants import create_grant
from tenants.lifecycle.tenants import delete_tenant
from tenants.org.access import SYSTEM
from tenants.org.errors import TenureError
from tenants.org.models import AuditEntry, Push, Tenant
from tests.portal.web.scene import Scene, signed_in


@pytest.fixture
def scene(transactional_db):
    scene = Scene()
    dates = {"starts_on": date(2026, 1, 1), "ends_on": date(2040, 1, 1)}
    create_grant(actor=SYSTEM, tenant=scene.vision, name="Förderung ✓", amount="999999999999.99", **dates)
    return scene


def everything():
    ours = (model for model in apps.get_models(include_auto_created=True) if model.__module__.startswith("tenants."))
    return {model: list(model._base_manager.order_by("pk").values()) for model in ours}


def backup():
    backups.write(file := io.BytesIO())
    return file.getvalue()


def lose_everything():
    call_command("flush", interactive=False)


def test_every_row_comes_back_exactly_and_no_id_is_given_twice(scene, tmp_path):
    last = scene.tenant(scene.root, "Short-lived")
    last_id = last.pk
    delete_tenant(actor=SYSTEM, tenant=last)
    before = everything()
    call_command("backup", tmp_path / "backup")
    assert stat.S_IMODE((tmp_path / "backup").stat().st_mode) == 0o600
    lose_everything()

    call_command("restore", tmp_path / "backup")

    after = everything()
    assert after[AuditEntry].pop()["action"] == "backup.restored"
    assert after[Push].pop()["namespaces_under"] == scene.root.pk
    assert after == before
    assert scene.tenant(scene.root, "Newcomer").pk > last_id


def test_a_backup_is_of_one_moment_and_holds_up_no_writer(scene):
    def write_meanwhile():
        scene.person("latecomer", "member", scene.tenant(scene.root, "Late"))
        connections.close_all()

    def before_the_second_table(execute, sql, *rest):
        if sql.startswith('SELECT "') and "django_migrations" not in sql and next(tables) == 2:
            ThreadPoolExecutor().submit(write_meanwhile).result(10)
        return execute(sql, *rest)

    tables = itertools.count(1)
    with connections["default"].execute_wrapper(before_the_second_table):
        text = gzip.decompress(backup())
    assert Tenant.objects.filter(name="Late").exists()
    assert b"Vision Lab" in text and b"Late" not in text


def test_a_backup_holds_no_key_session_or_open_secret(scene, settings):
    session = signed_in(scene.student).session.session_key
    text = gzip.decompress(backup()).decode()
    secrets = [session, "not-a-real-token", settings.SECRET_KEY, *settings.TENURE_ENCRYPTION_KEYS]
    assert [secret for secret in secrets if secret in text] == []


def test_nothing_is_restored_from_a_bad_backup_or_without_its_key(scene, settings):
    whole = backup()
    lines = gzip.decompress(whole).splitlines(keepends=True)
    lose_everything()
    empty = everything()

    def refused(data, words):
        with pytest.raises(TenureError, match=words):
            backups.restore(io.BytesIO(data))
        assert everything() == empty

    for data in (b"", b"SQLite format 3", gzip.compress(b"[]"), whole[:-20], gzip.compress(b"".join(lines[:-1]))):
        refused(data, "not a whole backup")
    refused(gzip.compress(b"".join(lines).replace(b"org.0001_initial", b"org.0000_older")), "Another version")
    settings.TENURE_ENCRYPTION_KEYS = [Fernet.generate_key()]
    refused(whole, "No key in TENURE_ENCRYPTION_KEYS opens")


def test_neither_a_database_in_use_nor_an_earlier_backup_is_overwritten(scene, tmp_path):
    call_command("backup", tmp_path / "backup")
    with pytest.raises(CommandError, match="exists already"):
        call_command("backup", tmp_path / "backup")
    with pytest.raises(CommandError, match="This database is in use"):
        call_command("restore", tmp_path / "backup")
