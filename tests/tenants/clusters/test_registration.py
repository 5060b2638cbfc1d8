import base64
from datetime import timedelta

import pytest
from cryptography.fernet import Fernet, InvalidToken

from tenants.clusters.actions import change_cluster, register_cluster, roll_secret
from tenants.clusters.encryption import seal, unseal
from tenants.clusters.models import Cluster, Webhooks
from tenants.org.access import SYSTEM
from tenants.org.errors import BadInput, RuleBroken
from tenants.org.models import AuditEntry

TOKEN = "sample-token-of-the-second-cluster"


def register(campus, **changes):
    given = {"name": "second", "server": "https://k8s.invalid:6443/", "ca": campus.cluster.ca, "token": TOKEN}
    return register_cluster(actor=SYSTEM, **given | changes)


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("name", "Second One"),
        ("server", "http://k8s.invalid"),
        ("server", "https://user:secret@k8s.invalid"),
        ("server", "https://k8s.invalid:99999"),
        ("server", "https://k8s.invalid/?x=1"),
        ("server", "https://[::1"),
        ("ca", ""),
        ("ca", "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----"),
        ("ca", "é"),
        ("token", "two\nlines"),
        ("platform_namespaces", ["*"]),
    ],
)
def test_bad_input_names_its_field_and_stores_nothing(campus, field, value):
    with pytest.raises(BadInput) as refusal:
        register(campus, **{field: value})

    assert (refusal.value.field, Cluster.objects.count()) == (field, 1)


def test_a_name_or_a_server_is_registered_once(campus):
    for twice in ({"name": "main"}, {"server": campus.cluster.server + "/"}):
        with pytest.raises(RuleBroken):
            register(campus, **twice)


def test_the_ca_may_be_base64_and_a_key_pasted_with_it_is_dropped(campus):
    pasted = campus.cluster.ca + "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n"

    assert register(campus, ca=base64.b64encode(pasted.encode()).decode()).ca == campus.cluster.ca


def test_credentials_are_stored_encrypted_and_reach_no_audit_row(campus):
    cluster = register(campus)
    change_cluster(actor=SYSTEM, cluster=cluster, token=TOKEN)
    stored = str([*Cluster.objects.values(), *AuditEntry.objects.values()])

    assert unseal(cluster.sealed_token) == TOKEN
    assert TOKEN not in stored and unseal(cluster.sealed_secret) not in stored


def test_a_new_key_goes_first_and_the_old_one_still_opens_what_it_sealed(settings):
    before, new = seal(TOKEN), Fernet.generate_key().decode()
    settings.TENURE_ENCRYPTION_KEYS = [new, *settings.TENURE_ENCRYPTION_KEYS]
    after = seal(unseal(before))
    settings.TENURE_ENCRYPTION_KEYS = [new]

    assert unseal(after) == TOKEN
    with pytest.raises(InvalidToken):
        unseal(before)


def test_the_stored_token_is_never_sent_to_a_new_address(campus):
    with pytest.raises(BadInput, match="token again"):
        change_cluster(actor=SYSTEM, cluster=campus.cluster, server="https://k8s.invalid")


def test_a_tenants_namespace_cannot_become_a_platform_one(campus):
    with pytest.raises(RuleBroken, match="belongs to a tenant"):
        change_cluster(actor=SYSTEM, cluster=campus.cluster, platform_namespaces=["vision"])


def test_a_webhook_secret_is_replaced_after_a_day_even_if_no_fault_was_seen(campus):
    cluster, made = campus.cluster, campus.cluster.secret_made_at
    cluster.webhooks, cluster.proved_at = Webhooks.ENFORCING, made + timedelta(seconds=1)
    roll_secret(cluster, None, made + timedelta(hours=23))
    assert Cluster.objects.get().sealed_secret == cluster.sealed_secret
    roll_secret(cluster, None, made + timedelta(hours=25))
    stored = Cluster.objects.get()
    assert unseal(stored.sealed_secret) != unseal(stored.sealed_previous_secret) == unseal(cluster.sealed_secret)
