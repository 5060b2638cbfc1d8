"""Changing the encryption key, and dropping old history."""

from datetime import timedelta

import pytest
from cryptography.fernet import Fernet
from django.apps import apps
from django.core.management import CommandError, call_command
from django.utils import timezone

from tenants.budgets.grants import create_grant
from tenants.budgets.models import Entry
from tenants.clusters import encryption
from tenants.clusters.models import Cluster
from tenants.org.access import SYSTEM
from tenants.org.actions.tokens import create_token
from tenants.org.models import AuditEntry, Notification, Token
from tenants.sync import retention, tasks
from tests.cast import acting

NEW = Fernet.generate_key().decode()


def opened():
    return {str(secret): encryption.unseal(secret.sealed) for secret in encryption.stored()}


def test_after_resealing_the_new_key_alone_opens_every_secret(campus, settings):
    before = opened()
    assert "not-a-real-token" in before.values()
    settings.TENURE_ENCRYPTION_KEYS = [NEW, *settings.TENURE_ENCRYPTION_KEYS]
    assert [encryption.reseal(), encryption.reseal()] == [len(before), 0]
    settings.TENURE_ENCRYPTION_KEYS = [NEW]
    assert opened() == before


def test_resealing_changes_nothing_if_one_secret_cannot_be_opened(campus, settings):
    Cluster.objects.update(sealed_previous_secret=Fernet(Fernet.generate_key()).encrypt(b"lost").decode())
    before = list(encryption.stored())
    settings.TENURE_ENCRYPTION_KEYS = [NEW, *settings.TENURE_ENCRYPTION_KEYS]
    with pytest.raises(CommandError, match=r"opens sealed_previous_secret of clusters\.Cluster"):
        call_command("reseal")
    assert list(encryption.stored()) == before


def test_every_field_named_for_a_credential_is_sealed():
    ours = (model for model in apps.get_models() if model.__module__.startswith("tenants."))
    names = {field.name for model in ours for field in model._meta.fields if field.name.endswith(("token", "secret"))}
    assert names and all(name.startswith("sealed_") for name in names)


def test_each_kind_of_history_goes_at_its_own_age_and_money_stays(campus, monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 3)
    now = timezone.now()
    create_grant(actor=SYSTEM, tenant=campus.vision, name="Award", amount="5", starts_on=now.date(), ends_on=now.date())
    create_token(actor=acting(campus.student), name="laptop", expires_at=now + timedelta(days=1))
    Notification.objects.exclude(user=campus.student).update(mail_due_at=None)
    whole = [model.objects.count() for model in (Token, Notification, AuditEntry, Entry)]

    def left_after(days):
        retention.forget_old(now + timedelta(days=days))
        return [model.objects.count() for model in (Token, Notification, AuditEntry, Entry)]

    unsent = campus.student.notifications.count()
    assert left_after(30) == whole
    assert left_after(32) == [0, *whole[1:]]
    assert left_after(181) == [0, unsent, *whole[2:]]
    assert left_after(1097) == [0, unsent, 1, 1]
    assert AuditEntry.objects.get().action == "grant.created"


@pytest.mark.parametrize(("days", "stays"), [(0, True), (10, False)])
def test_the_hourly_task_follows_the_setting_and_zero_keeps_for_ever(campus, settings, days, stays):
    settings.TENURE_KEEP_AUDIT_DAYS = days
    AuditEntry.objects.update(at=timezone.now() - timedelta(days=5000))
    tasks.tidy()
    assert AuditEntry.objects.exists() == stays
