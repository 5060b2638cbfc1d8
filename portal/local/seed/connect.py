"""Registering the demo's cluster and operator, and waiting until everything is enforced."""

import secrets
import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from portal.local.demo import CLUSTER
from portal.local.seed import budgets, generated, nodes, schedulers, university
from tenants.clusters import actions, adapter
from tenants.clusters.models import Cluster, Webhooks
from tenants.namespaces.models import State
from tenants.org import queries
from tenants.org.access import SYSTEM, Actor
from tenants.org.actions.tokens import create_token, token_for
from tenants.org.models import Push, User
from tenants.org.pushes import needs_push
from tenants.org.secret_files import kept, write_private
from tenants.quota.ledger import reader
from tenants.quota.ledger.connection import Ledger
from tenants.quota.ledger.counter import Counter
from tenants.quota.resources import CLAIMS, PODS, SERVICES
from tenants.sync import enforcement

OPERATOR = "operator@example.edu"


def prepare(credentials: dict[str, str], admin_token: str, sample: str) -> dict[str, Any]:
    password = kept(settings.TENURE_DIR / "demo-password", lambda: secrets.token_urlsafe(12))
    # Both have just started, so nothing that admission allowed before can still be on its way.
    Counter(Ledger(CLUSTER)).declare_nothing_in_flight()
    admin = adapter.connect(credentials["server"], credentials["ca"], admin_token)
    fill = None
    with transaction.atomic():
        if cluster := Cluster.objects.filter(name=CLUSTER).first():
            if cluster.server != credentials["server"]:
                actions.change_cluster(actor=SYSTEM, cluster=cluster, **credentials)
            Cluster.objects.filter(pk=cluster.pk).update(retry_at=None)
            actions.roll_secret(cluster, timezone.now(), timezone.now())
            needs_push()
        else:
            User.objects.create_superuser(OPERATOR, password)
            cluster = actions.register_cluster(actor=SYSTEM, name=CLUSTER, **credentials)
            schedulers.plant(cluster)
            if sample == "sample":
                fill = university.plant(cluster, password)
            elif sample != "empty":
                fill = generated.plant(cluster, generated.SIZES[sample])
    _wait(cluster, lambda: _is_enforcing(cluster))
    if fill:
        _wait(cluster, lambda: not cluster.namespaces.filter(state=State.PENDING).exists(), 1800)
        fill(admin)
        if sample == "sample":
            budgets.plant(cluster)
            nodes.plant(cluster, admin)
    people = User.objects.filter(email__in=university.PEOPLE).values_list("email", flat=True)
    return {
        "token": _token(),
        "root": queries.root().pk,
        "login": {"email": OPERATOR, "password": password},
        "sample_people": {email: university.PEOPLE[email].about for email in people},
    }


def _token() -> str:
    file = settings.TENURE_DIR / "demo-token"
    token = token_for(file.read_text()) if file.exists() else None
    if token is None or token.expires_at < timezone.now() + timedelta(days=7):
        write_private(file, create_token(actor=Actor(queries.operators()[0]), name="demo.json")[1])
    return file.read_text()


def _is_enforcing(cluster: Cluster) -> bool:
    cluster.refresh_from_db()
    reading = reader.read(cluster.name)
    proved = cluster.webhooks == Webhooks.OFF or enforcement.is_proved(cluster)
    return proved and all(map(reading.counts, (PODS, CLAIMS, SERVICES))) and not Push.objects.exists()


def _wait(cluster: Cluster, condition: Callable[[], bool], seconds: int = 120) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit(f"The cluster was not ready in {seconds} s. {cluster.error} See the worker's log.")
        time.sleep(0.1)
